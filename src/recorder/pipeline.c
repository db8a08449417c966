#include "recorder/pipeline.h"

#include "base/channel.h"
#include "base/clock.h"
#include "base/thread.h"
#include "format/sear_writer.h"
#include "resolve/retirement.h"

enum {
    HAND_OVER_MS = 50,
    BORROWING_PATIENCE_MS = 30,
    LARGEST_PARCEL = 1 << 20,
    LARGEST_BACKLOG = 512 << 20,
    LARGEST_DIVERTED_BACKLOG = 128 << 20, /* A person is waiting to read it. */
    MOST_NAMES_LENT = 1 << 18,            /* frames, threads and strings */
    NAME_SECONDS = 120,         /* a long run keeps finding rarer addresses, and newer threads */
    MOST_CHAINS_HELD = 1 << 18, /* 6 MB of them; the file numbers them afresh past that */
};

/* What the first stage hands to the second. */
typedef struct Parcel {
    Arena memory;
    VECTOR(Trace) traces;
    Retired retired; /* no later parcel points into it */
    size_t size;
    uint64_t lost, throttles; /* so far */
} Parcel;

struct Pipeline {
    uint64_t started_ns, started_boottime_ns;
    pthread_t writing_thread;
    Channel parcels;
    atomic_size_t backlog_size;

    /* The first stage's. */
    Resolver resolver;
    Parcel filling;
    uint64_t hand_over_ns;
    RetirementPlan retirement;

    /* The second stage's. */
    pthread_mutex_t profile_lock;
    Profile profile;
    Builder builder;
    SearWriter writer;
    Diversion diversion;
    Trust trust;
    Error *write_error;
    uint64_t names_since_ns; /* into the run */

    pthread_mutex_t status_lock;
    PipelineStatus status;
};

static void pack_trace(void *context, const Trace *trace)
{
    Pipeline *pipeline = context;
    Parcel *parcel = &pipeline->filling;
    if (atomic_load_explicit(&pipeline->backlog_size, memory_order_relaxed) >
        (pipeline->diversion.accept ? LARGEST_DIVERTED_BACKLOG : LARGEST_BACKLOG)) {
        pipeline->resolver.lost++;
        return;
    }
    vector_push(&parcel->traces, *trace);
    parcel->size += trace_move_to(&vector_last(&parcel->traces), &parcel->memory);
}

static void send_parcel(Pipeline *pipeline)
{
    Parcel *parcel = NEW(Parcel);
    *parcel = pipeline->filling;
    pipeline->filling = (Parcel){};
    parcel->lost = pipeline->resolver.lost;
    parcel->throttles = pipeline->resolver.throttles;
    atomic_fetch_add(&pipeline->backlog_size, parcel->size);
    channel_send(&pipeline->parcels, parcel);
}

void pipeline_hand_over(Pipeline *pipeline)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (pipeline->filling.size < LARGEST_PARCEL && now_ns < pipeline->hand_over_ns)
        return;
    retire_what_is_due(&pipeline->retirement, &pipeline->resolver, now_ns,
                       &pipeline->filling.retired);
    send_parcel(pipeline);
    pipeline->hand_over_ns = now_ns + HAND_OVER_MS * NS_PER_MS;
}

static void publish_status(Pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->status_lock);
    pipeline->status =
        (PipelineStatus){pipeline->trust, pipeline->profile.totals, pipeline->writer.file_size,
                         pipeline->write_error != nullptr};
    /* Those samples are gone, so which of them gained a name cannot be counted. */
    if (pipeline->profile.renames.count)
        pipeline->status.trust.unnamed = 0;
    pthread_mutex_unlock(&pipeline->status_lock);
}

