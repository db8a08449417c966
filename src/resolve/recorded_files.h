/* What a recording made elsewhere, or earlier, says about the files that it mapped.
 * A file on this machine lends its names only if it can be shown to be the same one. */
#pragma once

#include "event/event.h"
#include "object/binary.h"

typedef struct RecordedFile {
    Bytes build_id;
    uint64_t code_hash; /* in place of that, or 0 */
    Symbols symbols;    /* that came with the recording, by file offset */
} RecordedFile;

/* A zeroed one is empty. */
typedef struct RecordedFiles {
    Map by_path;
    Arena memory;
    bool is_from_this_host;
    uint64_t recorded_unix_ns; /* no later than this */
} RecordedFiles;

void recorded_files_deinit(RecordedFiles *files);

/* Makes the entry if it is new. */
RecordedFile *recorded_files_get(RecordedFiles *files, const char *path);

/* A binary with the file's contents if they can be found, and else with what the recording has. */
Binary *recorded_files_open(RecordedFiles *files, const MappingEvent *mapping,
                            const DebugSearch *search);

/* The same for the kernel or one of its modules. */
Binary *recorded_files_open_kernel(RecordedFiles *files, const MappingEvent *mapping);
