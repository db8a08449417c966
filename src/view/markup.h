/* Text in HTML and SVG. */
#pragma once

#include "base/buffer.h"

/* The text is printable already. */
static inline void markup_append(Buffer *out, const char *text, size_t length)
{
    for (const char *end = text + length; text < end; text++) {
        size_t plain = MIN(strcspn(text, "<>&\""), (size_t)(end - text));
        buffer_append(out, text, plain);
        if ((text += plain) == end)
            break;
        BUFFER_PUT(out, *text == '<'   ? "&lt;"
                        : *text == '>' ? "&gt;"
                        : *text == '&' ? "&amp;"
                                       : "&quot;");
    }
}
