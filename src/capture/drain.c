#include "capture/drain.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

enum {
    FIRST_IDLE_MS = 8, /* so that a short command's libraries are being named while it runs */
    LONGEST_IDLE_MS = 250,
    TASK_PAUSE_MS = 3, /* a starting process maps its libraries in a burst: wake once for it */
    LONGEST_TASK_RECORD = PATH_MAX + 256,
    BASE_BACKLOG = 48 << 20,
    BACKLOG_PER_CPU = 8 << 20,
    LARGEST_KEPT_HAUL = 4 << 20,
    MOST_KEPT_HAULS = 4,
};

typedef struct Round {
    Drain *drain;
    Haul *haul;
    Buffer scratch;
    size_t backlog_size, backlog_limit;
    uint64_t latest_ns, sample_count, dropped, bpf_dropped;
    bool is_task_ring;
} Round;

static bool admit_sample(Round *round, Event *event)
{
    SampleEvent *sample = &event->sample;
    size_t backlog = round->backlog_size + round->haul->size;
    if (backlog > 2 * round->backlog_limit) {
        round->dropped++;
        return false;
    }
    if (backlog > round->backlog_limit)
        sample->stack = (StackCopy){.lacked_room = true};
    for (uint32_t i = 0; i < sample->stack.count; i++)
        round->haul->size += sample->stack.pieces[i].bytes.size;
    round->haul->size +=
        sample->callchain.size + sample->registers.size + sample->raw.size + sample->branches.size;
    return true;
}

static void take_event(void *context, const Event *original)
{
    Round *round = context;
    Event event = *original;
    round->latest_ns = MAX(round->latest_ns, event.time_ns);
    if (event.kind == EVENT_SAMPLE && !admit_sample(round, &event))
        return;
    round->haul->size += sizeof event;
    batch_add(&round->haul->batch, &event);
}

static void take_record(void *context, Bytes record)
{
    Round *round = context;
    Event event;
    StackPiece piece;
    const Probes *probes = round->drain->probes;
    if (!perf_record_decode(&probes->layout, record, &event, &piece))
        return;
    if (event.kind == EVENT_LOST && round->is_task_ring) {
        round->haul->may_lack_tasks = true;
        return;
    }
    if (event.kind == EVENT_LOST)
        round->drain->ring_losses += event.lost_count;
    if (event.kind == EVENT_SAMPLE) {
        const PlannedEvent *planned = &probes->plan->events.items[event.sample.event_index];
        if (planned->has_bpf_stacks || planned->bpf_paths)
            copier_join(probes->plan->copier, probes->layout.arch, &event);
        round->sample_count++;
    }
    take_event(round, &event);
}

/* Gives a time before which no wait is still to come. */
static uint64_t read_rings(Round *round)
{
    Probes *probes = round->drain->probes;
    Copier *copier = probes->plan->copier;
    pthread_mutex_lock(&probes->layout_lock);
    vector_each(rings, round->drain->rings) {
        round->is_task_ring = true;
        if (ring_drain(&rings->tasks, &round->scratch, take_record, round) < LONGEST_TASK_RECORD)
            round->haul->may_lack_tasks = true;
        round->is_task_ring = false;
        if (copier)
            copier_begin_cpu(copier, rings->cpu);
        ring_drain(&rings->samples, &round->scratch, take_record, round);
        if (copier)
            copier_end_cpu(copier);
    }
    pthread_mutex_unlock(&probes->layout_lock);
    script_poller_collect(round->drain->scripts, (EventSink){take_event, round});
    SideSource *side = probes->plan->side;
    return side ? side->collect(side, (EventSink){take_event, round}) : UINT64_MAX;
}

static void count_bpf_drops(Round *round, const Copier *copier)
{
    uint64_t total = stack_rings_dropped(copier_rings(copier));
    round->dropped += total - round->bpf_dropped;
    round->bpf_dropped = total;
}

static void run_round(Round *round, bool is_last)
{
    Drain *drain = round->drain;
    Haul *haul = channel_try_receive(&drain->empty);
    round->haul = haul ? haul : NEW(Haul);
    round->backlog_size = atomic_load(&drain->backlog_size);
    /* Whatever led up to an event of the first pass is in some ring before the second begins. */
    uint64_t waits_until_ns = read_rings(round);
    round->haul->batch.complete_until_ns =
        is_last ? UINT64_MAX : MIN(round->latest_ns, waits_until_ns);
    read_rings(round);
    if (drain->probes->plan->copier)
        count_bpf_drops(round, drain->probes->plan->copier);
    if (round->dropped)
        batch_add(&round->haul->batch, &(Event){EVENT_LOST, .lost_count = round->dropped});
    round->dropped = 0;
    atomic_fetch_add(&drain->backlog_size, round->haul->size);
    channel_send(&drain->full, round->haul);
}

