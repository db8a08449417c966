/* The static variables of a binary, and the fields within them. */
#pragma once

#include "base/buffer.h"
#include "object/debug_info.h"

#include <elfutils/libdw.h>

typedef struct TypedVariable {
    uint64_t start;
    Dwarf_Die type;
} TypedVariable;

/* A zeroed one is empty. Each list is made when it is first needed. */
typedef struct Variables {
    Symbols symbols;
    VECTOR(TypedVariable) typed;
    bool has_symbols, has_types;
} Variables;

/* Null if no variable holds the address. With DWARF, which may be null, the way to it from there is
 * appended to `path`, as in "[3].hits". */
const Symbol *variables_find(Variables *variables, Binary *binary, Dwarf *dwarf,
                             uint64_t elf_address, Buffer *path);
void variables_deinit(Variables *variables);
