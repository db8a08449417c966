/* The seam between a language's runtime and the rest of sear. A runtime is a function that
 * recognises its binary, and a walk (as in script/python_walk.h) that writes script/record.h. */
#pragma once

#include "base/error.h"
#include "script/record.h"
#include "unwind/code_map.h"

/* How one version of a language describes its functions. */
typedef struct Dialect {
    /* 0 if the table does not say. */
    uint32_t (*line_at)(Bytes table, uint32_t first_line, uint32_t offset);
    /* Finds the qualified names in a source file, by first line. Null if walks give those. */
    void (*qualify)(Bytes source, Arena *memory, Map *names);
} Dialect;

/* One build of an interpreter. Its addresses are ELF addresses. */
typedef struct Engine {
    const Binary *binary;
    Interpreter interpreter;
    uint64_t loop_starts[2]; /* of the function that runs bytecode, and of its cold part or 0 */
    bool is_embedded;        /* its binary also holds the code of some other program */
    size_t lock_size;
    const Dialect *dialect; /* lasts for ever */

    void (*relocate)(Interpreter *interpreter, uint64_t bias);
    /* Whether code with this name and file is the interpreter's own device. */
    bool (*is_shim)(const char *name, const char *file);
} Engine;

/* Sets the engine's binary if the code is its interpreter. An error is for one that is, but whose
 * frames cannot be read. */
typedef Error *Recogniser(CodeMap *code, Engine *engine);

[[nodiscard]] Recogniser python_recognise;
