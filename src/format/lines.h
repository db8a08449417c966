/* What the readers of text share: lines however they end, and an account of those refused. */
#pragma once

#include "format/reader.h"

enum { LONGEST_LINE = 64 << 20 };

typedef struct Lines {
    Input *input;
    uint64_t number; /* of the last line given */
    Buffer line;
    uint64_t refused_count;
    Buffer refused_numbers;
    bool is_too_long;
} Lines;

void lines_deinit(Lines *lines);

/* The next line with its ending, unconsumed and in place. Empty at the end. */
Bytes lines_peek(Lines *lines);

/* Consumes a peeked line. Gives it without trailing white space, to be changed at will. */
char *lines_take(Lines *lines, Bytes line);

/* Null at the end. */
char *lines_next(Lines *lines);

/* The last line given cannot be read. */
void lines_refuse(Lines *lines);

/* Notes the refused lines in the profile, or fails if nothing else was found. */
[[nodiscard]] Error *lines_finish(Lines *lines, Profile *profile, const char *format_name);

bool line_is_comment(const char *line);

/* For recognisers: whether `test` holds for one of the first few lines that say anything.
 * It gets the line, and the one after it. */
bool lines_start_like(Bytes start, bool (*test)(char *line, const char *next));

/* A module whose functions come with their names ready to show. */
ModuleId text_module(Profile *profile, const char *path, BinaryKind kind);

typedef struct TextFrames {
    IdList by_name;
    ModuleId modules[3];
} TextFrames;

/* A frame that is only a name. The suffixes _[k] and _[j] mark kernel and generated code. */
FrameId text_frame(Profile *profile, TextFrames *known, const char *name);
