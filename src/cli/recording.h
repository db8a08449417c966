/* Runs one recording for a person: the command, the signals, the progress line and the summary. */
#pragma once

#include "cli/record_options.h"

typedef struct RecordingResult {
    int exit_status; /* the command's, or sear's own if it failed */
    bool is_written;
} RecordingResult;

/* `is_followed` says that a view comes next, and will give the warnings itself.
 * Interrupts stay blocked afterwards, so that an impatient second Ctrl-C cannot spoil that view. */
RecordingResult recording_run(RecordOptions *options, bool is_followed);
