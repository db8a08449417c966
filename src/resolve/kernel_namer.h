/* Names sites in a kernel: the running one, or the one of a recording. */
#pragma once

#include "object/symbol_lookup.h"
#include "profile/profile.h"
#include "unwind/code_map.h"

/* A zeroed one is ready. */
typedef struct KernelNamer {
    const Binary *kernel; /* for which the rest is set up */
    Kallsyms list;
    SymbolLookup *lookup;
    uint64_t shift; /* from a site's address to the list's */
} KernelNamer;

FrameId kernel_namer_frame(KernelNamer *namer, Profile *profile, const Site *site);
void kernel_namer_deinit(KernelNamer *namer);
