/* printf's formats, parsed once. */
#pragma once

#include "lang/source.h"

/* Text, and then perhaps a conversion. */
typedef struct FormatPiece {
    const char *text;
    char conversion;   /* one of diuxXocsp; r, R or H for %r, %rx and %rh; or 0 for none */
    const char *flags; /* with the width and the precision */
    int width;         /* negative if it is padded on the right */
    int precision;     /* -1 for none */
    uint32_t size;     /* of an integer, by its length modifier */
    bool is_trusted;   /* its argument was written in the script, so may hold control bytes */
    struct FormatPiece *next;
} FormatPiece;

FormatPiece *format_string_parse(Source *source, const char *text, Span span);
