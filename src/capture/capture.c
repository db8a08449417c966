#include "capture/capture.h"

#include "capture/attach.h"
#include "capture/drain.h"
#include "capture/snapshot.h"
#include "kernel/procfs.h"

#include <sys/resource.h>

struct Capture {
    const Target *target;
    Plan plan;
    Rings rings;
    Attachment attachment;
    Drain drain;
    Order order;
    EventSink sink;
    bool needs_snapshot;
};

/* A command has been forked by now, so it keeps the limits that it would have had. */
static void raise_soft_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static Error *open_everything(Capture *capture, const CaptureOptions *options, StringList *notices)
{
    raise_soft_limit(RLIMIT_NOFILE);
    raise_soft_limit(RLIMIT_MEMLOCK);
    AUTO_VECTOR IdList cpus = {0};
    TRY(procfs_online_cpus(&cpus));
    TRY(plan_init(&capture->plan, options, notices));
    TRY(rings_init(&capture->rings, &cpus, &capture->plan, options->ring_size, notices));
    TRY(attachment_init(&capture->attachment, capture->target, &capture->plan, &capture->rings,
                        notices));
    return drain_start(&capture->drain, &capture->rings, &capture->attachment.layout,
                       &capture->plan);
}

Error *capture_create(const CaptureOptions *options, StringList *notices, Capture **result)
{
    Capture *capture = NEW(Capture);
    capture->target = &options->target;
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
    order_deinit(&capture->order);
    attachment_deinit(&capture->attachment);
    rings_deinit(&capture->rings);
    plan_deinit(&capture->plan);
    free(capture);
}

const EventSpecList *capture_events(const Capture *capture)
{
    return &capture->plan.events;
}

void capture_start(Capture *capture)
{
    capture->needs_snapshot = !capture->plan.tracker.enable_on_exec;
    if (capture->needs_snapshot)
        attachment_enable(&capture->attachment, true);
}

void capture_stop(Capture *capture)
{
    attachment_enable(&capture->attachment, false);
    drain_stop(&capture->drain);
}

static void send_snapshot(const Capture *capture)
{
    AUTO_VECTOR IdList pids = {0};
    target_processes(capture->target, &pids);
    vector_each(pid, &pids)
        snapshot_process(*pid, capture->sink);
}

static void send_unless_duplicate(void *context, const Event *event)
{
    Capture *capture = context;
    if (!attachment_is_duplicate(&capture->attachment, event))
        event_sink_send(capture->sink, event);
}

/* A ring reports a loss only along with its next record, and at the end there is none. */
static void send_last_losses(const Capture *capture)
{
    uint64_t lost = attachment_lost_samples(&capture->attachment);
    if (lost > capture->drain.ring_losses)
        event_sink_send(capture->sink,
                        &(Event){EVENT_LOST, .lost_count = lost - capture->drain.ring_losses});
}

bool capture_deliver(Capture *capture, EventSink sink)
{
    capture->sink = sink;
    if (capture->needs_snapshot)
        send_snapshot(capture);
    capture->needs_snapshot = false;
    Haul *haul = drain_receive(&capture->drain);
    if (!haul) {
        send_last_losses(capture);
        return false;
    }
    /* Before, for this haul's own samples; after, because its records are older than /proc. */
    if (haul->may_lack_tasks)
        send_snapshot(capture);
    order_feed(&capture->order, &haul->batch, (EventSink){send_unless_duplicate, capture});
    capture->needs_snapshot = haul->may_lack_tasks;
    drain_recycle(&capture->drain, haul);
    return true;
}

uint64_t capture_cpu_time_ns(const Capture *capture)
{
    return attachment_cpu_time_ns(&capture->attachment);
}
