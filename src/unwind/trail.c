#include "unwind/trail.h"

enum { MOST_FOOTPRINTS = 2048 };

void trail_deinit(Trail *trail)
{
    vector_free(&trail->known);
    vector_free(&trail->fresh);
}

static bool holds(StackReader *stack, const Arch *arch, uint64_t slot, uint64_t expected)
{
    uint64_t word;
    return stack_read(stack, slot, arch->word_size, &word) && word == expected;
}

void trail_check(Trail *trail, const Arch *arch, StackReader *stack)
{
    const Footprint *known = trail->known.items;
    size_t count = MIN(trail->known.count, 1);
    for (; count < trail->known.count; count++) {
        const Footprint *frame = &known[count], *caller = frame - 1;
        if (!holds(stack, arch, frame->return_slot, frame->return_word) ||
            (caller->needs_fp && frame->fp_slot && !holds(stack, arch, frame->fp_slot, caller->fp)))
            break;
    }
    trail->known.count = count;
    trail->fresh.count = 0;
}

/* False unless the rule is plain. */
static bool find_slots(const Arch *arch, const Rule *rule, uint64_t cfa, Footprint *print)
{
    for (const Recovery *saved = rule->recoveries; saved < rule->recoveries + rule->count;
         saved++) {
        uint64_t *slot = saved->target == rule->return_address_register ? &print->return_slot
                         : saved->target == arch->fp                    ? &print->fp_slot
                                                                        : nullptr;
        if (saved->target == arch->sp || (slot && saved->kind != RECOVER_AT_CFA))
            return false;
        if (slot)
            *slot = cfa + (uint64_t)(int64_t)saved->operand;
    }
    return print->return_slot && rule->return_address_register == arch->return_address &&
           !rule->cfa_expression_size && !rule->is_signal_frame &&
           (rule->cfa_register == arch->sp || rule->cfa_register == arch->fp);
}

void trail_step(Trail *trail, const Arch *arch, const Rule *rule, Site *site,
                const Registers *frame, const Registers *caller, StackReader *stack)
{
    Footprint *print = vector_reserve(&trail->fresh, 1);
    *print = (Footprint){site, frame->value[arch->sp],
                         .fp = registers_have(frame, arch->fp) ? frame->value[arch->fp] : 0};
    bool is_plain = rule && !site->is_after_clone && trail->fresh.count < MOST_FOOTPRINTS &&
                    find_slots(arch, rule, caller->value[arch->sp], print) &&
                    stack_read(stack, print->return_slot, arch->word_size, &print->return_word);
    print->needs_fp = is_plain && rule->cfa_register == arch->fp;
    trail->fresh.count = is_plain ? trail->fresh.count + 1 : 0;
}

static void keep_fresh(Trail *trail)
{
    while (trail->fresh.count && trail->known.count < MOST_FOOTPRINTS) {
        Footprint print = trail->fresh.items[--trail->fresh.count];
        print.needs_fp |= !print.fp_slot && vector_last(&trail->known).needs_fp;
        vector_push(&trail->known, print);
    }
}

bool trail_rejoin(Trail *trail, const Arch *arch, const Site *site, const Registers *frame,
                  SiteList *sites)
{
    Footprints *known = &trail->known;
    uint64_t sp = frame->value[arch->sp];
    while (known->count && vector_last(known).sp < sp)
        known->count--;
    const Footprint *print = known->count ? &vector_last(known) : nullptr;
    if (!print || print->sp != sp || print->site != site ||
        (print->needs_fp &&
         (!registers_have(frame, arch->fp) || frame->value[arch->fp] != print->fp)))
        return false;
    Site **next = vector_reserve(sites, known->count);
    while (print > known->items)
        *next++ = (--print)->site;
    sites->count += known->count - 1;
    keep_fresh(trail);
    return true;
}

void trail_end_at(Trail *trail, Site *entry, uint64_t sp)
{
    trail->known.count = 0;
    vector_push(&trail->known, (Footprint){entry, .sp = sp});
    keep_fresh(trail);
}
