/* The stubs through which a binary calls into libraries. They have no symbols, and some linkers
 * give them no unwind data. */
#pragma once

#include "arch/arch.h"
#include "object/elf_file.h"

/* False if the address is not in a procedure linkage table. */
bool plt_stub_at(const ElfFile *file, uint64_t elf_address, Stub *stub);

/* What a stub calls: a symbol's name, or else the address of the resolver that chooses it. */
typedef struct StubTarget {
    const char *name;
    uint64_t resolver;
} StubTarget;

StubTarget plt_target(const ElfFile *file, const Stub *stub);
