/* A file that appears under its name only once it is worth having.
 *
 * It is created under a temporary name beside its destination, so a failure leaves what was there,
 * and a link planted at the destination is replaced, never followed. Under sudo it belongs to the
 * invoking user. "-", pipes and character devices are written in place. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

typedef struct OutputFile {
    const char *path; /* borrowed */
    char *temporary;  /* null once published, or when written in place */
    FILE *stream;
    bool is_standard_output;
} OutputFile;

MUST_USE Error *output_file_open(OutputFile *file, const char *path, mode_t mode);

/* Whether that is the file which `input` is open on. */
bool output_file_would_replace(const char *output, int input);

/* Gives the file its name; it stays open. `keep_previous` moves what was there to PATH.old. */
MUST_USE Error *output_file_publish(OutputFile *file, bool keep_previous);

/* Reports any write that failed so far. */
MUST_USE Error *output_file_flush(OutputFile *file);

/* Removes the file if it was never published. A zeroed one may be closed. */
void output_file_close(OutputFile *file);
