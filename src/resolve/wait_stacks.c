#include "resolve/wait_stacks.h"

#include "profile/names.h"
#include "profile/waits.h"

static IdList *take_waker(WaitStacks *stacks, uint32_t tid)
{
    IdList *frames = map_get_pointer(&stacks->wakers, tid);
    map_remove(&stacks->wakers, tid);
    return frames;
}

static void destroy_frames(IdList *frames)
{
    if (frames)
        vector_free(frames);
    free(frames);
}

void wait_stacks_deinit(WaitStacks *stacks)
{
    map_each(entry, &stacks->wakers)
        destroy_frames(entry->pointer);
    map_deinit(&stacks->wakers);
}

/* Null for a frame in user space. */
static const char *kernel_name(const Profile *profile, FrameId frame)
{
    const Function *function = profile_function_at(profile, profile->frames.items[frame].location);
    return profile->modules.items[function->module].kind == BINARY_KERNEL
               ? profile_string(profile, function->symbol)
               : nullptr;
}

/* Whatever an interrupt happened to land on has nothing to do with the wake-up. */
static bool enters_interrupt(const char *name)
{
    static const char *const starts[] = {
        "asm_sysvec_",   "asm_common_interrupt", "el1_interrupt",
        "el0_interrupt", "el1h_64_irq",          "el0t_64_irq",
        "asm_fred_",     "fred_extint",          "asm_exc_xen_hypervisor_callback"};
    array_each(start, starts)
        if (string_starts_with(name, *start))
            return true;
    return false;
}

void wait_stacks_add_waker(WaitStacks *stacks, Profile *profile, const Trace *trace, StackId stack)
{
    IdList *frames = NEW(IdList);
    vector_push(frames, wait_frame(profile, WAKER_MARK));
    const char *waker = nullptr;
    for (; stack && !waker; stack = profile->stacks.items[stack].caller) {
        FrameId frame = profile->stacks.items[stack].frame;
        const char *name = kernel_name(profile, frame);
        if (name && string_equals(name, "try_to_wake_up"))
            frames->count = 1; /* What came before was sear's own probe. */
        vector_push(frames, frame);
        waker = !name                             ? nullptr
                : enters_interrupt(name)          ? INTERRUPT_MARK
                : string_equals(name, "[kernel]") ? "[not known without kernel names]"
                                                  : nullptr;
    }
    if (!waker && stack_end_is_incomplete(trace->sample.end))
        vector_push(frames, wait_frame(profile, INCOMPLETE_MARK));
    vector_push(frames, wait_frame(profile, waker ? waker : trace->wait->other_name));
    destroy_frames(take_waker(stacks, trace->wait->woken_tid));
    map_put_pointer(&stacks->wakers, trace->wait->woken_tid, frames);
}

/* Two digits are enough to filter by, and keep the table of labels small. */
static uint64_t roughly(uint64_t ns)
{
    uint64_t scale = 1;
    for (; ns >= 100; ns /= 10)
        scale *= 10;
    return ns * scale;
}

static LabelId labels_of(Profile *profile, const Wait *wait, uint64_t weight_ns)
{
    static const char *const clippings[] = {nullptr, "start", "end", "both"};
    LabelId last = 0;
    if (wait->class == WAIT_FOR_CPU && *wait->other_name) {
        AUTO_FREE char *holder = string_format("%s (%u)", wait->other_name, wait->other_pid);
        last = profile_text_label(profile, LABEL_CPU_HOLDER, holder, last);
    }
    if (wait->clipped)
        last = profile_text_label(profile, LABEL_CLIPPED, clippings[wait->clipped & 3], last);
    if (wait->length_ns != weight_ns)
        last = intern(&profile->labels,
                      (Label){roughly(wait->length_ns), profile_intern(profile, LABEL_LENGTH), 0,
                              VALUE_UNSIGNED, last});
    return last;
}

void wait_stacks_finish(WaitStacks *stacks, Profile *profile, const Trace *trace, Sample *sample)
{
    const Wait *wait = trace->wait;
    sample->time_ns = wait->ended_ns;
    sample->labels = labels_of(profile, wait, sample->period);
    sample->stack =
        intern(&profile->stacks,
               (Stack){sample->stack, wait_frame(profile, wait_class_names[wait->class])});
    IdList *waker = take_waker(stacks, trace->tid);
    if (waker && wait->has_waker)
        vector_each(frame, waker)
            sample->stack = intern(&profile->stacks, (Stack){sample->stack, *frame});
    destroy_frames(waker);
}
