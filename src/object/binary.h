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
} BinaryKind;

typedef struct Binary {
    BinaryKind kind;
    char *path;
    int root; /* borrowed */
    const DebugSearch *search;
    ElfFile *file; /* null if there is none, or it could not be read */
    char *problem; /* why it could not be read */

    GoTable go;
    JitSource jit; /* for anonymous code */

    pthread_mutex_t lock;
    bool has_searched, has_symbols;
    ElfFile *debug_file, *embedded_file;
    StringList search_log;
    Symbols symbols;
    bool has_full_symbols; /* and not only the exported ones */
} Binary;

/* Takes over `file`, or `problem` if there is none. Either may be null. */
Binary *binary_create(BinaryKind kind, const char *path, int root, const DebugSearch *search,
                      ElfFile *file, Error *problem);
void binary_destroy(Binary *binary);

/* The separate debug file, or null. */
ElfFile *binary_debug_file(Binary *binary);
const Symbols *binary_symbols(Binary *binary);
