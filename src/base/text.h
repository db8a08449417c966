/* Bytes and numbers as a person reads them. The program's LC_CTYPE must be UTF-8. */
#pragma once

#include "base/memory.h"

/* A new string of printable UTF-8: any other byte of `raw` becomes \xNN.
 * Every name from a binary, a target or a file passes through here before it is shown. */
char *text_printable(const char *raw);

/* The columns that printable text takes on a terminal. */
size_t text_width(const char *text);

/* The length in bytes of the longest prefix that fits in `columns`. */
size_t text_fit(const char *text, size_t columns);

/* The same, ending at a space if it has to be cut and there is one. */
size_t text_wrap(const char *text, size_t columns);

/* Returned by value, so that several can stand in one printf. */
typedef struct Figure {
    char text[32];
} Figure;

Figure figure_count(uint64_t count);                     /* 12,345 */
Figure figure_decimal(uint64_t digits, unsigned places); /* 12345 or 123.45, for programs */
Figure figure_size(uint64_t bytes);                      /* 12.1 KB */
Figure figure_duration(uint64_t ns);                     /* 1.25 s */
Figure figure_share(uint64_t part, uint64_t whole);      /* 99.9%: 0% and 100% only when exact */

static inline double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* A whole string of decimal digits that fits in 64 bits. */
bool text_parse_number(const char *text, uint64_t *number);