static void take_trace(Pipeline *pipeline, const Trace *trace)
{
    Profile *profile = &pipeline->profile;
    const Diversion *diversion = &pipeline->diversion;
    size_t count = profile->samples.count;
    /* A call with no length is only said to be under way. */
    if (diversion->accept ? diversion->wants_stacks : !trace->call_name || trace->sample.period)
        builder_accept(&pipeline->builder, trace);
    const Sample *sample =
        profile->samples.count > count ? &vector_last(&profile->samples) : nullptr;
    if (sample)
        trust_add(&pipeline->trust, profile, sample, profile_top_function(profile, sample->stack));
    if (diversion->accept)
        diversion->accept(diversion->context, profile, trace, sample);
}

static void unpack(Pipeline *pipeline, Parcel *parcel)
{
    Profile *profile = &pipeline->profile;
    pipeline->builder.generated.epoch++;
    vector_each(trace, &parcel->traces)
        take_trace(pipeline, trace);
    if (pipeline->diversion.accept && !pipeline->write_error)
        pipeline->write_error =
            pipeline->diversion.catch_up(pipeline->diversion.context, parcel->lost);
    profile->totals.lost = parcel->lost;
    profile->totals.throttles = parcel->throttles;
    atomic_fetch_sub(&pipeline->backlog_size, parcel->size);
    retired_release(&parcel->retired, &pipeline->builder);
    arena_deinit(&parcel->memory);
    vector_free(&parcel->traces);
    free(parcel);
}

static void forget_samples(Pipeline *pipeline)
{
    Profile *profile = &pipeline->profile;
    profile->samples.count = profile->measures.count = 0;
    sear_writer_forget_samples(&pipeline->writer);
    if (profile->stacks.count + profile->labels.count + profile->branches.count >
        MOST_CHAINS_HELD) {
        builder_clear_chains(&pipeline->builder);
        sear_writer_forget_chains(&pipeline->writer);
    }
}

static void write_chunk(Pipeline *pipeline)
{
    Profile *profile = &pipeline->profile;
    uint64_t awake_ns = clock_ns(CLOCK_MONOTONIC) - pipeline->started_ns;
    profile->totals.suspended_ns =
        clock_ns(CLOCK_BOOTTIME) - pipeline->started_boottime_ns - awake_ns;
    generated_catch_up(&pipeline->builder.generated, profile);
    if (pipeline->writer.file && !pipeline->write_error)
        pipeline->write_error = sear_writer_append(&pipeline->writer, profile);
    if (pipeline->writer.file || pipeline->diversion.accept)
        forget_samples(pipeline);
}

static void *write_samples(void *context)
{
    Pipeline *pipeline = context;
    uint64_t due_ns = pipeline->started_ns + NS_PER_SECOND;
    for (Parcel *parcel; (parcel = channel_receive(&pipeline->parcels));) {
        pthread_mutex_lock(&pipeline->profile_lock);
        unpack(pipeline, parcel);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        pipeline->profile.totals.duration_ns = now_ns - pipeline->started_ns;
        if (now_ns >= due_ns) {
            write_chunk(pipeline);
            due_ns = now_ns + NS_PER_SECOND;
        }
        publish_status(pipeline);
        pthread_mutex_unlock(&pipeline->profile_lock);
    }
    return nullptr;
}

const Profile *pipeline_borrow(Pipeline *pipeline)
{
    struct timespec deadline =
        timespec_of(clock_ns(CLOCK_REALTIME) + BORROWING_PATIENCE_MS * NS_PER_MS);
    return pthread_mutex_timedlock(&pipeline->profile_lock, &deadline) == 0 ? &pipeline->profile
                                                                            : nullptr;
}

void pipeline_give_back(Pipeline *pipeline)
{
    forget_samples(pipeline);
    const Profile *profile = &pipeline->profile;
    builder_clear_chains(&pipeline->builder);
    if (profile->frames.count + profile->threads.count + profile->strings.count > MOST_NAMES_LENT ||
        profile->totals.duration_ns > pipeline->names_since_ns + NAME_SECONDS * NS_PER_SECOND) {
        builder_start_afresh(&pipeline->builder);
        pipeline->names_since_ns = profile->totals.duration_ns;
    }
    pthread_mutex_unlock(&pipeline->profile_lock);
}

