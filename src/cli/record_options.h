/* The options of every verb that records. */
#pragma once

#include "recorder/recorder.h"

#include <argp.h>

#define DEFAULT_RECORDING "profile.sear"

typedef struct RecordOptions {
    RecorderOptions recorder;
    char **command;     /* null if there is none; with another target, it only sets the duration */
    const char *output; /* null if the samples are diverted */
    const char *next_verb; /* to suggest afterwards; null for the usual */
    size_t latest_events;  /* where those of the last -e start */
    uint64_t duration_ns;  /* 0 for no limit */
    void (*on_start)(void *context,
                     const Target *target); /* before the command runs; may be null */
    void *context;
    bool is_quiet, hides_notices;
    bool omits_command_line;
    bool keeps_stdout_clean; /* the command's output goes to standard error */
    bool was_used;           /* one of the options was given */
} RecordOptions;

/* Its input is a zeroed RecordOptions. The verb handles the command, -o and -q. */
extern const struct argp record_argp;

/* The same with those three, for a verb whose result is the recording. */
extern const struct argp record_verb_argp;

/* A target other than the command. */
bool record_options_have_target(const RecordOptions *options);

/* The exit status for a failure of sear's own. */
int record_options_failure_status(const RecordOptions *options);

/* What is being recorded, as a new string. */
char *record_options_describe(const RecordOptions *options);
void record_options_deinit(RecordOptions *options);
