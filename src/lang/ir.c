#include "lang/ir.h"

Operand ir_register(Ir *ir)
{
    return (Operand){OPERAND_REGISTER, ++ir->register_count, 0};
}

IrLabel ir_label(Ir *ir)
{
    return ++ir->label_count;
}

static void add(Ir *ir, IrInstruction instruction)
{
    instruction.span = ir->span;
    vector_push(&ir->instructions, instruction);
}

static Operand add_with_result(Ir *ir, IrKind kind, uint32_t code, Operand left, Operand right)
{
    Operand result = ir_register(ir);
    add(ir, (IrInstruction){kind, code, result.id, .operands = {left, right}});
    return result;
}

Operand ir_parameter(Ir *ir, uint32_t number)
{
    return add_with_result(ir, IR_PARAMETER, number, (Operand){}, (Operand){});
}

void ir_move(Ir *ir, Operand destination, Operand value)
{
    add(ir, (IrInstruction){IR_MOVE, 0, destination.id, .operands = {value}});
}

Operand ir_copy(Ir *ir, Operand value)
{
    return add_with_result(ir, IR_MOVE, 0, value, (Operand){});
}

Operand ir_compute(Ir *ir, uint32_t code, Operand left, Operand right)
{
    if (right.kind == OPERAND_CONSTANT) {
        bool scales = code == BPF_MUL || code == BPF_DIV;
        if (right.number == scales && code != BPF_AND && code != BPF_MOD)
            return left;
    }
    return add_with_result(ir, IR_ARITHMETIC, code, left, right);
}

Operand ir_swap_bytes(Ir *ir, uint32_t size, Operand value)
{
    return size == 1 ? value : add_with_result(ir, IR_SWAP_BYTES, size, value, (Operand){});
}

Operand ir_is_nonzero(Ir *ir, Operand value)
{
    Operand negated = ir_compute(ir, BPF_SUB, ir_constant(0), value);
    return ir_compute(ir, BPF_RSH, ir_compute(ir, BPF_OR, negated, value), ir_constant(63));
}

Operand ir_extend(Ir *ir, Operand value, uint32_t bits, bool is_signed)
{
    if (!is_signed && bits < 32)
        return ir_compute(ir, BPF_AND, value, ir_constant((1U << bits) - 1));
    Operand shift = ir_constant(64 - bits);
    return ir_compute(ir, is_signed ? BPF_ARSH : BPF_RSH, ir_compute(ir, BPF_LSH, value, shift),
                      shift);
}

Operand ir_load(Ir *ir, uint32_t size, Operand address)
{
    return add_with_result(ir, IR_LOAD, size, address, (Operand){});
}

void ir_store(Ir *ir, uint32_t size, Operand address, Operand value)
{
    add(ir, (IrInstruction){IR_STORE, size, .operands = {address, value}});
}

void ir_atomic_add(Ir *ir, Operand address, Operand value)
{
    add(ir, (IrInstruction){IR_ATOMIC_ADD, sizeof(uint64_t), .operands = {address, value}});
}

Operand ir_call(Ir *ir, uint32_t helper, const Operand operands[5])
{
    Operand result = add_with_result(ir, IR_CALL, helper, operands[0], operands[1]);
    memcpy(vector_last(&ir->instructions).operands, operands, 5 * sizeof *operands);
    return result;
}

void ir_limit_operand(Ir *ir, uint32_t index, uint32_t limit)
{
    vector_last(&ir->instructions).limited = index;
    vector_last(&ir->instructions).limit = limit;
}

void ir_place(Ir *ir, IrLabel label)
{
    add(ir, (IrInstruction){IR_LABEL, .label = label});
}

void ir_jump(Ir *ir, IrLabel label)
{
    add(ir, (IrInstruction){IR_JUMP, BPF_JA, .label = label});
}

void ir_jump_if(Ir *ir, uint32_t code, Operand left, Operand right, IrLabel label)
{
    add(ir, (IrInstruction){IR_JUMP, code, .operands = {left, right}, .label = label});
}

void ir_may_loop(Ir *ir, IrLabel otherwise)
{
    add(ir, (IrInstruction){IR_MAY_LOOP, .label = otherwise});
}

void ir_return(Ir *ir, Operand value)
{
    add(ir, (IrInstruction){IR_RETURN, .operands = {value}});
}

bool ir_mentions_function(const Ir *ir, uint32_t id)
{
    vector_each(instruction, &ir->instructions)
        array_each(operand, instruction->operands)
            if (operand->kind == OPERAND_FUNCTION && operand->id == id)
                return true;
    return false;
}

/* A loop is only ever entered from above, so one pass finds all that can be reached. */
static void drop_unreachable(Ir *ir)
{
    AUTO_FREE bool *is_wanted = NEW_ARRAY(bool, ir->label_count + 1);
    bool is_reached = true;
    size_t kept = 0;
    vector_each(instruction, &ir->instructions) {
        if (instruction->kind == IR_LABEL) {
            is_reached |= is_wanted[instruction->label];
            const IrInstruction *last = kept ? &ir->instructions.items[kept - 1] : nullptr;
            kept -= last && last->kind == IR_JUMP && last->label == instruction->label;
        }
        if (!is_reached)
            continue;
        is_wanted[instruction->label] = true;
        is_reached = instruction->kind != IR_RETURN &&
                     (instruction->kind != IR_JUMP || instruction->code != BPF_JA);
        ir->instructions.items[kept++] = *instruction;
    }
    ir->instructions.count = kept;
}

static void count_uses(const IrInstruction *instruction, uint32_t *uses, int change)
{
    array_each(operand, instruction->operands)
        if (operand->kind == OPERAND_REGISTER)
            uses[operand->id] += (uint32_t)change;
}

static void drop_unused(Ir *ir)
{
    AUTO_FREE uint32_t *uses = NEW_ARRAY(uint32_t, ir->register_count + 1);
    vector_each(instruction, &ir->instructions)
        count_uses(instruction, uses, 1);
    IrInstruction *items = ir->instructions.items;
    size_t first_kept = ir->instructions.count;
    for (size_t at = first_kept; at-- > 0;) {
        bool is_unused = items[at].result && !uses[items[at].result];
        if (is_unused && items[at].kind != IR_CALL) {
            count_uses(&items[at], uses, -1);
            continue;
        }
        items[at].result = is_unused ? 0 : items[at].result;
        items[--first_kept] = items[at];
    }
    ir->instructions.count -= first_kept;
    memmove(items, items + first_kept, ir->instructions.count * sizeof *items);
}

void ir_prune(Ir *ir)
{
    drop_unreachable(ir);
    drop_unused(ir);
}
