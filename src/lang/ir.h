/* A function as a list of simple instructions over any number of registers. */
#pragma once

#include "base/vector.h"
#include "lang/source.h"

#include <linux/bpf.h>

typedef enum OperandKind {
    OPERAND_NONE,
    OPERAND_CONSTANT,
    OPERAND_REGISTER,
    OPERAND_FRAME,
    OPERAND_GLOBALS,
    OPERAND_MAP,
    OPERAND_FUNCTION,
} OperandKind;

/* Something plus a number, so that an address within an object costs no instruction. */
typedef struct Operand {
    OperandKind kind;
    uint32_t id;
    int64_t number;
} Operand;

typedef enum IrKind {
    IR_PARAMETER,
    IR_MOVE,
    IR_ARITHMETIC,
    IR_SWAP_BYTES,
    IR_LOAD,
    IR_STORE,
    IR_ATOMIC_ADD,
    IR_CALL,
    IR_LABEL,
    IR_JUMP,
    IR_MAY_LOOP, /* the kernel jumps once a program has run for too long */
    IR_RETURN,
} IrKind;

/* Beside the kernel's helpers. */
enum { HELPER_COPY_STACK = 0 };

typedef uint32_t IrLabel;

typedef struct IrInstruction {
    IrKind kind;
    uint32_t code;   /* BPF's operation, a size in bytes, a helper, or a parameter's number */
    uint32_t result; /* a register, or 0 */
    Operand operands[5];
    IrLabel label;
    /* For a call: this operand, unless 0, is lowered to `limit` where the verifier sees it done. */
    uint32_t limited, limit;
    Span span;
} IrInstruction;

typedef struct Ir {
    VECTOR(IrInstruction) instructions;
    uint32_t register_count, label_count;
    uint32_t frame_size;
    uint32_t caller; /* of a callback: its index */
    Span span;       /* for the instructions that come next */
} Ir;

static inline Operand ir_constant(uint64_t number)
{
    return (Operand){OPERAND_CONSTANT, 0, (int64_t)number};
}

static inline Operand ir_plus(Operand operand, uint64_t offset)
{
    operand.number = (int64_t)((uint64_t)operand.number + offset);
    return operand;
}

static inline Operand ir_map(uint32_t id)
{
    return (Operand){OPERAND_MAP, id, 0};
}

#define IR_GLOBAL(field) ((Operand){OPERAND_GLOBALS, 0, (int64_t)offsetof(Globals, field)})

Operand ir_register(Ir *ir);
IrLabel ir_label(Ir *ir);

Operand ir_parameter(Ir *ir, uint32_t number);
void ir_move(Ir *ir, Operand destination, Operand value);
Operand ir_copy(Ir *ir, Operand value);
Operand ir_compute(Ir *ir, uint32_t code, Operand left, Operand right);
Operand ir_swap_bytes(Ir *ir, uint32_t size, Operand value);

/* 1 or 0, with no branch for the verifier to follow. */
Operand ir_is_nonzero(Ir *ir, Operand value);

/* The low `bits` of a value, widened to 64 again. */
Operand ir_extend(Ir *ir, Operand value, uint32_t bits, bool is_signed);

Operand ir_load(Ir *ir, uint32_t size, Operand address);
void ir_store(Ir *ir, uint32_t size, Operand address, Operand value);
void ir_atomic_add(Ir *ir, Operand address, Operand value);

Operand ir_call(Ir *ir, uint32_t helper, const Operand operands[5]);
#define IR_CALL(ir, helper, ...) ir_call(ir, BPF_FUNC_##helper, (Operand[5]){__VA_ARGS__})

/* For the call that was just added. */
void ir_limit_operand(Ir *ir, uint32_t index, uint32_t limit);

void ir_place(Ir *ir, IrLabel label);
void ir_jump(Ir *ir, IrLabel label);
void ir_jump_if(Ir *ir, uint32_t code, Operand left, Operand right, IrLabel label);
void ir_may_loop(Ir *ir, IrLabel otherwise);
void ir_return(Ir *ir, Operand value);

bool ir_mentions_function(const Ir *ir, uint32_t id);

/* Drops what cannot be reached, which the verifier refuses, and what has no effect. */
void ir_prune(Ir *ir);
