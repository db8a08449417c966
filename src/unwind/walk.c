#include "unwind/walk.h"

#include "unwind/guess.h"
#include "unwind/step.h"

enum { RED_ZONE_SIZE = 128, LARGEST_FRAME = 64 << 20 };

/* Why the copy lacks an address that a frame with the stack pointer `sp` needed. */
static StackEnd explain_miss(const StackCopy *stack, uint64_t address, uint64_t sp, bool has_jumped)
{
    if (!stack->count)
        return stack->is_cut_at_limit ? STACK_NOT_COPIED : STACK_UNTOUCHED_PAGE;
    if (has_jumped)
        return STACK_ELSEWHERE;
    if (address < sp)
        return sp - address <= RED_ZONE_SIZE ? STACK_RED_ZONE : STACK_ELSEWHERE;
    if (address - sp > LARGEST_FRAME)
        return STACK_ELSEWHERE;
    return stack->is_cut_at_limit ? STACK_PAST_COPY : STACK_UNTOUCHED_PAGE;
}

StackEnd walk_stack(Walk *walk, const Registers *registers, SiteList *sites)
{
    const Arch *arch = walk->arch;
    StackReader stack = {.copy = walk->stack};
    Registers pair[2];
    const Registers *frame = registers;
    bool is_exact = true, has_jumped = false;
    for (size_t depth = 0; depth < MOST_FRAMES; depth++) {
        /* A return address can be the first byte of the next function; the call is before it. */
        Site *site = walk->locate(walk->context, frame->value[arch->pc] - !is_exact);
        if (!site)
            return STACK_UNMAPPED;
        vector_push(sites, site);
        const Rule *rule = site->rule;
        if (rule && rule->is_entry)
            return STACK_WHOLE;

        Registers *caller = &pair[depth % 2];
        StepResult result = rule ? step_to_caller(arch, rule, is_exact, &stack, frame, caller)
                                 : guess_caller(walk, site, is_exact, &stack, frame, caller);
        uint64_t sp = frame->value[arch->sp];
        if (result == STEP_MISSING_MEMORY)
            return explain_miss(walk->stack, stack.missed_address, sp, has_jumped);
        if (result == STEP_BAD_RULE)
            return rule ? STACK_BAD_RULE : STACK_NO_RULE;
        walk->has_guessed |= !rule;
        is_exact = rule && rule->is_signal_frame;
        has_jumped = is_exact && caller->value[arch->sp] - sp > UINT16_MAX;
        frame = caller;
    }
    return STACK_TOO_DEEP;
}
