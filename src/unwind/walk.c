#include "unwind/walk.h"

#include "unwind/guess.h"
#include "unwind/step.h"

enum { RED_ZONE_SIZE = 128, LARGEST_FRAME = 64 << 20, FRAMES_PER_CHECK = 256 };

/* Why the copy lacks an address that a frame with the stack pointer `sp` needed. */
static StackEnd explain_miss(const StackCopy *stack, uint64_t address, uint64_t sp, bool has_jumped)
{
    if (stack->lacked_room)
        return STACK_NOT_COPIED;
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

/* On arm64 a frame record may lie anywhere in its frame, so following one gives only a bound on
 * the caller's stack pointer. But the caller's rule says where its own record is. */
static void sharpen_sp(const Arch *arch, const Rule *rule, Registers *frame)
{
    for (size_t i = 0; i < rule->count && rule->cfa_register == arch->sp; i++) {
        const Recovery *saved = &rule->recoveries[i];
        if (saved->target == arch->fp && saved->kind == RECOVER_AT_CFA)
            frame->value[arch->sp] =
                frame->value[arch->fp] - (uint64_t)((int64_t)saved->operand + rule->cfa_offset);
    }
}

/* Nearly every frame has a return address in the copy. Rules that read none can go on for ever. */
static bool has_outrun_copy(const Walk *walk, size_t depth)
{
    if (!depth || depth % FRAMES_PER_CHECK)
        return false;
    size_t size = 0;
    for (uint32_t i = 0; i < walk->stack->count; i++)
        size += walk->stack->pieces[i].bytes.size;
    return depth > size / walk->arch->word_size;
}

/* Each step waits for memory that the step before it has named. This way the first ones do not. */
static void fetch_inner_frames(const StackCopy *stack)
{
    enum { REACH = 2048, CACHE_LINE = 64 };
    for (size_t at = 0; stack->count && at < MIN(stack->pieces->bytes.size, REACH);
         at += CACHE_LINE)
        __builtin_prefetch(stack->pieces->bytes.data + at);
}

StackEnd walk_stack(Walk *walk, const Registers *registers, SiteList *sites)
{
    const Arch *arch = walk->arch;
    StackReader stack = {.copy = walk->stack};
    if (arch->signs_pointers)
        stack.signature_bits = ~(UINT64_MAX >> __builtin_clzll(walk->highest_code_address | 1));
    fetch_inner_frames(walk->stack);
    if (walk->trail)
        trail_check(walk->trail, arch, &stack);
    Registers pair[2];
    const Registers *frame = registers;
    bool is_exact = true, has_jumped = false, is_sp_vague = false;
    for (size_t depth = 0; depth < MOST_FRAMES; depth++) {
        /* A return address can be the first byte of the next function; the call is before it. */
        Site *site = walk->locate(walk->context, frame->value[arch->pc] - !is_exact);
        if (!site)
            return STACK_UNMAPPED;
        if (has_outrun_copy(walk, depth))
            return STACK_BAD_RULE;
        vector_push(sites, site);
        if (walk->frames)
            vector_push(walk->frames, *frame);
        const Rule *rule = site->rule;
        bool is_on_trail = walk->trail && !is_exact && !is_sp_vague;
        if (is_on_trail && trail_rejoin(walk->trail, arch, site, frame, sites))
            return STACK_WHOLE;
        if (walk->trail && rule && rule->is_entry)
            trail_end_at(walk->trail, site, frame->value[arch->sp]);
        if ((rule && rule->is_entry) ||
            (site->is_after_clone && registers_have(frame, 0) && !frame->value[0]))
            return STACK_WHOLE;
        if (rule && rule->switches_stacks)
            return STACK_ELSEWHERE;
        if (rule && is_sp_vague)
            sharpen_sp(arch, rule, &pair[(depth + 1) % 2]);

        Registers *caller = &pair[depth % 2];
        StepResult result = rule ? step_to_caller(arch, rule, is_exact, &stack, frame, caller)
                                 : guess_caller(walk, site, is_exact, &stack, frame, caller);
        if ((rule && is_exact && guess_frameless_path(walk, site, result, &stack, frame, caller)) ||
            (result == STEP_BAD_RULE &&
             guess_frame_record(walk, site, is_exact, &stack, frame, caller))) {
            walk->has_guessed = true;
            is_on_trail = false;
            result = STEP_DONE;
        }
        uint64_t sp = frame->value[arch->sp];
        if (result == STEP_MISSING_MEMORY)
            return explain_miss(walk->stack, stack.missed_address, sp, has_jumped);
        if (result == STEP_BAD_RULE)
            return !registers_have(registers, arch->fp) && !registers_have(frame, arch->fp)
                       ? STACK_LACKS_REGISTER
                   : rule ? STACK_BAD_RULE
                          : STACK_NO_RULE;
        walk->has_guessed |= !rule;
        if (walk->trail)
            trail_step(walk->trail, arch, is_on_trail ? rule : nullptr, site, frame, caller,
                       &stack);
        is_exact = rule && rule->is_signal_frame;
        has_jumped = is_exact && caller->value[arch->sp] - sp > UINT16_MAX;
        is_sp_vague = !rule && arch->has_link_register && caller->value[arch->sp] != sp;
        frame = caller;
    }
    return STACK_TOO_DEEP;
}
