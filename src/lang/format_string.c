#include "lang/format_string.h"

enum { WIDEST_FIELD = 4096, LONGEST_FLAGS = 20 };

static const char *parse_conversion(Source *source, const char *text, Span span, FormatPiece *piece)
{
    char *rest;
    size_t flag_count = strspn(text, "-+ #0");
    unsigned long width = strtoul(text + flag_count, &rest, 10), precision = 0;
    bool has_precision = *rest == '.';
    if (has_precision && strchr("0123456789", *++rest))
        precision = strtoul(rest, &rest, 10);
    if (width > WIDEST_FIELD || precision > WIDEST_FIELD)
        SOURCE_FAIL(source, span, "a field may be at most %d wide", WIDEST_FIELD);
    piece->width = memchr(text, '-', flag_count) ? -(int)width : (int)width;
    piece->precision = has_precision ? (int)precision : -1;
    if (rest - text > LONGEST_FLAGS)
        SOURCE_FAIL(source, span, "a conversion has too many flags");
    piece->flags = arena_string(&source->memory, text, (size_t)(rest - text));
    size_t modifiers = strspn(rest, "hlzjtq");
    piece->size = !modifiers ? 4 : *rest != 'h' ? 8 : modifiers == 1 ? 2 : 1;
    rest += modifiers;
    if (!*rest || !strchr("diuxXocspr", *rest))
        SOURCE_FAIL_ADVISING(source, span,
                             "There are %d %i %u %x %X %o %c %p %s %r %rx %rh, and %% for itself.",
                             "unknown conversion %%%.*s", (int)(rest + 1 - text), text);
    piece->conversion = *rest++;
    if (piece->conversion == 'r' && (*rest == 'x' || *rest == 'h'))
        piece->conversion = *rest++ == 'x' ? 'R' : 'H';
    return rest;
}

FormatPiece *format_string_parse(Source *source, const char *text, Span span)
{
    FormatPiece *first = nullptr;
    for (FormatPiece **last = &first; *text; last = &(*last)->next) {
        size_t length = strcspn(text, "%");
        bool is_percent = string_starts_with(text + length, "%%");
        *last = SOURCE_NEW(source, FormatPiece);
        (*last)->text = arena_string(&source->memory, text, length + is_percent);
        text += length + 2 * is_percent;
        if (!is_percent && *text)
            text = parse_conversion(source, text + 1, span, *last);
    }
    return first;
}