void pipeline_keep_code(Pipeline *pipeline)
{
    pipeline->builder.keeps_code = true;
}

void pipeline_show_scripts(Pipeline *pipeline, Interpreters *interpreters, bool with_machinery)
{
    pipeline->resolver.scripts.codes.interpreters = interpreters;
    pipeline->resolver.scripts.shows_machinery = with_machinery;
}

void pipeline_divert(Pipeline *pipeline, Diversion diversion)
{
    pipeline->diversion = diversion;
}

Error *pipeline_keep_accesses(Pipeline *pipeline, unsigned skipped, bool estimates)
{
    pipeline->resolver.skipped_accesses = skipped;
    return estimates ? stalls_init(&pipeline->resolver.stalls, arch_native()) : nullptr;
}

Pipeline *pipeline_create(const DebugSearch *search, OutputFile *file)
{
    Pipeline *pipeline = NEW(Pipeline);
    pthread_mutex_init(&pipeline->status_lock, nullptr);
    pthread_mutex_init(&pipeline->profile_lock, nullptr);
    channel_init(&pipeline->parcels);
    resolver_init(&pipeline->resolver, arch_native(), search, (TraceSink){pack_trace, pipeline});
    profile_init(&pipeline->profile);
    builder_init(&pipeline->builder, &pipeline->profile);
    sear_writer_init(&pipeline->writer, file);
    return pipeline;
}

Profile *pipeline_profile(Pipeline *pipeline)
{
    return &pipeline->profile;
}

void pipeline_add_event(Pipeline *pipeline, SampledEvent event, const Tracepoint *tracepoint)
{
    vector_push(&pipeline->profile.events, event);
    vector_push(&pipeline->resolver.tracepoints, tracepoint);
}

Error *pipeline_start(Pipeline *pipeline)
{
    pipeline->profile.totals.started_unix_ns = clock_ns(CLOCK_REALTIME);
    if (pipeline->writer.file)
        TRY(sear_writer_append(&pipeline->writer, &pipeline->profile));
    pipeline->started_boottime_ns = clock_ns(CLOCK_BOOTTIME);
    pipeline->started_ns = clock_ns(CLOCK_MONOTONIC);
    return thread_start(&pipeline->writing_thread, "sear-write", write_samples, pipeline);
}

EventSink pipeline_sink(Pipeline *pipeline)
{
    return (EventSink){resolver_accept, &pipeline->resolver};
}

void pipeline_stop(Pipeline *pipeline)
{
    if (!pipeline->writing_thread)
        return;
    uint64_t stopped_ns = clock_ns(CLOCK_MONOTONIC);
    send_parcel(pipeline);
    channel_close(&pipeline->parcels);
    thread_join(&pipeline->writing_thread);
    pipeline->profile.totals.duration_ns = stopped_ns - pipeline->started_ns;
    scripts_add_warnings(&pipeline->resolver.scripts, &pipeline->profile);
}

Error *pipeline_finish(Pipeline *pipeline)
{
    pipeline->profile.totals.is_finished = true;
    write_chunk(pipeline);
    publish_status(pipeline);
    Error *error = pipeline->write_error;
    pipeline->write_error = nullptr;
    return error;
}

PipelineStatus pipeline_status(Pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->status_lock);
    PipelineStatus status = pipeline->status;
    pthread_mutex_unlock(&pipeline->status_lock);
    return status;
}

void pipeline_destroy(Pipeline *pipeline)
{
    pipeline_stop(pipeline);
    sear_writer_deinit(&pipeline->writer);
    builder_deinit(&pipeline->builder);
    profile_deinit(&pipeline->profile);
    resolver_deinit(&pipeline->resolver);
    channel_deinit(&pipeline->parcels);
    error_destroy(pipeline->write_error);
    free(pipeline);
}
