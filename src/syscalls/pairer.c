/* Calls without BPF: each entry and return is a perf sample, and they are paired here. */
#include "base/clock.h"
#include "base/intern.h"
#include "kernel/event_parser.h"
#include "kernel/procfs.h"
#include "syscalls/source.h"

enum { FIELDS_OFFSET = 8, MOST_FILTERED = 64 };

typedef struct Watched {
    SystemCall call;
    enum { OUTSIDE, INSIDE, JUST_FORKED } state;
    char name[THREAD_NAME_SIZE];
} Watched;

typedef struct Pairer {
    CallSource source;
    EventFilter filter;
    const Catalog *catalog;
    CallSettings settings;
    uint16_t entry_index; /* of the event for entries; that for returns is the next */
    Map threads, rows;
    CallTotals totals;
} Pairer;

static Watched *thread_of(Pairer *pairer, uint32_t tid)
{
    Watched *thread = map_get_pointer(&pairer->threads, tid);
    if (!thread)
        map_put_pointer(&pairer->threads, tid, thread = NEW(Watched));
    return thread;
}

static TallyRow *row_of(Pairer *pairer, TallyKey key)
{
    uint64_t hash = XXH3_64bits(&key, sizeof key);
    if (!map_get(&pairer->rows, hash)) {
        vector_push(&pairer->totals.rows,
                    (TallyRow){key, .sums = key.error ? nullptr : NEW(CallTally)});
        map_put(&pairer->rows, hash, pairer->totals.rows.count);
    }
    return &pairer->totals.rows.items[map_get(&pairer->rows, hash) - 1];
}

static void tally(Pairer *pairer, const Watched *thread)
{
    const SystemCall *call = &thread->call;
    TallyKey key = {call->tid, call->number, call->flags & CALL_IS_32_BIT, 0};
    CallTally *sums = row_of(pairer, key)->sums;
    if (!sums->count) {
        sums->first_ns = call->ended_ns;
        memcpy(sums->thread_name, thread->name, sizeof thread->name);
    }
    call_tally_add(sums, call);
    if ((key.error = (uint16_t)errno_of(call->result)))
        row_of(pairer, key)->count++;
}

static const CallRule *rule_of(const Pairer *pairer, const SystemCall *call)
{
    return &pairer->settings.rules[rule_index(call->number, call->flags & CALL_IS_32_BIT)];
}

/* `origin` gives the stack, and may be null. */
static void pass_on(Pairer *pairer, Watched *thread, const SampleEvent *origin)
{
    const SystemCall *call = &thread->call;
    thread->state = OUTSIDE;
    if (!rule_of(pairer, call)->is_wanted || !call_passes(&pairer->settings, call))
        return;
    if (pairer->settings.tallies && !(call->flags & CALL_IS_OPEN))
        tally(pairer, thread);
    Event event = call_event(pairer->catalog, call, pairer->entry_index + 2);
    if (origin && pairer->settings.takes_stacks) {
        event.sample.stack_source = STACK_FROM_COPY;
        event.sample.register_mask = origin->register_mask;
        event.sample.registers = origin->registers;
        event.sample.is_32_bit = origin->is_32_bit;
        event.sample.stack = origin->stack;
    }
    if (pairer->settings.shows)
        event_sink_send(pairer->filter.next, &event);
}

/* A 64-bit program can make a 32-bit call, which shows only in where its arguments were. */
static bool is_32_bit(const SampleEvent *sample, const SystemCall *call)
{
    const Arch *arch = arch_native();
    Registers registers;
    arch_registers_from_perf(arch, sample->register_mask, sample->registers, &registers);
    for (size_t i = 1; i < ARGUMENT_COUNT && !sample->is_32_bit; i++)
        if (registers_have(&registers, arch->call_arguments[i]) &&
            registers.value[arch->call_arguments[i]] != call->arguments[i])
            return true;
    return sample->is_32_bit;
}

