/* A parsed script. The checker annotates it afresh for each program that is made from a probe. */
#pragma once

#include "lang/ir.h"
#include "lang/world.h"

typedef enum Operator {
    OP_NONE,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_EQUAL, /* from here on they give a truth value */
    OP_UNEQUAL,
    OP_LESS,
    OP_AT_MOST,
    OP_GREATER,
    OP_AT_LEAST,
    OP_BOTH,
    OP_EITHER,
} Operator;

typedef enum ExprKind {
    EXPR_NUMBER, /* a positional parameter also has `text` */
    EXPR_STRING,
    EXPR_NAME,
    EXPR_VARIABLE,
    EXPR_MAP,   /* `left` lists its keys */
    EXPR_CALL,  /* `left` lists its arguments */
    EXPR_TUPLE, /* `left` lists its members */
    EXPR_NEGATE,
    EXPR_NOT,
    EXPR_COMPLEMENT,
    EXPR_DEREFERENCE,
    EXPR_BINARY,
    EXPR_CHOICE, /* left ? right : third */
    EXPR_CAST,
    EXPR_FIELD,
    EXPR_MEMBER, /* of a tuple */
    EXPR_INDEX,
    EXPR_ASSIGN, /* with an operator for += and ++ */
    EXPR_SIZE,   /* of `left`, or of `named_type` */
    EXPR_OFFSET,
} ExprKind;

typedef struct Variable {
    const char *name;
    Type *type; /* null until it is assigned */
    const struct Expr *declaration;
    bool has_fixed_type;
    bool is_known, is_out_of_scope; /* at the place that the checker has come to */
    unsigned block_depth;
    bool needs_zeroing; /* a path may read it without having assigned it */
    Operand home;       /* the lowerer's: a register, or an address */
    bool is_in_memory;
    struct Variable *hidden; /* the one of its name that was in scope when it was declared */
    struct Variable *next, *next_in_scope;
} Variable;

typedef struct Expr {
    ExprKind kind;
    Span span;
    Operator op;
    bool gives_old_value; /* x++ */
    uint32_t height;
    size_t count; /* of the list at `left` */
    uint64_t number;
    const char *text;
    Type *named_type;
    struct Expr *left, *right, *third, *next;

    /* The checker's. */
    Type *type;
    Type *stored;     /* for one that is read from memory: what is there. A char[] gives a string */
    bool is_constant; /* then it is `constant`, or `string` */
    uint64_t constant;
    const char *string;
    Variable *variable;
    struct ScriptMap *map;
    const struct Builtin *builtin;
    const Argument *argument;
    Field field;
    const struct FormatPiece *format;
    bool is_fused; /* a print and the clear that follows it */
} Expr;

typedef enum StatementKind {
    STATEMENT_EXPRESSION,
    STATEMENT_LET,
    STATEMENT_IF,
    STATEMENT_WHILE,
    STATEMENT_UNROLL,
    STATEMENT_FOR_RANGE,
    STATEMENT_FOR_MAP,
    STATEMENT_BREAK,
    STATEMENT_CONTINUE,
    STATEMENT_RETURN,
} StatementKind;

typedef struct Statement {
    StatementKind kind;
    Span span;
    Expr *variable, *value, *limit;
    struct Statement *body, *otherwise, *next;
} Statement;

typedef struct Probe {
    ProbeName *names;
    Expr *predicate;
    Statement *body;
    unsigned uses;
    size_t size; /* of its text, with macros expanded */
    struct Probe *next;
} Probe;

/* From a config block; or a map's declared size, under the map's name. */
typedef struct Setting {
    const char *name, *text;
    Span span;
    struct Setting *next;
} Setting;

typedef struct Syntax {
    Probe *probes;
    Setting *settings;
} Syntax;

#define list_each(item, first) for (typeof(*(first)) *item = (first); item; item = item->next)

/* What BPF would compute, on 64 bits. */
uint64_t operator_apply(Operator op, uint64_t left, uint64_t right, bool is_signed);
