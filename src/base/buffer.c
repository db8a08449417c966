#include "base/buffer.h"

#include <ctype.h>

enum { USUAL_TEXT = 256 };

void buffer_format(Buffer *buffer, const char *format, ...)
{
    for (size_t room = USUAL_TEXT;;) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf((char *)vector_reserve(buffer, room), room, format, arguments);
        va_end(arguments);
        if (length < (int)room) {
            buffer->count += (size_t)MAX(length, 0);
            return;
        }
        room = (size_t)length + 1;
    }
}

char *hex_text(Bytes bytes)
{
    char *text = NEW_ARRAY(char, 2 * bytes.size + 1);
    for (size_t i = 0; i < 2 * bytes.size; i++)
        text[i] = "0123456789abcdef"[bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    return text;
}

Buffer hex_parse(const char *text)
{
    Buffer bytes = {};
    for (; isxdigit((unsigned char)text[0]) && isxdigit((unsigned char)text[1]); text += 2)
        vector_push(&bytes, (uint8_t)strtoul((char[]){text[0], text[1], 0}, nullptr, 16));
    return bytes;
}
