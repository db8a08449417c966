#include "resolve/script_history.h"

#include "base/clock.h"

enum {
    MOST_CHECKS = 4000, /* for one sample */
    NEARBY_MS = 20,
    INSTRUCTION_SIZE = 2,
    LONGEST_INSTRUCTION = 24, /* with its caches */
};

void script_history_deinit(ScriptHistory *history)
{
    interned_free(&history->calls);
    vector_free(&history->news);
    map_deinit(&history->by_address);
    map_deinit(&history->latest);
    map_deinit(&history->latest_new);
}

/* While the walk went outwards, the frames that it began with may have returned. */
static size_t first_live_frame(const ReadFrames *frames)
{
    size_t first = 0;
    for (size_t i = 1; i < frames->count; i++)
        if (frames->items[i].is_running && !frames->items[i - 1].ends_run)
            first = i;
    return first;
}

void script_history_add(ScriptHistory *history, const Event *event, const Reading *reading)
{
    if (reading->end != SCRIPT_WHOLE)
        return;
    if (!history->calls.count) {
        vector_push(&history->calls, (CallKey){});
        vector_push(&history->news, (CallNews){});
    }
    uint32_t call = 0, offset = 0;
    size_t known = history->calls.count, first = first_live_frame(&reading->frames);
    for (size_t i = reading->frames.count; i-- > first;) {
        const ReadFrame *frame = &reading->frames.items[i];
        call = intern(&history->calls, (CallKey){frame->address, frame->anchor, frame->code, call,
                                                 offset & INT32_MAX, frame->ends_run});
        if (call == history->news.count) {
            vector_push(&history->news, (CallNews){.previous_at_address = (uint32_t)map_get(
                                                       &history->by_address, frame->address)});
            map_put(&history->by_address, frame->address, call);
        }
        history->news.items[call].read_ns = event->time_ns;
        history->news.items[call].offset = offset = frame->offset;
    }
    if (call && reading->thread.holds_lock) {
        map_put(&history->latest, event->tid, call);
        if (call >= known)
            map_put(&history->latest_new, event->tid, call);
    }
}

typedef struct Search {
    const ScriptHistory *history;
    const NativeStack *stack;
    unsigned checks;
} Search;

static Holding pointing_into(const Loop *loop, const LoadedCode *code, uint64_t *pointer)
{
    return loop_pointing(loop, code->bytecode + 1, code->bytecode + code->bytecode_size + 1,
                         pointer);
}

static Holding pointing_near(const Loop *loop, uint64_t place)
{
    return loop_pointing(loop, place, place + LONGEST_INSTRUCTION, &place);
}

/* 0 if the loop is not running that call. Registers count for more than memory. */
static unsigned evidence(Search *search, const Loop *loop, const CallKey *call)
{
    search->checks++;
    Holding code = pointing_into(loop, call->code, &(uint64_t){});
    Holding frame = code ? loop_holding(loop, call->address) : HELD_NOWHERE;
    return frame ? frame + code : 0;
}

/* Checks a call and its callers against the loops from `first` outwards. 0 if they disagree. */
static unsigned agreement(Search *search, size_t first, uint32_t id)
{
    const NativeStack *stack = search->stack;
    const CallKey *calls = search->history->calls.items;
    unsigned innermost = 0, same_places = 0;
    uint64_t offset = 0;
    for (const Loop *loop = stack->loops.items + first; id; loop++) {
        if (loop == stack->loops.items + stack->loops.count || loop->start == loop->end)
            return stack->is_whole ? 0 : innermost << 16 | same_places;
        unsigned found = evidence(search, loop, &calls[id]);
        if (!found)
            return 0;
        same_places += innermost && pointing_near(loop, calls[id].code->bytecode + offset);
        innermost = innermost ? innermost : found;
        while (!calls[id].ends_run)
            id = calls[id].caller;
        if (calls[id].anchor && calls[id].anchor - loop->start >= loop->end - loop->start)
            return 0;
        offset = calls[id].caller_offset;
        id = calls[id].caller;
    }
    return innermost << 16 | same_places;
}

/* 0 if there is none, or if the loop points as firmly into two functions. */
static uint32_t best_confirmed(Search *search, size_t first)
{
    const Loop *loop = &search->stack->loops.items[first];
    const CallKey *calls = search->history->calls.items;
    const CallNews *news = search->history->news.items;
    uint32_t best = 0;
    unsigned best_score = 0;
    bool has_rival = false;
    for (uint32_t i = 0; i < loop->word_count; i++) {
        for (uint32_t id = (uint32_t)map_get(&search->history->by_address, loop->words[i]);
             id && search->checks < MOST_CHECKS; id = news[id].previous_at_address) {
            unsigned score = agreement(search, first, id);
            if (!score || score < best_score)
                continue;
            has_rival = score == best_score &&
                        (has_rival || calls[id].code->bytecode != calls[best].code->bytecode);
            if (score > best_score || news[id].read_ns >= news[best].read_ns)
                best = id;
            best_score = score;
        }
    }
    return has_rival ? 0 : best;
}

