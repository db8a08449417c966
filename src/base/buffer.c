#include "base/buffer.h"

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
