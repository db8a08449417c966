/* Something that holds code, with whatever files say more about it.
 *
 * Opening one reads only headers. The debug file and the symbols are loaded when first needed,
 * by whichever thread asks: the unwinder and the namer both do. */
#pragma once

#include "object/debug_file.h"
#include "object/go_table.h"
#include "object/jit_names.h"
#include "object/symbols.h"

#include <pthread.h>

/* These numbers are stored in recordings. */
typedef enum BinaryKind {
    BINARY_UNKNOWN, /* an address that no known mapping holds */
    BINARY_FILE,
    BINARY_VDSO,
    BINARY_ANONYMOUS, /* code that a process made for itself */
    BINARY_KERNEL,
    BINARY_WAIT,   /* no code: what a thread waited for, or who woke it */
    BINARY_SCRIPT, /* a source file that an interpreter runs; its addresses are lines */
} BinaryKind;

#define KERNEL_NAME "[kernel.kallsyms]"
#define RUNNING_KALLSYMS "/proc/kallsyms"

typedef struct Binary {
    BinaryKind kind;
    char *path;
    int root; /* borrowed */
    const DebugSearch *search;
    ElfFile *file; /* null if there is none, or it could not be read */
    char *problem; /* why it could not be read */

    char *build_id; /* as a recording gave it; else null, and the file has it */

    /* For a kernel: a list of its symbols, or null; and where one of them was, or 0 if as listed.
     */
    const struct Binary *kernel; /* of a module: the one whose list has its symbols */
    char *kallsyms_path;
    uint64_t kernel_start;
    bool starts_at_stext;

    GoTable go;
    JitSource jit; /* for anonymous code */

    pthread_mutex_t lock;
    bool has_searched, has_symbols;
    ElfFile *debug_file, *embedded_file;
    StringList search_log;
    Symbols symbols;
    bool has_full_symbols; /* and not only the exported ones */
    bool is_pinned;        /* its owner keeps it, even once no process has it mapped */
} Binary;

/* Takes over `file`, or `problem` if there is none. Either may be null. */
Binary *binary_create(BinaryKind kind, const char *path, int root, const DebugSearch *search,
                      ElfFile *file, Error *problem);
void binary_destroy(Binary *binary);

/* The separate debug file, or null. */
ElfFile *binary_debug_file(Binary *binary);
const Symbols *binary_symbols(Binary *binary);
