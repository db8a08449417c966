/* The binaries of a causal run, and which of their code is in scope. */
#pragma once

#include "object/debug_info.h"
#include "unwind/code_map.h"

/* Patterns in which % or * stands for anything. With none, all but the system's is in scope. */
typedef struct CodeScope {
    StringList binaries; /* MAIN stands for any process's own program */
    StringList sources;
} CodeScope;

typedef struct Program {
    CodeMap *code;
    DebugInfo *debug_info; /* null until it is asked for, or if there is none */
    StringList problems;
    bool is_main, has_looked_for_lines;
} Program;

/* Set the first two, and zero the rest. */
typedef struct Programs {
    const DebugSearch *search;
    const CodeScope *scope;
    Map by_path;
} Programs;

/* As the process `pid` names it. Its code has no file if that cannot be read. */
Program *programs_open(Programs *programs, uint32_t pid, const char *path);
void programs_deinit(Programs *programs);

DebugInfo *program_debug_info(Program *program);

bool programs_have_in_scope(const Programs *programs, const Program *program);

/* Appends the fields "binaries" and "builds", about those in scope. */
void programs_describe_builds(const Programs *programs, Buffer *fields);

/* Whether any has been rebuilt or removed since those fields were written. */
bool programs_have_changed(const char *binaries, const char *builds);

/* `file` is null for code with no lines, which goes by its demangled name. */
bool programs_have_source_in_scope(const Programs *programs, const char *file,
                                   const char *function);

/* Whether a person who wrote `wanted`, such as "net/io.c", meant that file. */
bool path_is_meant(const char *path, const char *wanted);
