/* Names for ranges of code, looked up by address. The names are borrowed from their files. */
#pragma once

#include "object/elf_file.h"

typedef struct Symbol {
    uint64_t start, end;
    const char *name;
    uint8_t binding;
    bool is_label; /* it states no size, so `end` is only where the next thing starts */
} Symbol;

typedef VECTOR(Symbol) Symbols;

/* Adds the file's symbol table, or else its dynamic symbols. True if it had the full table. */
bool symbols_add_file(Symbols *symbols, const ElfFile *file);

/* Adds its variables instead. */
void symbols_add_data(Symbols *symbols, const ElfFile *file);

/* Sorts, and keeps the best of each set of aliases. Call it once, before any lookup. */
void symbols_finish(Symbols *symbols);

/* The symbol whose extent holds the address, or null. A label counts only if it is at or past
 * `function_start`, the nearest boundary that unwind data shows: it cannot reach across that. */
const Symbol *symbols_find(const Symbols *symbols, uint64_t address, uint64_t function_start);

typedef struct SymbolTable {
    Bytes entries, names;
    size_t word_size;
} SymbolTable;

SymbolTable symbol_table_of(const ElfFile *file, Section *section);

/* False past the end of the table. */
bool symbol_table_get(const SymbolTable *table, size_t index, GElf_Sym *symbol);