/* The descriptors to wait on: the stop signal, BPF's two doorbells, then each CPU's two rings. */
typedef struct Watch {
    struct pollfd *descriptors;
    bool skips_samples, skips_tasks;
    int idle_ms;
} Watch;

/* Waking costs as much as several samples. Each ring would wake this thread at its own moments,
 * so while samples are flowing at a known rate, one timer serves them all. */
static bool await_work(const Drain *drain, Watch *watch)
{
    size_t count = 0;
    watch->descriptors[count++] = (struct pollfd){drain->stop_signal, POLLIN, 0};
    Copier *copier = drain->probes->plan->copier;
    watch->descriptors[count++] =
        (struct pollfd){copier ? stack_rings_doorbell(copier_rings(copier)) : -1, POLLIN, 0};
    const SideSource *side = drain->probes->plan->side;
    watch->descriptors[count++] = (struct pollfd){side ? side->doorbell : -1, POLLIN, 0};
    vector_each(rings, drain->rings) {
        watch->descriptors[count++] =
            (struct pollfd){watch->skips_samples ? -1 : rings->samples.descriptor, POLLIN, 0};
        watch->descriptors[count++] =
            (struct pollfd){watch->skips_tasks ? -1 : rings->tasks.descriptor, POLLIN, 0};
    }
    int timeout_ms =
        watch->skips_samples ? MIN(watch->idle_ms, drain->half_full_ms) : watch->idle_ms;
    poll(watch->descriptors, count,
         watch->skips_tasks ? MIN(timeout_ms, TASK_PAUSE_MS) : timeout_ms);
    watch->idle_ms = watch->skips_tasks ? watch->idle_ms : MIN(2 * watch->idle_ms, LONGEST_IDLE_MS);
    watch->skips_tasks = false;
    for (size_t i = 4; i < count; i += 2)
        watch->skips_tasks |= watch->descriptors[i].revents != 0;
    if (watch->descriptors[1].revents)
        stack_rings_answer_doorbell(copier_rings(copier));
    return !watch->descriptors[0].revents;
}

static void *run(void *context)
{
    Drain *drain = context;
    thread_ask_for_priority();
    thread_ask_for_prompt_wakeups();
    size_t cpu_count = drain->rings->count;
    Watch watch = {NEW_ARRAY(struct pollfd, 3 + 2 * cpu_count), .idle_ms = FIRST_IDLE_MS};
    Round round = {drain, .backlog_limit = BASE_BACKLOG + cpu_count * BACKLOG_PER_CPU};
    for (bool goes_on = true; goes_on;) {
        goes_on = await_work(drain, &watch);
        round.sample_count = 0;
        run_round(&round, !goes_on);
        watch.skips_samples = drain->half_full_ms && round.sample_count;
    }
    free(watch.descriptors);
    vector_free(&round.scratch);
    channel_close(&drain->full);
    return nullptr;
}

Error *drain_start(Drain *drain, Rings *rings, Probes *probes)
{
    const Plan *plan = probes->plan;
    *drain = (Drain){rings, probes, .stop_signal = eventfd(0, EFD_CLOEXEC)};
    if (plan->bytes_per_second)
        drain->half_full_ms = (int)MIN(
            1000 * rings->items[0].samples.size / 2 / plan->bytes_per_second, LONGEST_IDLE_MS);
    channel_init(&drain->full);
    channel_init(&drain->empty);
    if (drain->stop_signal < 0)
        return error_system(errno, "cannot start the thread that drains samples");
    TRY(script_poller_create(probes, &drain->scripts));
    return thread_start(&drain->thread, "sear-drain", run, drain);
}

Haul *drain_receive(Drain *drain)
{
    return channel_receive(&drain->full);
}

static void destroy_haul(Haul *haul)
{
    batch_deinit(&haul->batch);
    free(haul);
}

void drain_recycle(Drain *drain, Haul *haul)
{
    /* A stall leaves many hauls, or large ones. Their memory is given back. */
    atomic_fetch_sub(&drain->backlog_size, haul->size);
    if (haul->size > LARGEST_KEPT_HAUL + drain->rings->count * LARGEST_KEPT_HAUL / 2 ||
        channel_length(&drain->empty) >= MOST_KEPT_HAULS) {
        destroy_haul(haul);
        return;
    }
    batch_clear(&haul->batch);
    haul->size = 0;
    haul->may_lack_tasks = false;
    channel_send(&drain->empty, haul);
}

void drain_stop(Drain *drain)
{
    eventfd_write(drain->stop_signal, 1);
    thread_join(&drain->thread);
}

void drain_deinit(Drain *drain)
{
    if (!drain->rings)
        return;
    script_poller_destroy(drain->scripts);
    for (Haul *haul;
         (haul = channel_try_receive(&drain->full)) || (haul = channel_try_receive(&drain->empty));)
        destroy_haul(haul);
    channel_deinit(&drain->full);
    channel_deinit(&drain->empty);
    close_at_scope_exit(&drain->stop_signal);
}
