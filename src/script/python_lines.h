/* CPython's tables from bytecode to lines, of which there have been three. See Engine.line_at. */
#pragma once

#include "base/cursor.h"

uint32_t python_line_in_3_9(Bytes table, uint32_t first_line, uint32_t offset);
uint32_t python_line_in_3_10(Bytes table, uint32_t first_line, uint32_t offset);
uint32_t python_line_since_3_11(Bytes table, uint32_t first_line, uint32_t offset);
