/* The machine code of a profile's functions, from wherever it can be shown to be what ran: the
 * recording itself, a file with the same build ID, or the running kernel. */
#pragma once

#include "object/debug_info.h"
#include "object/kallsyms.h"
#include "profile/profile.h"
#include "unwind/code_map.h"

typedef struct CodeRegion {
    uint64_t start;
    Buffer bytes;
} CodeRegion;

typedef struct FunctionCode {
    const Arch *arch;
    VECTOR(CodeRegion) regions; /* in order; generated code has one for each time it was compiled */
    Binary *binary;             /* null if its file is not to be had */
    DebugInfo *debug_info;      /* may be null */
    Kallsyms *kallsyms;         /* if it came from the running kernel */
    uint64_t shift;             /* from the binary's addresses to the profile's */
    uint64_t built_unix_ns;     /* no later than this; 0 if not known */
    const char *caveat;         /* may be null */
} FunctionCode;

/* Set the first two, and zero the rest. It serves any number of profiles. */
typedef struct CodeFinder {
    const DebugSearch *search;
    const char *kernel_image; /* may be null */
    Map files;
    Kallsyms kallsyms;
} CodeFinder;

void code_finder_deinit(CodeFinder *finder);

/* `reach` is the highest address that was sampled, for code whose end nothing states.
 * The result borrows from the finder, and must be deinitialised even on failure. */
[[nodiscard]] Error *code_finder_find(CodeFinder *finder, const Profile *profile,
                                      FunctionId function, uint64_t reach, FunctionCode *code);
void function_code_deinit(FunctionCode *code);

/* The bytes of the function at an ELF address, as far as `reach` at least. */
Bytes code_in_file(Binary *binary, uint64_t start, uint64_t reach);

/* For --keep-code. `binary` is the one that the function was sampled in. */
void code_finder_keep(CodeFinder *finder, Profile *profile, FunctionId function, Binary *binary);
