/* Source lines and inlined calls, from DWARF.
 *
 * Work follows the addresses asked about: a unit's functions are listed when it is first hit, and
 * a function's inlined calls when it is. One thread uses it. */
#pragma once

#include "object/binary.h"

typedef struct SourcePlace {
    const char *function; /* the linkage name where there is one; may be null */
    const char *file;     /* null, with line 0, where the code has no source line */
    uint32_t line;
} SourcePlace;

typedef VECTOR(SourcePlace) SourcePlaces;

typedef struct DebugInfo DebugInfo;

/* Null if the binary has no DWARF. What turns out to be unreadable is added to `problems`. */
DebugInfo *debug_info_open(Binary *binary, StringList *problems);
void debug_info_destroy(DebugInfo *info);

/* libdw's own handle; null for null. */
struct Dwarf *debug_info_dwarf(const DebugInfo *info);

/* Replaces `places` with the calls in progress at an address, innermost first: each is inlined
 * into the next. The strings last as long as `info`. */
void debug_info_find(DebugInfo *info, uint64_t elf_address, SourcePlaces *places);
