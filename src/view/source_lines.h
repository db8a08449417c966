/* Lines of source files, each file read once. A zeroed one is empty. */
#pragma once

#include "base/map.h"

typedef struct SourceLines {
    Map files;
} SourceLines;

/* Printable, and without its indentation. Null if there is no such line. */
const char *source_lines_get(SourceLines *lines, const char *path, uint32_t number);
void source_lines_deinit(SourceLines *lines);
