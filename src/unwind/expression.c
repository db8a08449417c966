#include "unwind/expression.h"

#include <dwarf.h>

enum { MOST_VALUES = 64, MOST_STEPS = 1000 };

/* Any fault fails the cursor, which ends the run. */
typedef struct Evaluation {
    const ExpressionInput *input;
    Bytes whole;
    Cursor code;
    uint64_t values[MOST_VALUES];
    size_t count;
} Evaluation;

static uint64_t fail(Evaluation *run)
{
    cursor_fail(&run->code);
    return 0;
}

static void push(Evaluation *run, uint64_t value)
{
    if (run->count == MOST_VALUES)
        fail(run);
    else
        run->values[run->count++] = value;
}

static uint64_t pop(Evaluation *run)
{
    return run->count ? run->values[--run->count] : fail(run);
}

static uint64_t peek(Evaluation *run, size_t depth)
{
    return depth < run->count ? run->values[run->count - 1 - depth] : fail(run);
}

static uint64_t register_plus_offset(Evaluation *run, uint64_t number)
{
    const Registers *registers = run->input->registers;
    if (!registers_have(registers, number))
        return fail(run);
    return registers->value[number] + (uint64_t)cursor_sleb(&run->code);
}

static uint64_t load(Evaluation *run, size_t size)
{
    uint64_t value;
    return size && size <= 8 && stack_read(run->input->stack, pop(run), size, &value) ? value
                                                                                      : fail(run);
}

static uint64_t combine(Evaluation *run, uint8_t opcode)
{
    uint64_t right = pop(run), left = pop(run);
    int64_t signed_right = (int64_t)right, signed_left = (int64_t)left;
    /* clang-format off */
    switch (opcode) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_div: return signed_right == -1 ? -left
                           : right ? (uint64_t)(signed_left / signed_right) : fail(run);
    case DW_OP_mod: return right ? left % right : fail(run);
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_xor: return left ^ right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_shra: return (uint64_t)(signed_left >> MIN(right, 63));
    case DW_OP_eq: return left == right;
    case DW_OP_ne: return left != right;
    case DW_OP_lt: return signed_left < signed_right;
    case DW_OP_le: return signed_left <= signed_right;
    case DW_OP_gt: return signed_left > signed_right;
    case DW_OP_ge: return signed_left >= signed_right;
    default: return fail(run);
    }
    /* clang-format on */
}

/* The operations that end by pushing one value. */
static uint64_t compute(Evaluation *run, uint8_t opcode)
{
    Cursor *code = &run->code;
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31)
        return opcode - DW_OP_lit0;
    if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)
        return register_plus_offset(run, opcode - DW_OP_breg0);
    if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        size_t size = 1U << (opcode - DW_OP_const1u) / 2;
        bool is_signed = (opcode - DW_OP_const1u) % 2;
        return is_signed ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size);
    }
    /* clang-format off */
    switch (opcode) {
    case DW_OP_constu: return cursor_uleb(code);
    case DW_OP_consts: return (uint64_t)cursor_sleb(code);
    case DW_OP_bregx: return register_plus_offset(run, cursor_uleb(code));
    case DW_OP_dup: return peek(run, 0);
    case DW_OP_over: return peek(run, 1);
    case DW_OP_pick: return peek(run, cursor_u8(code));
    case DW_OP_deref: return load(run, run->input->word_size);
    case DW_OP_deref_size: return load(run, cursor_u8(code));
    case DW_OP_plus_uconst: return pop(run) + cursor_uleb(code);
    case DW_OP_neg: return -pop(run);
    case DW_OP_not: return ~pop(run);
    case DW_OP_abs: return (int64_t)peek(run, 0) < 0 ? -pop(run) : pop(run);
    default: return combine(run, opcode);
    }
    /* clang-format on */
}

static void sink_top(Evaluation *run, size_t depth)
{
    if (depth >= run->count) {
        fail(run);
        return;
    }
    uint64_t top = peek(run, 0), *place = &run->values[run->count - 1 - depth];
    memmove(place + 1, place, depth * sizeof *place);
    *place = top;
}

static void branch(Evaluation *run, bool is_taken)
{
    uint64_t distance = (uint64_t)cursor_signed(&run->code, 2);
    if (is_taken && !run->code.failed)
        run->code = cursor_at(run->whole, run->whole.size - run->code.left + distance);
}

bool expression_evaluate(Bytes code, const ExpressionInput *input, uint64_t *result)
{
    Evaluation run = {input, code, .code = cursor_over(code)};
    if (input->cfa)
        push(&run, *input->cfa);
    for (int steps = 0; run.code.left; steps++) {
        uint8_t opcode = cursor_u8(&run.code);
        if (steps == MOST_STEPS)
            fail(&run);
        else if (opcode == DW_OP_skip || opcode == DW_OP_bra)
            branch(&run, opcode == DW_OP_skip || pop(&run));
        else if (opcode == DW_OP_swap || opcode == DW_OP_rot)
            sink_top(&run, opcode == DW_OP_swap ? 1 : 2);
        else if (opcode == DW_OP_drop)
            pop(&run);
        else if (opcode != DW_OP_nop)
            push(&run, compute(&run, opcode));
    }
    *result = input->word_size == 4 ? (uint32_t)pop(&run) : pop(&run);
    return !run.code.failed;
}
