/* Asks the kernel for the name of one address, through BPF. That takes microseconds, where listing
 * all its symbols takes tens of milliseconds, and is never out of date. */
#pragma once

#include "object/kallsyms.h"

typedef struct SymbolLookup SymbolLookup;

/* Null without the privilege, or on a kernel before 5.13. */
SymbolLookup *symbol_lookup_create();
void symbol_lookup_destroy(SymbolLookup *lookup);

/* Valid until the next call. Null if no function holds the address. */
const KernelSymbol *symbol_lookup_find(SymbolLookup *lookup, uint64_t address);
