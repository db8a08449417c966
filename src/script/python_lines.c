#include "script/python_lines.h"

/* Pairs: so many bytes on, the line changes by so much. */
uint32_t python_line_in_3_9(Bytes table, uint32_t first_line, uint32_t offset)
{
    uint32_t line = first_line, start = 0;
    for (Cursor cursor = cursor_over(table);
         cursor.left && (start += cursor_u8(&cursor)) <= offset;)
        line += (uint32_t)cursor_signed(&cursor, 1);
    return line;
}

/* Pairs: for so many bytes, the line is changed by so much. Code that has no line of its own, such
 * as the jump at the end of a loop, stays with the line before. */
uint32_t python_line_in_3_10(Bytes table, uint32_t first_line, uint32_t offset)
{
    uint32_t line = first_line, end = 0;
    for (Cursor cursor = cursor_over(table); cursor.left;) {
        end += cursor_u8(&cursor);
        int64_t change = cursor_signed(&cursor, 1);
        line += change == INT8_MIN ? 0 : (uint32_t)change;
        if (end > offset)
            return line;
    }
    return 0;
}

/* Six bits to a byte, least first, with the sign in the lowest. */
static uint32_t signed_varint(Cursor *cursor)
{
    uint32_t value = 0;
    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 30; shift += 6)
        value |= ((byte = cursor_u8(cursor)) & 63) << shift;
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set. It holds a form, and a count of instructions. */
uint32_t python_line_since_3_11(Bytes table, uint32_t first_line, uint32_t offset)
{
    enum { SAME_LINE = 10, TWO_LINES_ON = 12, NO_COLUMNS = 13, LONG_FORM = 14 };
    uint32_t line = first_line, end = 0;
    for (Cursor cursor = cursor_over(table); cursor.left;) {
        unsigned first = cursor_u8(&cursor), form = first >> 3 & 15;
        if (!(first & 0x80))
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += signed_varint(&cursor);
        else if (form >= SAME_LINE && form <= TWO_LINES_ON)
            line += form - SAME_LINE;
        end += 2 * ((first & 7) + 1);
        if (end > offset)
            return line;
    }
    return 0;
}
