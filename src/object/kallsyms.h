/* The kernel's symbols.
 *
 * The kernel takes tens of milliseconds to print them all, but prints its own in address order.
 * So the list is read only as far as the addresses asked about. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"

typedef struct KernelSymbol {
    uint64_t start;
    const char *name;   /* null where code ends and something else begins */
    const char *module; /* such as "[ext4]"; null for the kernel proper */
} KernelSymbol;

typedef struct Kallsyms {
    const char *path;
    FILE *unread;
    bool is_complete;
    bool is_hidden;       /* kptr_restrict shows every address as zero */
    uint64_t text, stext; /* the addresses of _text and _stext, once they have been read */
    VECTOR(KernelSymbol) symbols;
    Arena names;
} Kallsyms;

void kallsyms_init(Kallsyms *kallsyms, const char *path);
void kallsyms_deinit(Kallsyms *kallsyms);

/* Reads just enough to know `text` and `stext`, and whether the addresses are hidden. */
void kallsyms_read_start(Kallsyms *kallsyms);

/* Valid until the next call. Null if no function holds the address. */
const KernelSymbol *kallsyms_find(Kallsyms *kallsyms, uint64_t address);
