/* Lines of source files, each file read once. */
#pragma once

#include "base/map.h"
#include "base/vector.h"

/* Set the first, and zero the rest. */
typedef struct SourceLines {
    uint64_t built_unix_ns; /* a file that was written later is not what ran; 0 to take any */
    Map files;
    StringList changed; /* the printable paths of those */
} SourceLines;

/* Printable, with spaces for tabs. Null if there is no such line. */
const char *source_lines_get(SourceLines *lines, const char *path, uint32_t number);
void source_lines_deinit(SourceLines *lines);
