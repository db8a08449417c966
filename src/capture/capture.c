#include "capture/capture.h"

#include "base/clock.h"
#include "capture/drain.h"
#include "capture/sieve.h"
#include "capture/wait_poller.h"
#include "kernel/procfs.h"

enum { TENDING_MS = 500 };

struct Capture {
    const CaptureOptions *options;
    Plan plan;
    Rings rings;
    Probes probes;
    Attachment attachment;
    Drain drain;
    Order order;
    Sieve sieve;
    uint64_t delay_ends_ns; /* 0 once it has */
    uint64_t next_revival_ns;
    atomic_bool needs_introductions;
};

static Error *open_everything(Capture *capture, CaptureOptions *options, StringList *notices)
{
    TRY(plan_init(&capture->plan, options, notices));
    TRY(rings_init(&capture->rings, &capture->plan, options->ring_size, notices));
    probes_init(&capture->probes, &capture->plan, &capture->rings, &options->target.cpus);
    TRY(attachment_init(&capture->attachment, &options->target, &capture->probes, notices));
    Plan *plan = &capture->plan;
    if (plan->polls_waits)
        TRY(wait_poller_create(&capture->rings, plan->wait_period_ns, plan->interpreters,
                               &plan->side));
    if (plan->side)
        plan->side->event_index = (uint16_t)plan->events.count;
    return drain_start(&capture->drain, &capture->rings, &capture->probes);
}

Error *capture_create(CaptureOptions *options, StringList *notices, Capture **result)
{
    Capture *capture = NEW(Capture);
    capture->options = options;
    Error *error = open_everything(capture, options, notices);
    if (error)
        capture_destroy(capture);
    else
        *result = capture;
    return error;
}

void capture_destroy(Capture *capture)
{
    if (capture->drain.thread)
        drain_stop(&capture->drain);
    drain_deinit(&capture->drain);
    sieve_deinit(&capture->sieve);
    order_deinit(&capture->order);
    probes_deinit(&capture->probes);
    attachment_deinit(&capture->attachment);
    plan_deinit(&capture->plan);
    rings_deinit(&capture->rings);
    free(capture);
}

const Plan *capture_plan(const Capture *capture)
{
    return &capture->plan;
}

/* What is followed already is left as it is. */
static void follow_tasks(const Capture *capture)
{
    const Target *target = &capture->options->target;
    SideSource *side = capture->plan.side;
    if (!side)
        return;
    AUTO_VECTOR IdList pids = {};
    target_whole_processes(target, &pids);
    vector_each(pid, &pids)
        side->adopt(side, *pid, ADOPT_PROCESS);
    vector_each(tid, &target->tids)
        side->adopt(side, *tid, ADOPT_THREAD);
}

static void begin_sampling(Capture *capture)
{
    probes_enable_samplers(&capture->probes, true);
    follow_tasks(capture);
}

void capture_start(Capture *capture, EventSink sink)
{
    const CaptureOptions *options = capture->options;
    capture->sieve = (Sieve){&options->target, &capture->attachment, &capture->plan, .sink = sink};
    /* Tracking starts first, so that no mapping falls between it and what /proc shows. */
    if (!options->target.child) {
        probes_enable_trackers(&capture->probes, true);
        sieve_introduce_all(&capture->sieve);
    }
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    capture->next_revival_ns = now_ns + TENDING_MS * NS_PER_MS;
    if (options->delay_ms)
        capture->delay_ends_ns = now_ns + options->delay_ms * NS_PER_MS;
    else if (!options->target.child)
        begin_sampling(capture);
    else if (capture->plan.side)
        capture->plan.side->adopt(capture->plan.side, options->target.child, ADOPT_AT_EXEC);
}

uint64_t capture_tend(Capture *capture)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns >= capture->next_revival_ns) {
        capture->next_revival_ns = now_ns + TENDING_MS * NS_PER_MS / 2;
        if (probes_revive(&capture->probes))
            capture->needs_introductions = true;
        if (capture->options->target.cgroups.count && !capture->delay_ends_ns)
            follow_tasks(capture); /* A process may have been moved in. */
    }
    if (capture->plan.side && capture->plan.side->tend)
        capture->plan.side->tend(capture->plan.side);
    if (capture->delay_ends_ns > now_ns)
        return MIN(1 + (capture->delay_ends_ns - now_ns) / NS_PER_MS, TENDING_MS);
    if (capture->delay_ends_ns)
        begin_sampling(capture);
    capture->delay_ends_ns = 0;
    return TENDING_MS;
}

void capture_stop(Capture *capture)
{
    probes_enable_samplers(&capture->probes, false);
    if (capture->plan.side)
        capture->plan.side->finish(capture->plan.side);
    probes_enable_trackers(&capture->probes, false);
    drain_stop(&capture->drain);
}

/* A ring reports a loss only along with its next record, and at the end there is none. */
static void send_last_losses(const Capture *capture)
{
    uint64_t lost = probes_lost_samples(&capture->probes), told = capture->drain.ring_losses;
    if (lost > told)
        event_sink_send(capture->sieve.sink, &(Event){EVENT_LOST, .lost_count = lost - told});
}

bool capture_deliver(Capture *capture)
{
    Haul *haul = drain_receive(&capture->drain);
    if (!haul) {
        send_last_losses(capture);
        return false;
    }
    /* Now, for this haul's own samples; and again next time, as its records are older than /proc.
     */
    if (atomic_exchange(&capture->needs_introductions, haul->may_lack_tasks) ||
        haul->may_lack_tasks)
        sieve_introduce_all(&capture->sieve);
    order_feed(&capture->order, &haul->batch, (EventSink){sieve_accept, &capture->sieve});
    drain_recycle(&capture->drain, haul);
    return true;
}

uint64_t capture_cpu_time_ns(const Capture *capture)
{
    return probes_cpu_time_ns(&capture->probes);
}
