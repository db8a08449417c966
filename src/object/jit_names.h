/* Names for code that a runtime made while it ran, from its perf map or its jitdump.
 * Both files grow as it runs, so they are read a piece at a time. One thread uses this. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"

#include <stdatomic.h>

/* What must be found out about a process while it is still there. */
typedef struct JitSource {
    uint32_t pid, inner_pid;
    uint32_t uid;
    double started;      /* in seconds since 1970 */
    int temporary_files; /* its /tmp; borrowed */
    atomic_int dump;     /* the jitdump that it has mapped, or -1; owned */
} JitSource;

typedef struct JitEntry {
    uint64_t start, end;
    uint64_t time_ns; /* from when it holds; 0 if that is not known */
    const char *name;
    uint64_t code_offset; /* in the jitdump */
} JitEntry;

typedef struct JitLink {
    uint32_t entry, next;
} JitLink;

/* A zeroed one is empty. */
typedef struct JitTable {
    VECTOR(JitEntry) entries;
    Map newest_link; /* by bucket of addresses: where its list of entries starts, plus one */
    VECTOR(JitLink) links;
    Arena text;
    uint64_t read_size; /* of its file */
} JitTable;

/* A zeroed one is empty. */
typedef struct JitNames {
    JitTable map, dump;
    uint64_t map_tail_hash; /* to notice a map that was written again from its start */
    const char *problem;    /* the latest; a literal */
} JitNames;

/* Reads what the files have gained. */
void jit_names_refresh(JitNames *names, const JitSource *source);
void jit_names_deinit(JitNames *names);

/* Null for code with no name. `is_ambiguous` is set if something else has had the address too,
 * and nothing says which came first. */
const char *jit_names_find(const JitNames *names, uint64_t address, uint64_t time_ns,
                           bool *is_ambiguous);

/* Null unless the jitdump has it. Valid until the next refresh. */
const JitEntry *jit_names_find_dumped(const JitNames *names, uint64_t address, uint64_t time_ns);

/* Such an entry's machine code, read into `buffer`. */
Bytes jit_entry_code(const JitEntry *entry, const JitSource *source, Buffer *buffer);
