/* The table that Go's runtime keeps about its own code (.gopclntab, since Go 1.18).
 * Stripping leaves it in place, and it knows frame sizes and stack switches, as DWARF does not. */
#pragma once

#include "object/elf_file.h"

/* A zeroed one covers nothing. */
typedef struct GoTable {
    uint64_t text_start, function_count;
    uint8_t instruction_size;
    bool has_start_lines;
    Bytes names, units, files, values, functions;
} GoTable;

typedef struct GoCode {
    const char *function, *file;
    uint64_t start;
    uint32_t line;
    uint32_t frame_size; /* by how much the function has moved the stack pointer so far */
    bool is_entry, switches_stacks;
} GoCode;

void go_table_init(GoTable *table, const ElfFile *file);
bool go_table_find(const GoTable *table, uint64_t elf_address, GoCode *code);