static void take_sample(Pairer *pairer, const Event *event)
{
    Watched *thread = thread_of(pairer, event->tid);
    SystemCall *call = &thread->call;
    Cursor fields = cursor_at(event->sample.raw, FIELDS_OFFSET);
    SystemCall fresh = {event->time_ns, event->time_ns, .pid = event->pid, .tid = event->tid,
                        .number = (uint32_t)cursor_u64(&fields)};
    if (event->sample.event_index == pairer->entry_index) {
        array_each(argument, fresh.arguments)
            *argument = cursor_u64(&fields);
        *call = fresh;
        call->flags = is_32_bit(&event->sample, call) ? CALL_IS_32_BIT : 0;
        thread->state = INSIDE;
        if (rule_of(pairer, call)->fate == NEVER_RETURNS) {
            call->flags |= CALL_IS_OPEN | CALL_IS_LAST;
            pass_on(pairer, thread, nullptr);
        }
        return;
    }
    int64_t result = (int64_t)cursor_u64(&fields);
    if (thread->state == JUST_FORKED && !result) {
        thread->state = OUTSIDE;
        return;
    }
    if (thread->state != INSIDE) {
        *call = fresh;
        call->flags = CALL_LACKS_START | CALL_LACKS_ARGUMENTS |
                      (event->sample.is_32_bit ? CALL_IS_32_BIT : 0);
    }
    call->ended_ns = event->time_ns;
    call->result =
        call->flags & CALL_IS_32_BIT && errno_of((int32_t)result) ? (int32_t)result : result;
    pass_on(pairer, thread, &event->sample);
}

static void accept_event(void *context, const Event *event)
{
    Pairer *pairer = context;
    if (event->kind == EVENT_SAMPLE && event->sample.event_index >= pairer->entry_index) {
        if (event->pid != pairer->settings.own_pid)
            take_sample(pairer, event);
        return;
    }
    if (event->kind == EVENT_NAME) {
        memcpy(thread_of(pairer, event->tid)->name, event->name.text, THREAD_NAME_SIZE);
    } else if (event->kind == EVENT_FORK) {
        Watched *child = thread_of(pairer, event->tid);
        *child = *thread_of(pairer, event->parent.tid);
        child->state = JUST_FORKED;
    } else if (event->kind == EVENT_EXIT) {
        free(map_get_pointer(&pairer->threads, event->tid));
        map_remove(&pairer->threads, event->tid);
    } else if (event->kind == EVENT_LOST) {
        pairer->totals.uncounted += event->lost_count;
        map_each(entry, &pairer->threads) /* Its next return may be another call's. */
            ((Watched *)entry->pointer)->state = OUTSIDE;
    }
    event_sink_send(pairer->filter.next, event);
}

static void end_open_calls(void *context)
{
    Pairer *pairer = context;
    map_each(entry, &pairer->threads) {
        Watched *thread = entry->pointer;
        thread->call.flags |= CALL_IS_OPEN | CALL_IS_LAST;
        thread->call.ended_ns = clock_ns(CLOCK_MONOTONIC);
        if (thread->state == INSIDE)
            pass_on(pairer, thread, nullptr);
    }
}

static void take_totals(CallSource *source, CallTotals *totals)
{
    *totals = ((Pairer *)source)->totals;
    ((Pairer *)source)->totals = (CallTotals){};
}

static void destroy(CallSource *source)
{
    Pairer *pairer = (Pairer *)source;
    map_each(entry, &pairer->threads)
        free(entry->pointer);
    map_deinit(&pairer->threads);
    map_deinit(&pairer->rows);
    call_totals_deinit(&pairer->totals);
    free(pairer);
}

/* For the kernel. Null if it would be long, and then all is filtered here. */
static char *filter_for(const CallSettings *settings)
{
    bool keeps_others = settings->rules[RULES_PER_WIDTH - 1].is_wanted;
    Buffer text = {};
    size_t count = 0;
    for (uint32_t number = 0; number < RULES_PER_WIDTH; number++)
        if ((settings->rules[number].is_wanted ||
             settings->rules[RULES_PER_WIDTH + number].is_wanted) != keeps_others)
            buffer_format(&text, keeps_others ? "%sid != %u" : "%sid == %u",
                          !count++       ? ""
                          : keeps_others ? " && "
                                         : " || ",
                          number);
    if (count && count <= MOST_FILTERED)
        return buffer_string(&text);
    vector_free(&text);
    return nullptr;
}

Error *call_pairer_create(const Catalog *catalog, const CallSettings *settings,
                          RecorderOptions *recorder, CallSource **source)
{
    EventSpecList *events = &recorder->capture.events;
    size_t first = events->count;
    TRY(event_parser_parse(events, "raw_syscalls:sys_enter,raw_syscalls:sys_exit", PMU_DIRECTORY));
    for (EventSpec *spec = events->items + first; spec < events->items + events->count; spec++) {
        spec->filter = filter_for(settings);
        spec->wants_no_stack = spec == events->items + first;
        spec->wants_registers = true;
    }
    Pairer *pairer = NEW(Pairer);
    *pairer = (Pairer){{take_totals, destroy},
                       {{accept_event, pairer}, .end = end_open_calls},
                       catalog,
                       *settings,
                       .entry_index = (uint16_t)first};
    pairer->settings.own_pid = (uint32_t)getpid();
    recorder->filter = &pairer->filter;
    *source = &pairer->source;
    return nullptr;
}
