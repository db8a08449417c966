#include "resolve/script_places.h"

bool native_stack_is_loop(const NativeStack *stack, uint32_t native)
{
    const Site *site = stack->sites[native];
    const Engine *engine = stack->engine;
    return site->binary == engine->binary && site->function_start &&
           (site->function_start == engine->loop_starts[0] ||
            site->function_start == engine->loop_starts[1]);
}

bool native_stack_is_machinery(const NativeStack *stack, uint32_t native)
{
    const Site *site = stack->sites[native];
    /* Python's -X perf calls the loop through a trampoline that is named after the function. */
    if (site->binary->kind == BINARY_ANONYMOUS)
        return native && native_stack_is_loop(stack, native - 1);
    if (stack->engine->is_embedded)
        return native_stack_is_loop(stack, native);
    return site->binary == stack->engine->binary && !(site->rule && site->rule->is_entry);
}

static void fill_loop(const NativeStack *stack, Loop *loop, uint32_t native)
{
    const Arch *arch = arch_native();
    const Registers *registers = &stack->registers[native];
    loop->native = native;
    loop->start = registers->value[arch->sp];
    loop->end = native + 1 < stack->depth ? registers[1].value[arch->sp] : loop->start;
    loop->live = ALL_SLOTS;
    loop->word_count = 0;
    for (uint64_t left = registers->known; left; left &= left - 1)
        loop->words[loop->word_count++] = registers->value[__builtin_ctzll(left)];
    loop->register_count = loop->word_count;
    StackReader reader = {.copy = stack->copy};
    for (uint64_t at = loop->start;
         at < loop->end && loop->word_count < loop->register_count + SLOT_SET_SIZE &&
         stack_read(&reader, at, 8, &loop->words[loop->word_count]);
         at += 8)
        loop->word_count++;
}

void native_stack_find_loops(NativeStack *stack)
{
    stack->loops.count = 0;
    for (uint32_t native = 0; native < stack->depth && stack->loops.count < MOST_SCRIPT_STEPS;
         native++) {
        if (native_stack_is_loop(stack, native)) {
            fill_loop(stack, vector_reserve(&stack->loops, 1), native);
            stack->loops.count++;
        }
    }
}

void native_stack_find_live_words(NativeStack *stack, LiveSlots *slots)
{
    vector_each(loop, &stack->loops) {
        const Site *callee = loop->native ? stack->sites[loop->native - 1] : nullptr;
        if (callee && !(callee->rule && callee->rule->is_signal_frame))
            loop->live = live_slots_after(slots, stack->sites[loop->native],
                                          &stack->registers[loop->native]);
    }
}

static Holding find_word(const Loop *loop, SlotSet among, uint64_t first, uint64_t last,
                         uint64_t *word)
{
    for (uint32_t i = 0; i < loop->word_count; i++) {
        bool is_register = i < loop->register_count;
        if (loop->words[i] - first <= last - first &&
            (is_register || among >> (i - loop->register_count) & 1)) {
            *word = loop->words[i];
            return is_register ? HELD_IN_REGISTER : HELD_IN_MEMORY;
        }
    }
    return HELD_NOWHERE;
}

Holding loop_holding(const Loop *loop, uint64_t value)
{
    return find_word(loop, ALL_SLOTS, value, value, &value);
}

Holding loop_pointing(const Loop *loop, uint64_t first, uint64_t last, uint64_t *pointer)
{
    return find_word(loop, loop->live, first, last, pointer);
}

/* The native frame, from `first` on, that runs the run which `last` ends; or the depth. */
static uint32_t find_runner(const NativeStack *stack, const ReadFrame *last, uint32_t first,
                            size_t *next_loop)
{
    if (last->anchor) {
        uint8_t sp = arch_native()->sp;
        for (uint32_t native = first; native + 1 < stack->depth; native++)
            if (last->anchor >= stack->registers[native].value[sp] &&
                last->anchor < stack->registers[native + 1].value[sp])
                return stack->sites[native]->binary == stack->engine->binary ? native
                                                                             : stack->depth;
        return stack->depth;
    }
    /* A loop that is just starting or ending has no frame. Any other has its address at hand. */
    for (size_t i = *next_loop; i < stack->loops.count; i++) {
        if (loop_holding(&stack->loops.items[i], last->address)) {
            *next_loop = i + 1;
            return stack->loops.items[i].native;
        }
    }
    return stack->depth;
}

bool script_place_exactly(const NativeStack *stack, Reading *reading)
{
    ReadFrames *frames = &reading->frames;
    uint32_t first_free = 0;
    size_t next_loop = 0, placed = 0;
    for (size_t last = 0; last < frames->count; last++) {
        bool is_cut = !frames->items[last].ends_run;
        if (is_cut && last + 1 < frames->count)
            continue;
        uint32_t native = stack->depth;
        if (!is_cut && first_free <= stack->depth)
            native = find_runner(stack, &frames->items[last], first_free, &next_loop);
        for (size_t i = stack->loops.count; is_cut && i-- > 0;)
            native =
                stack->loops.items[i].native >= first_free ? stack->loops.items[i].native : native;
        /* Where the native stack is cut short, the script's frames still go on. */
        if (native == stack->depth && (stack->is_whole || (!placed && !reading->thread.is_certain)))
            return false;
        for (; placed <= last; placed++)
            frames->items[placed].native = native;
        first_free = native + 1;
    }
    return true;
}
