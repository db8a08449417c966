#include "capture/script_poller.h"

#include "base/clock.h"
#include "base/thread.h"

#include <sys/prctl.h>

enum {
    USUAL_PERIOD_NS = 1000000,
    SHORTEST_PERIOD_NS = 200000,
    LONGEST_PERIOD_NS = 20000000,
    LAG_NS = 30000, /* for a sample to be written */
    IDLE_TICKS = 200,
};

typedef struct Sighting {
    uint32_t pid, tid;
    uint64_t time_ns, sp;
} Sighting;

struct ScriptPoller {
    SideSource source; /* only to read and post through */
    Probes *probes;
    pthread_t thread;
    uint64_t period_ns;
    uint64_t *positions; /* by ring */
    VECTOR(Sighting) sightings;
    Buffer scratch;
};

static bool lacks_script_frames(const PlannedEvent *event)
{
    return event->spec.attr.sample_stack_user != 0;
}

static void sight(void *context, Bytes record)
{
    ScriptPoller *poller = context;
    const Probes *probes = poller->probes;
    Event event;
    StackPiece piece;
    if (!perf_record_decode(&probes->layout, record, &event, &piece) ||
        event.kind != EVENT_SAMPLE ||
        !lacks_script_frames(&probes->plan->events.items[event.sample.event_index]))
        return;
    const Arch *arch = probes->layout.arch;
    Registers registers;
    arch_registers_from_perf(arch, event.sample.register_mask, event.sample.registers, &registers);
    if (!registers_have(&registers, arch->sp))
        return;
    Sighting latest = {event.pid, event.tid, event.time_ns, registers.value[arch->sp]};
    vector_each(earlier, &poller->sightings) {
        if (earlier->tid == latest.tid) {
            *earlier = earlier->time_ns > latest.time_ns ? *earlier : latest;
            return;
        }
    }
    vector_push(&poller->sightings, latest);
}

/* Gives the time of the latest sample that it read frames for, or 0. */
static uint64_t read_sampled_threads(ScriptPoller *poller)
{
    Probes *probes = poller->probes;
    poller->sightings.count = 0;
    pthread_mutex_lock(&probes->layout_lock);
    for (size_t i = 0; i < probes->rings->count; i++)
        ring_peek(&probes->rings->items[i].samples, &poller->positions[i], &poller->scratch, sight,
                  poller);
    pthread_mutex_unlock(&probes->layout_lock);
    uint64_t latest_ns = 0;
    vector_each(seen, &poller->sightings) {
        StackPiece piece = interpreters_read(probes->plan->interpreters, &poller->source.outside,
                                             seen->pid, seen->tid, seen->sp);
        if (piece.bytes.size) {
            side_source_post(&poller->source,
                             &(Event){EVENT_SCRIPT_FRAMES, seen->pid, seen->tid,
                                      .time_ns = seen->time_ns - 1,
                                      .sample.stack = {.pieces = &piece, .count = 1}});
            latest_ns = MAX(latest_ns, seen->time_ns);
        }
        free((void *)piece.bytes.data);
    }
    return latest_ns;
}

static void *poll_samples(void *context)
{
    ScriptPoller *poller = context;
    thread_ask_for_prompt_wakeups();
    prctl(PR_SET_TIMERSLACK, 1);
    for (uint64_t idle_ticks = 0; interpreters_await(poller->probes->plan->interpreters);) {
        uint64_t started_ns = clock_ns(CLOCK_MONOTONIC), latest_ns = read_sampled_threads(poller);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), period_ns = poller->period_ns;
        idle_ticks = latest_ns ? 0 : idle_ticks + 1;
        uint64_t due_ns = latest_ns ? MIN(latest_ns, now_ns) + period_ns + LAG_NS
                                    : now_ns + MIN(period_ns * (1 + idle_ticks / IDLE_TICKS) / 2,
                                                   LONGEST_PERIOD_NS);
        /* However slow the reads are, it rests for a part of the time. */
        struct timespec due =
            timespec_of(MAX(due_ns, now_ns + MIN((now_ns - started_ns) / 2, LONGEST_PERIOD_NS)));
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, nullptr);
    }
    return nullptr;
}

static uint64_t period_of(const struct perf_event_attr *attr)
{
    uint64_t period_ns = attr->freq             ? NS_PER_SECOND / attr->sample_freq
                         : event_is_clock(attr) ? attr->sample_period
                                                : USUAL_PERIOD_NS;
    return period_ns > LONGEST_PERIOD_NS ? USUAL_PERIOD_NS : MAX(period_ns, SHORTEST_PERIOD_NS);
}

Error *script_poller_create(Probes *probes, ScriptPoller **result)
{
    *result = nullptr;
    vector_each(event, &probes->plan->events) {
        if (!probes->plan->interpreters || !lacks_script_frames(event))
            continue;
        ScriptPoller *poller = *result = NEW(ScriptPoller);
        *poller = (ScriptPoller){{.lock = PTHREAD_MUTEX_INITIALIZER},
                                 probes,
                                 .period_ns = period_of(&event->spec.attr),
                                 .positions = NEW_ARRAY(uint64_t, probes->rings->count)};
        return thread_start(&poller->thread, "sear-scripts", poll_samples, poller);
    }
    return nullptr;
}

void script_poller_destroy(ScriptPoller *poller)
{
    if (!poller)
        return;
    interpreters_end_waiting(poller->probes->plan->interpreters);
    thread_join(&poller->thread);
    side_source_deinit(&poller->source);
    vector_free(&poller->sightings);
    vector_free(&poller->scratch);
    free(poller->positions);
    free(poller);
}

void script_poller_collect(ScriptPoller *poller, EventSink sink)
{
    if (poller)
        side_source_send_posted(&poller->source, sink);
}
