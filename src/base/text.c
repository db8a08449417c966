#include "base/text.h"

#include "base/buffer.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <wchar.h>

/* These would have the rest of the line shown in another order. */
static bool sets_direction(wchar_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* The columns of the character at `text` and its length in bytes; -1 if it cannot be shown. */
static int next_character(const char *text, size_t *length)
{
    *length = 1;
    if (*text >= ' ' && *text <= '~')
        return 1;
    wchar_t character;
    size_t taken = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){});
    int columns = taken <= 4 && !sets_direction(character) ? wcwidth(character) : -1;
    if (columns >= 0)
        *length = taken;
    return columns;
}

char *text_printable(const char *raw)
{
    Buffer shown = {};
    const char *copied = raw;
    for (size_t length; *raw; raw += length) {
        if (next_character(raw, &length) >= 0)
            continue;
        char escape[5];
        snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*raw);
        buffer_append(&shown, copied, (size_t)(raw - copied));
        buffer_append_string(&shown, escape);
        copied = raw + 1;
    }
    buffer_append(&shown, copied, (size_t)(raw - copied) + 1);
    return (char *)shown.items;
}

static size_t measure(const char *text, size_t limit, size_t *columns)
{
    size_t at = 0;
    *columns = 0;
    for (size_t length; text[at]; at += length) {
        size_t wider = *columns + (size_t)abs(next_character(text + at, &length));
        if (wider > limit)
            break;
        *columns = wider;
    }
    return at;
}

size_t text_width(const char *text)
{
    size_t columns;
    measure(text, SIZE_MAX, &columns);
    return columns;
}

size_t text_fit(const char *text, size_t columns)
{
    size_t used;
    return measure(text, columns, &used);
}

size_t text_wrap(const char *text, size_t columns)
{
    size_t length = text_fit(text, columns);
    const char *space = text[length] ? memrchr(text, ' ', length + 1) : nullptr;
    return space && space > text ? (size_t)(space - text) : length;
}

static PRINTF_LIKE(1) Figure figure(const char *format, ...)
{
    Figure result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

/* A large picture has a million numbers, and printf would be most of its time. */
static Figure written_out(uint64_t digits, unsigned places, bool has_commas)
{
    Figure result = {};
    char *end = result.text + sizeof result.text - 1, *at = end;
    for (unsigned place = 0; digits || place <= places; place++, digits /= 10) {
        if (place && (has_commas ? place % 3 == 0 : place == places))
            *--at = has_commas ? ',' : '.';
        *--at = (char)('0' + digits % 10);
    }
    memmove(result.text, at, (size_t)(end - at) + 1);
    return result;
}

Figure figure_count(uint64_t count)
{
    return written_out(count, 0, true);
}

Figure figure_decimal(uint64_t digits, unsigned places)
{
    for (places = MIN(places, 20); places && digits % 10 == 0; places--)
        digits /= 10;
    return written_out(digits, places, false);
}

Figure figure_size(uint64_t bytes)
{
    if (bytes < 1024)
        return figure("%" PRIu64 " B", bytes);
    const char *prefix = "KMGTPE";
    double size = (double)bytes / 1024;
    for (; size >= 1024; prefix++)
        size /= 1024;
    return figure("%.1f %cB", size, *prefix);
}

Figure figure_duration(uint64_t ns)
{
    if (ns >= 1000000000)
        return figure("%.2f s", (double)ns / 1e9);
    if (ns < 100000)
        return ns ? figure(ns >= 10000 ? "%.0f us" : "%.1f us", (double)ns / 1e3) : figure("0 s");
    return figure(ns >= 10000000 ? "%.0f ms" : "%.2f ms", (double)ns / 1e6);
}

Figure figure_share(uint64_t part, uint64_t whole)
{
    double share = percent(part, whole);
    if (part == 0 || part >= whole)
        return figure("%.0f%%", share);
    return share < 0.05 ? figure("<0.1%%") : figure("%.1f%%", MIN(share, 99.9));
}

bool text_parse_number(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}
