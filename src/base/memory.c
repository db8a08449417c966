#include "base/memory.h"

void *allocated(void *allocation)
{
    if (!allocation) {
        fputs("sear: out of memory\n", stderr);
        abort();
    }
    return allocation;
}

char *string_copy(const char *text)
{
    return allocated(strdup(text));
}

char *string_vformat(const char *format, va_list arguments)
{
    char *text;
    return allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *string_format(const char *format, ...)
{
    return FORMATTED(format);
}
