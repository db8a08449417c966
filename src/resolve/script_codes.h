/* The functions of scripts, as walks have described them; and what a walk saw, in their terms. */
#pragma once

#include "script/interpreters.h"
#include "script/runtime.h"

typedef struct ScriptFunction ScriptFunction;

/* A function's bytecode in one process. */
typedef struct LoadedCode {
    ScriptFunction *function; /* null for a shim */
    uint64_t bytecode;
    uint32_t bytecode_size;
} LoadedCode;

/* All of one process. A zeroed one is empty. */
typedef struct LoadedCodes {
    Map by_key;
    Arena memory;
} LoadedCodes;

typedef struct ReadFrame {
    uint64_t address;
    const LoadedCode *code;
    uint64_t anchor; /* see SCRIPT_ENTRY */
    uint32_t offset;
    uint32_t native; /* once it is placed: the index of the native frame that runs it */
    bool ends_run, is_running;
} ReadFrame;

typedef VECTOR(ReadFrame) ReadFrames; /* innermost first */

typedef struct Reading {
    ScriptThread thread;
    ScriptEnd end;
    ReadFrames frames;
} Reading;

/* A line of a script. Its binary is the source file, and its address the line. */
typedef struct ScriptSite {
    Site site;
    const char *function;
    const Dialect *dialect;
} ScriptSite;

/* Set the first, and zero the rest. Sites last as long as it does. */
typedef struct ScriptCodes {
    Interpreters *interpreters;
    Map functions, files;
    Arena memory;
    size_t size;
    Buffer texts[3];
} ScriptCodes;

void script_codes_deinit(ScriptCodes *codes);

/* Frees them. Walks that meet them again will describe them again. */
void script_codes_unload(const ScriptCodes *codes, LoadedCodes *loaded);

/* Decodes records, and learns the codes that they describe. */
void script_codes_read(ScriptCodes *codes, LoadedCodes *loaded, const Engine *engine,
                       StackCopy records, Reading *reading);

Site *script_codes_site(ScriptCodes *codes, const ReadFrame *frame);
