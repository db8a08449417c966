#include "unwind/step.h"

#include "unwind/expression.h"

static bool evaluate(const Rule *rule, int32_t offset, uint16_t size, const ExpressionInput *input,
                     uint64_t *result)
{
    return expression_evaluate((Bytes){rule->expressions + offset, size}, input, result);
}

static bool find_cfa(const Rule *rule, const ExpressionInput *input, uint64_t *cfa)
{
    if (rule->cfa_expression_size)
        return evaluate(rule, rule->cfa_expression, rule->cfa_expression_size, input, cfa);
    if (!registers_have(input->registers, rule->cfa_register))
        return false;
    *cfa = input->registers->value[rule->cfa_register] + (uint64_t)(int64_t)rule->cfa_offset;
    return true;
}

static bool copy_register(const Registers *frame, uint64_t number, uint64_t *value)
{
    if (!registers_have(frame, number))
        return false;
    *value = frame->value[number];
    return true;
}

static bool recover(const Arch *arch, const Rule *rule, const Recovery *recovery, bool is_exact,
                    const ExpressionInput *input, uint64_t *value)
{
    const Registers *frame = input->registers;
    uint64_t place = *input->cfa + (uint64_t)(int64_t)recovery->operand;
    switch (recovery->kind) {
    case RECOVER_AT_CFA:
        break;
    case RECOVER_FROM_CFA:
        *value = place;
        return true;
    case RECOVER_FROM_REGISTER:
        return copy_register(frame, (uint64_t)recovery->operand, value);
    case RECOVER_FROM_EXPRESSION:
        return evaluate(rule, recovery->operand, recovery->expression_size, input, value);
    case RECOVER_AT_EXPRESSION:
        if (!evaluate(rule, recovery->operand, recovery->expression_size, input, &place))
            return false;
        break;
    default:
        return false;
    }
    if (stack_read(input->stack, place, arch->word_size, value))
        return true;
    /* Compilers leave a register's rule standing after the epilogue has popped it. */
    return is_exact && place < frame->value[arch->sp] && recovery->target != arch->pc &&
           copy_register(frame, recovery->target, value);
}

StepResult step_to_caller(const Arch *arch, const Rule *rule, bool is_exact, StackReader *stack,
                          const Registers *frame, Registers *caller)
{
    uint64_t cfa;
    ExpressionInput input = {frame, stack, arch->word_size, nullptr};
    stack->missed_address = 0;
    if (!find_cfa(rule, &input, &cfa))
        return stack->missed_address ? STEP_MISSING_MEMORY : STEP_BAD_RULE;
    input.cfa = &cfa;

    uint64_t kept = arch->callee_saved;
    if (arch->has_link_register)
        kept |= register_bit(arch->return_address);
    uint64_t known = frame->known & kept;
    for (uint64_t left = known; left; left &= left - 1)
        caller->value[__builtin_ctzll(left)] = frame->value[__builtin_ctzll(left)];
    caller->value[arch->sp] = cfa;
    known |= register_bit(arch->sp);

    for (size_t i = 0; i < rule->count; i++) {
        const Recovery *recovery = &rule->recoveries[i];
        if (recover(arch, rule, recovery, is_exact, &input, &caller->value[recovery->target]))
            known |= register_bit(recovery->target);
        else
            known &= ~register_bit(recovery->target);
    }
    uint64_t needed = register_bit(rule->return_address_register) | register_bit(arch->sp);
    if ((known & needed) != needed)
        return stack->missed_address ? STEP_MISSING_MEMORY : STEP_BAD_RULE;
    caller->value[arch->pc] = caller->value[rule->return_address_register] & ~stack->signature_bits;
    caller->known = (known & ~register_bit(rule->return_address_register)) | register_bit(arch->pc);

    /* Every step must climb, or a bad rule could repeat one frame for ever. */
    uint64_t before = frame->value[arch->sp], after = caller->value[arch->sp];
    bool has_climbed = after > before || (after == before && is_exact);
    return has_climbed || rule->is_signal_frame ? STEP_DONE : STEP_BAD_RULE;
}
