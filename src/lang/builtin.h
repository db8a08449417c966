/* Built-in values and functions: one row each, with how it is checked and how it is lowered. */
#pragma once

#include "lang/check.h"
#include "lang/lower.h"

typedef struct Builtin {
    const char *name;
    uint8_t fewest, most; /* arguments */
    Type *(*check)(Checker *checker, Expr *call);
    /* Unless it is a constant, one of these serves: for a word or nothing, or else for memory. */
    Operand (*lower)(Lowerer *lowerer, Expr *call);
    void (*fill)(Lowerer *lowerer, Expr *call, Operand place);
    unsigned detail; /* tells rows with the same functions apart */
    unsigned uses;
    bool is_value; /* it needs no brackets */
} Builtin;

enum { MANY = 128 };

/* Each ends with an empty row. */
extern const Builtin task_builtins[], probe_builtins[], string_builtins[], conversion_builtins[],
    output_builtins[], map_builtins[];

const Builtin *builtin_find(const char *name);
const char *builtin_suggest(Source *source, const char *name, bool is_called);

/* AGGREGATE_NONE unless it calls count, hist or the like. */
Aggregate builtin_aggregate(const Expr *expr);
const char *aggregate_name(Aggregate aggregate);

/* What str() takes: the longest string, the two dots that show that it was cut, and a NUL. */
uint32_t builtin_string_size(const Script *script);

/* Marks each print of a map that is followed by its clear. */
void builtin_fuse_prints(const Statement *block);

/* The value for an update of an aggregate, and a histogram's bucket. */
void builtin_lower_aggregate(Lowerer *lowerer, Expr *call, const ScriptMap *map, Operand bucket,
                             Operand value);

/* For the current thread's stack, or else for one address in its process. */
Operand builtin_lower_ticket(Lowerer *lowerer, Operand address, bool wants_stack);

/* `limit` is the length that str() was given, or none. */
void builtin_read_string(Lowerer *lowerer, Operand place, uint32_t room, Place from, Operand limit);
