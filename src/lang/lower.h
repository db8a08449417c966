/* From a checked program to IR.
 *
 * A word is an operand. Any other value is written straight to where it is wanted: a key, a record
 * or a variable. Those live on BPF's 512 bytes of stack while they fit, and else in a scratch area
 * that the program claims only if it needs one. */
#pragma once

#include "lang/ir.h"
#include "lang/script.h"

/* Lowers, allocates and emits. The program must be the last one that was checked. */
void lower_program(Script *script, Program *program, uint32_t most_turns);

/* The rest is for the lowerer's own files, and for built-ins. */

typedef enum Claim { CLAIM_NOTHING, CLAIM_AFTER_PREDICATE, CLAIM_AT_ONCE } Claim;

/* What differs between a program and its callbacks. */
typedef struct Scope {
    Ir *ir;
    Operand context, scratch;
    Operand turns; /* that its loops have left */
    IrLabel end, on_break, on_continue;
    uint32_t stack_used;
} Scope;

typedef struct Lowerer {
    Script *script;
    Program *program;
    uint32_t most_turns;
    bool spares_stack; /* variables and all but the smallest objects go to the scratch area */
    Claim claim;

    VECTOR(Ir *) functions;
    Scope scope;
    size_t steps; /* statements and values lowered, and the instructions of other functions */
    uint32_t scratch_used, scratch_size;
    Operand is_leaving; /* where a callback says that the whole program is to end */
} Lowerer;

typedef enum Space {
    SPACE_OWN,    /* the verifier knows it, so it can be loaded from */
    SPACE_KERNEL, /* it needs a helper */
    SPACE_EITHER, /* the kernel's or the process's, by the address's top bit */
} Space;

typedef struct Place {
    Operand address;
    Space space;
} Place;

/* Counts a statement or a value, and fails once the program is too large. */
void lower_step(Lowerer *lowerer);

/* Memory, until the end of the statement. */
Operand lower_room(Lowerer *lowerer, uint32_t size);

Operand lower_word(Lowerer *lowerer, Expr *expr);

/* `type` is the expression's own, or wider. */
void lower_into(Lowerer *lowerer, Expr *expr, Operand place, const Type *type);

/* A list of expressions as a tuple. */
void lower_members(Lowerer *lowerer, Expr *first, Operand place, const Type *tuple);

/* The address of its value, not to be changed. */
Operand lower_to_memory(Lowerer *lowerer, Expr *expr);

/* Where it is in memory, without reading it. */
Place lower_place(Lowerer *lowerer, Expr *expr);

/* What a number points to; or else the value itself. */
Place lower_pointee(Lowerer *lowerer, Expr *whole);

/* For its effects alone. */
void lower_effects(Lowerer *lowerer, Expr *expr);
void lower_jump_unless(Lowerer *lowerer, Expr *condition, IrLabel label);
Operand lower_operation(Lowerer *lowerer, const Expr *expr, Operand left, Operand right);
Operand lower_division(Ir *ir, bool wants_remainder, Operand left, Operand right);

/* 0 if they are equal as far as `length` bytes. */
Operand lower_difference(Lowerer *lowerer, Expr *left, Expr *right, uint64_t length);

Operand lower_read_variable(Lowerer *lowerer, const Variable *variable);
void lower_write_variable(Lowerer *lowerer, const Variable *variable, Operand value);

void lower_zero(Lowerer *lowerer, Operand place, uint32_t from, uint32_t to);
void lower_text(Lowerer *lowerer, Operand place, const Expr *string, uint32_t room);
uint64_t text_word(const Expr *string, uint32_t offset);

/* Between two places of the program's own. */
void lower_convert(Lowerer *lowerer, Operand place, const Type *to, Operand from, const Type *type);

/* Gives what the helper gave. `limit` bounds a size that is not constant. */
Operand lower_read_bytes(Lowerer *lowerer, Operand place, Operand size, uint32_t limit, Place from,
                         bool is_string);
Operand lower_read_integer(Lowerer *lowerer, Place from, uint32_t size, bool is_signed);
Operand lower_access(Lowerer *lowerer, Expr *expr);
void lower_access_into(Lowerer *lowerer, Expr *expr, Operand place);
Operand lower_saved_register(Lowerer *lowerer, int index);

/* On sys_enter or sys_exit. */
Operand lower_call_register(Lowerer *lowerer, int64_t index, uint32_t size);

/* The key of a map, as the kernel has it; but for a histogram's bucket. */
void lower_key(Lowerer *lowerer, const ScriptMap *map, Expr *keys, Operand place);
Operand lower_lookup(Lowerer *lowerer, const ScriptMap *map, Expr *keys);
Operand lower_map_read(Lowerer *lowerer, Expr *expr);
void lower_map_read_into(Lowerer *lowerer, Expr *expr, Operand place, const Type *type);
Operand lower_map_assignment(Lowerer *lowerer, Expr *assignment, bool wants_value);
Operand lower_stored_word(Lowerer *lowerer, const ScriptMap *map, Operand value);

/* Runs what is lowered between the two for each entry, and gives their number. */
Scope lower_begin_callback(Lowerer *lowerer, Operand *key, Operand *value);
Operand lower_end_callback(Lowerer *lowerer, Scope outer, const ScriptMap *map);

/* `record` has a word of room for the action, and then `size` bytes. Gives 0 if it was sent. */
Operand lower_send(Lowerer *lowerer, Action action, Operand record, Operand size, uint32_t limit);
void lower_count_loss(Lowerer *lowerer, Loss loss);

/* Counts a string or a buffer that a helper could not read, unless its address was null. */
void lower_count_unread(Lowerer *lowerer, Operand result, Place from);
void lower_leave(Lowerer *lowerer);

static inline const Arch *lower_arch(const Lowerer *lowerer)
{
    return lowerer->script->world->arch;
}
