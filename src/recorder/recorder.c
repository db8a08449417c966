#include "recorder/recorder.h"

#include "base/channel.h"
#include "base/clock.h"
#include "base/thread.h"
#include "capture/capture.h"
#include "format/sear_writer.h"
#include "recorder/describe.h"
#include "resolve/builder.h"
#include "resolve/resolver.h"

#include <stdatomic.h>

enum {
    HAND_OVER_MS = 50,
    LARGEST_PARCEL = 1 << 20,
    LARGEST_BACKLOG = 512 << 20,
    MOST_STACKS_HELD = 1 << 19, /* 12 MB of them; the file numbers them afresh past that */
};

/* What the unwinding thread hands to the writing one. */
typedef struct Parcel {
    Arena memory;
    VECTOR(Trace) traces;
    size_t size;
    uint64_t lost, throttles; /* so far */
} Parcel;

struct Recorder {
    Capture *capture;
    uint64_t started_ns, stopped_ns;
    pthread_t unwinding_thread, writing_thread;
    Channel parcels;
    atomic_size_t backlog_size;

    /* The unwinding thread's. */
    Resolver resolver;
    Parcel *filling;

    /* The writing thread's. */
    Profile profile;
    Builder builder;
    SearWriter writer;
    Trust trust;
    Error *write_error;

    pthread_mutex_t status_lock;
    RecorderStatus status;
};

static void pack_trace(void *context, const Trace *trace)
{
    Recorder *recorder = context;
    Parcel *parcel = recorder->filling;
    if (atomic_load_explicit(&recorder->backlog_size, memory_order_relaxed) > LARGEST_BACKLOG) {
        recorder->resolver.lost++;
        return;
    }
    size_t sites_size = trace->depth * sizeof(Site *);
    vector_push(&parcel->traces, *trace);
    vector_last(&parcel->traces).sites = arena_copy(&parcel->memory, trace->sites, sites_size);
    parcel->size += sizeof *trace + sites_size;
}

static void *unwind_samples(void *context)
{
    Recorder *recorder = context;
    EventSink sink = {resolver_accept, &recorder->resolver};
    for (bool has_more = true; has_more;) {
        Parcel *parcel = recorder->filling = NEW(Parcel);
        uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + HAND_OVER_MS * NS_PER_MS;
        while ((has_more = capture_deliver(recorder->capture, sink)) &&
               parcel->size < LARGEST_PARCEL && clock_ns(CLOCK_MONOTONIC) < due_ns) {
        }
        parcel->lost = recorder->resolver.lost;
        parcel->throttles = recorder->resolver.throttles;
        atomic_fetch_add(&recorder->backlog_size, parcel->size);
        channel_send(&recorder->parcels, parcel);
    }
    channel_close(&recorder->parcels);
    return NULL;
}

static void publish_status(Recorder *recorder)
{
    pthread_mutex_lock(&recorder->status_lock);
    recorder->status = (RecorderStatus){recorder->trust, recorder->profile.totals,
                                        recorder->writer.file_size, recorder->write_error != NULL};
    pthread_mutex_unlock(&recorder->status_lock);
}

static void unpack(Recorder *recorder, Parcel *parcel)
{
    Profile *profile = &recorder->profile;
    vector_each(trace, &parcel->traces) {
        builder_accept(&recorder->builder, trace);
        trust_add(&recorder->trust, profile, &vector_last(&profile->samples));
    }
    profile->totals.lost = parcel->lost;
    profile->totals.throttles = parcel->throttles;
    atomic_fetch_sub(&recorder->backlog_size, parcel->size);
    arena_deinit(&parcel->memory);
    vector_free(&parcel->traces);
    free(parcel);
}

static void write_chunk(Recorder *recorder, uint64_t now_ns)
{
    Profile *profile = &recorder->profile;
    profile->totals.duration_ns = now_ns - recorder->started_ns;
    if (!recorder->write_error)
        recorder->write_error = sear_writer_append(&recorder->writer, profile);
    profile->samples.count = 0;
    sear_writer_forget_samples(&recorder->writer);
    if (profile->stacks.count > MOST_STACKS_HELD) {
        builder_clear_stacks(&recorder->builder);
        sear_writer_forget_stacks(&recorder->writer);
    }
}

static void *write_samples(void *context)
{
    Recorder *recorder = context;
    uint64_t due_ns = recorder->started_ns + NS_PER_SECOND;
    for (Parcel *parcel; (parcel = channel_receive(&recorder->parcels));) {
        unpack(recorder, parcel);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns >= due_ns) {
            write_chunk(recorder, now_ns);
            due_ns = now_ns + NS_PER_SECOND;
        }
        publish_status(recorder);
    }
    return NULL;
}

Error *recorder_create(const RecorderOptions *options, OutputFile *file, StringList *notices,
                       Recorder **result)
{
    Capture *capture;
    TRY(capture_create(&options->capture, notices, &capture));
    Recorder *recorder = *result = NEW(Recorder);
    recorder->capture = capture;
    pthread_mutex_init(&recorder->status_lock, NULL);
    channel_init(&recorder->parcels);
    resolver_init(&recorder->resolver, arch_native(), &options->search,
                  (TraceSink){pack_trace, recorder});
    profile_init(&recorder->profile);
    describe_recording(&recorder->profile, capture_events(capture), options->command_line);
    builder_init(&recorder->builder, &recorder->profile);
    sear_writer_init(&recorder->writer, file);
    return NULL;
}

Error *recorder_start(Recorder *recorder)
{
    recorder->profile.totals.started_unix_ns = clock_ns(CLOCK_REALTIME);
    TRY(sear_writer_append(&recorder->writer, &recorder->profile));
    recorder->started_ns = clock_ns(CLOCK_MONOTONIC);
    capture_start(recorder->capture);
    TRY(thread_start(&recorder->writing_thread, "sear-write", write_samples, recorder));
    return thread_start(&recorder->unwinding_thread, "sear-unwind", unwind_samples, recorder);
}

RecorderStatus recorder_status(Recorder *recorder)
{
    pthread_mutex_lock(&recorder->status_lock);
    RecorderStatus status = recorder->status;
    pthread_mutex_unlock(&recorder->status_lock);
    return status;
}

static void stop_threads(Recorder *recorder)
{
    if (recorder->stopped_ns)
        return;
    recorder->stopped_ns = clock_ns(CLOCK_MONOTONIC);
    capture_stop(recorder->capture);
    thread_join(&recorder->unwinding_thread);
    channel_close(&recorder->parcels);
    thread_join(&recorder->writing_thread);
}

Error *recorder_stop(Recorder *recorder)
{
    stop_threads(recorder);
    Totals *totals = &recorder->profile.totals;
    totals->target_cpu_ns = capture_cpu_time_ns(recorder->capture);
    totals->recorder_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    totals->is_finished = true;
    write_chunk(recorder, recorder->stopped_ns);
    publish_status(recorder);
    Error *error = recorder->write_error;
    recorder->write_error = NULL;
    return error;
}

const Profile *recorder_profile(const Recorder *recorder)
{
    return &recorder->profile;
}

void recorder_destroy(Recorder *recorder)
{
    if (!recorder)
        return;
    stop_threads(recorder);
    capture_destroy(recorder->capture);
    sear_writer_deinit(&recorder->writer);
    builder_deinit(&recorder->builder);
    profile_deinit(&recorder->profile);
    resolver_deinit(&recorder->resolver);
    channel_deinit(&recorder->parcels);
    error_destroy(recorder->write_error);
    free(recorder);
}
