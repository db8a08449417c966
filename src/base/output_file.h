/* A file that appears under its name only once it is worth having.
 *
 * Until then it has no name, so whatever ends sear leaves what was there and nothing else. On a
 * file system that cannot do that, it has a hidden one. Under sudo it belongs to the invoking user.
 *
 * "-", pipes and character devices are written in place. Root may be writing in somebody else's
 * directory, so a stranger's link there is replaced, never followed, and their pipe is refused. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

typedef struct OutputFile {
    const char *path; /* borrowed */
    char *temporary;  /* its hidden name; null once published, or when written in place */
    FILE *stream;
    bool is_standard_output;
    bool is_nameless; /* it takes even the hidden name only as it is published */
} OutputFile;

/* A file that it replaces gives no more rights to others than it did. */
[[nodiscard]] Error *output_file_open(OutputFile *file, const char *path, mode_t mode);

/* Whether that is the file which `input` is open on. */
bool output_file_would_replace(const char *output, int input);

/* Gives the file its name; it stays open. `keep_previous` moves what was there to PATH.old. */
[[nodiscard]] Error *output_file_publish(OutputFile *file, bool keep_previous);

/* Reports any write that failed so far. */
[[nodiscard]] Error *output_file_flush(OutputFile *file);

/* The same for stdout. */
[[nodiscard]] Error *output_file_flush_standard();

/* Removes the file if it was never published. A zeroed one may be closed. */
void output_file_close(OutputFile *file);