static void list_frames(const ScriptHistory *history, uint32_t id, ReadFrames *frames)
{
    frames->count = 0;
    for (uint32_t offset = history->news.items[id].offset; id;) {
        const CallKey *call = &history->calls.items[id];
        vector_push(frames, (ReadFrame){call->address, call->code, call->anchor, offset,
                                        .ends_run = call->ends_run});
        offset = call->caller_offset;
        id = call->caller;
    }
}

/* A loop that is in a call points just past the instruction that made it, so the line is known
 * even if the read was of another. */
static void correct_offset(const Loop *loop, ReadFrame *frame)
{
    uint64_t start = frame->code->bytecode, pointer = 0;
    Holding best = pointing_into(loop, frame->code, &pointer);
    if (loop->native && pointing_near(loop, start + frame->offset + 1) != best &&
        pointer >= start + INSTRUCTION_SIZE)
        frame->offset = (uint32_t)(pointer - start - INSTRUCTION_SIZE);
}

/* Runs go to the loops from `first` outwards, except that the first loop takes `extra` more. */
static void place(const NativeStack *stack, size_t first, size_t extra, bool is_confirmed,
                  ReadFrames *frames)
{
    size_t loop = first;
    bool starts_run = true;
    vector_each(frame, frames) {
        frame->native = loop < stack->loops.count ? stack->loops.items[loop].native : stack->depth;
        if (starts_run && loop < stack->loops.count && (is_confirmed || loop > first))
            correct_offset(&stack->loops.items[loop], frame);
        starts_run = frame->ends_run;
        if (starts_run && extra)
            extra--;
        else if (starts_run)
            loop++;
    }
}

/* The number of innermost loops with nothing but the interpreter's machinery in or between them. */
static size_t count_bare_loops(const NativeStack *stack)
{
    size_t count = 0;
    for (uint32_t native = 0; native < stack->depth && native_stack_is_machinery(stack, native);
         native++)
        count += native_stack_is_loop(stack, native);
    return MIN(count, stack->loops.count);
}

/* Only the bare loops are given frames on trust. The rest must be confirmed as ever. */
static bool take_nearby(Search *search, const Event *event, const Map *by_thread,
                        ReadFrames *frames)
{
    const NativeStack *stack = search->stack;
    const ScriptHistory *history = search->history;
    uint32_t id = (uint32_t)map_get(by_thread, event->tid);
    size_t bare = count_bare_loops(stack), outer = stack->loops.count - bare, runs = 0;
    if (!id || !bare || history->news.items[id].read_ns + NEARBY_MS * NS_PER_MS < event->time_ns ||
        (outer && !stack->is_whole))
        return false;
    list_frames(history, id, frames);
    vector_each(frame, frames)
        runs += frame->ends_run;
    if (runs <= outer)
        return false;
    for (size_t left = runs - outer; left; id = history->calls.items[id].caller)
        left -= history->calls.items[id].ends_run;
    if (outer && !agreement(search, bare, id))
        return false;
    place(stack, bare - 1, runs - outer - 1, false, frames);
    return true;
}

static bool take_confirmed(Search *search, size_t first, ReadFrames *frames)
{
    uint32_t id = best_confirmed(search, first);
    if (id) {
        list_frames(search->history, id, frames);
        place(search->stack, first, 0, true, frames);
    }
    return id != 0;
}

/* A sample that no read confirms is in code that is seldom seen. So is a read that was the first of
 * its kind, and just as often: to let one stand for the other leaves every share as it is. */
Recall script_history_recall(const ScriptHistory *history, const Event *event,
                             const NativeStack *stack, bool may_use_nearby, ReadFrames *frames)
{
    Search search = {history, stack, 0};
    if (take_confirmed(&search, 0, frames))
        return RECALL_CONFIRMED;
    if (may_use_nearby && take_nearby(&search, event, &history->latest_new, frames))
        return RECALL_NEARBY;
    search.checks = 0;
    for (size_t first = 1; first < stack->loops.count; first++)
        if (take_confirmed(&search, first, frames))
            return RECALL_CALLERS;
    return may_use_nearby && take_nearby(&search, event, &history->latest, frames) ? RECALL_NEARBY
                                                                                   : RECALL_NOTHING;
}
