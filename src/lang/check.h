/* Gives every expression of one program its type, and every name its meaning.
 *
 * A map's type comes from its assignments, which may be in any probe and may widen it. So the
 * programs are surveyed, passing over whatever cannot be typed yet, until no type has grown. */
#pragma once

#include "lang/script.h"

typedef enum CheckMode {
    CHECK_SURVEY,
    CHECK_GUESS, /* a map that is only ever assigned from itself holds integers */
    CHECK_STRICTLY,
} CheckMode;

typedef struct Checker {
    Script *script;
    Source *source;
    Program *program;
    CheckMode mode;
    bool has_learnt; /* a type has grown */
    bool is_in_predicate;
    unsigned block_depth, loop_depth;
    Variable *in_scope;    /* the latest first */
    const Expr *statement; /* the expression whose value is not used */
    Expr *fed_map;         /* the map that the call in hand is being assigned to */
} Checker;

/* Gives whether a type has grown. */
bool check_program(Script *script, Program *program, CheckMode mode);

/* The rest is for the checker's own files, and for built-ins. */

#define CHECK_FAIL(checker, expr, ...) SOURCE_FAIL((checker)->source, (expr)->span, __VA_ARGS__)
#define CHECK_FAIL_ADVISING(checker, expr, advice, ...)                                            \
    SOURCE_FAIL_ADVISING((checker)->source, (expr)->span, advice, __VA_ARGS__)

Type *check_expression(Checker *checker, Expr *expr);

/* Each fails for anything else. */
Type *check_value(Checker *checker, Expr *expr);
Type *check_number(Checker *checker, Expr *expr);
Type *check_string(Checker *checker, Expr *expr);
void check_condition(Checker *checker, Expr *expr);
int64_t check_constant(Checker *checker, Expr *expr, int64_t least, int64_t most);
const char *check_literal(Checker *checker, Expr *expr);

/* Each makes the expression a constant. */
Type *check_as_number(Expr *expr, uint64_t number, Type *type);
Type *check_as_string(Checker *checker, Expr *expr, const char *text);

Type *check_variable(Checker *checker, Expr *expr);
Type *check_assignment(Checker *checker, Expr *expr);
Type *check_operation(Checker *checker, Expr *expr, Type *left, Type *right);

/* Of a list of values. With `are_keys`, integers of any width are the same. */
Type *check_tuple(Checker *checker, Expr *first, bool are_keys);

/* Reads of memory: fields, elements and what pointers point to. */
Type *check_access(Checker *checker, Expr *expr);
Type *check_argument(Checker *checker, Expr *expr, Argument *argument);

/* Whether it is in the kernel's memory or a process's, and so has an address there. */
bool expr_is_foreign(const Expr *expr);

/* A map that is named with no keys. */
ScriptMap *check_whole_map(Checker *checker, Expr *expr);
void check_keys(Checker *checker, Expr *map, Expr *keys);
Type *check_map_read(Checker *checker, Expr *expr);
Type *check_map_assignment(Checker *checker, Expr *assignment);

/* For whatever needs a map's contents while the program runs. */
void check_readable(Checker *checker, Expr *map);

/* Widens `known`, which may be null, to hold `type` too. */
Type *check_learn(Checker *checker, Type **known, Type *type, const Expr *where, const char *what);

static inline const Point *check_point(const Checker *checker)
{
    return checker->program->points;
}

static inline const char *check_type_name(Checker *checker, const Type *type)
{
    return type_name(checker->source, type);
}
