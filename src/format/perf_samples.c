#include "format/perf_samples.h"

#include "base/buffer.h"
#include "kernel/event_spec.h"

enum { MOST_DEFERRED = 4096 };
constexpr uint64_t CONTEXT_USER_DEFERRED = (uint64_t)-640;

void perf_samples_init(PerfSamples *samples, PerfHeader *header, const DebugSearch *search)
{
    *samples = (PerfSamples){.header = header};
    builder_init(&samples->builder, header->profile);
    resolver_init(&samples->resolver, nullptr, search,
                  (TraceSink){builder_accept, &samples->builder});
    code_set_use_recorded(&samples->resolver.code, &header->files);
}

void perf_samples_deinit(PerfSamples *samples)
{
    map_each(entry, &samples->deferred) {
        batch_deinit(entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&samples->deferred);
    map_deinit(&samples->counts);
    vector_free(&samples->event_of_attr);
    builder_deinit(&samples->builder);
    vector_each(tracepoint, &samples->resolver.tracepoints)
        tracepoint_destroy((Tracepoint *)*tracepoint);
    resolver_deinit(&samples->resolver);
}

/* "cpu_atom/cycles/pp" is "cycles:pp", and so is the same event on the other kind of core. */
static char *without_core_kind(const char *name)
{
    const char *event = strchr(name, '/'), *modifiers = strrchr(name, '/');
    if (!string_starts_with(name, "cpu_") || event == modifiers)
        return nullptr;
    return string_format("%.*s%s%s", (int)(modifiers - event - 1), event + 1,
                         modifiers[1] ? ":" : "", modifiers + 1);
}

static void describe_new_attrs(PerfSamples *samples)
{
    const PerfHeader *header = samples->header;
    Profile *profile = header->profile;
    for (size_t index = samples->event_of_attr.count; index < header->layout.attrs.count; index++) {
        AUTO_FREE char *name = perf_header_event_name(header, index);
        AUTO_FREE char *shared_name = without_core_kind(name);
        SampledEvent event = sampled_event_of(profile, shared_name ? shared_name : name,
                                              &header->layout.attrs.items[index]);
        if (!shared_name)
            vector_push(&profile->events, event);
        vector_push(&samples->event_of_attr, shared_name ? profile_event(profile, event)
                                                         : (uint32_t)profile->events.count - 1);
        const char *format = perf_header_format(header, index);
        if (samples->resolver.tracepoints.count < profile->events.count)
            vector_push(&samples->resolver.tracepoints,
                        format ? tracepoint_create(format) : nullptr);
    }
}

static void resolve(PerfSamples *samples, Event event, size_t attr_index)
{
    event.sample.event_index = (uint16_t)samples->event_of_attr.items[attr_index];
    resolver_accept(&samples->resolver, &event);
}

/* A sample that reads its group stands for what each member has counted since the last one. */
static void resolve_counts(PerfSamples *samples, const Event *event)
{
    const PerfLayout *layout = &samples->header->layout;
    uint64_t format = layout->attrs.items[event->sample.event_index].read_format;
    Event copy = *event;
    for (Cursor counts = cursor_over(event->sample.counts); counts.left;) {
        uint64_t value, id;
        perf_record_next_count(&counts, format, &value, &id);
        uint64_t position = map_get(&layout->index_by_id, id), key = id;
        if (layout->attrs.items[event->sample.event_index].inherit)
            key ^= (uint64_t)event->tid << 32;
        uint64_t before = map_get(&samples->counts, key);
        map_put(&samples->counts, key, MAX(value + 1, 1));
        copy.sample.period = value - MIN(before ? before - 1 : 0, value);
        if (!position || (!copy.sample.period && copy.sample.is_derived))
            continue;
        resolve(samples, copy, position - 1);
        copy.sample.is_derived = true;
    }
    if (!copy.sample.is_derived)
        resolve(samples, *event, event->sample.event_index);
}

static void accept_whole_sample(PerfSamples *samples, const Event *event)
{
    const struct perf_event_attr *attr =
        &samples->header->layout.attrs.items[event->sample.event_index];
    if (event->sample.counts.size && attr->read_format & PERF_FORMAT_ID)
        resolve_counts(samples, event);
    else
        resolve(samples, *event, event->sample.event_index);
}

/* The kernel may put off a sample's user frames until the thread is about to return to them.
 * The sample's chain then ends with a marker and a cookie, which the later record repeats. */
static bool find_cookie(Bytes callchain, uint64_t *cookie)
{
    Cursor end = cursor_at(callchain, callchain.size - 2 * sizeof(uint64_t));
    bool is_deferred = cursor_u64(&end) == CONTEXT_USER_DEFERRED;
    *cookie = cursor_u64(&end);
    return is_deferred;
}

static void release_deferred(PerfSamples *samples, Batch *waiting, const SampleEvent *user_part)
{
    AUTO_VECTOR Buffer chain = {};
    vector_each(held, &waiting->events) {
        Event event = **held;
        uint64_t cookie;
        find_cookie(event.sample.callchain, &cookie);
        chain.count = 0;
        buffer_append(&chain, event.sample.callchain.data,
                      event.sample.callchain.size - 2 * sizeof cookie);
        buffer_append(&chain, &(uint64_t){(uint64_t)PERF_CONTEXT_USER}, sizeof cookie);
        if (user_part && user_part->source_id == cookie)
            buffer_append(&chain, user_part->callchain.data, user_part->callchain.size);
        else
            buffer_append(&chain, &(uint64_t){}, sizeof cookie);
        event.sample.callchain = buffer_bytes(&chain);
        accept_whole_sample(samples, &event);
    }
    batch_clear(waiting);
}

void perf_samples_accept(void *context, const Event *event)
{
    PerfSamples *samples = context;
    describe_new_attrs(samples);
    samples->resolver.arch = samples->header->layout.arch;
    Batch *waiting = map_get_pointer(&samples->deferred, event->tid);
    if (event->kind == EVENT_USER_FRAMES) {
        if (waiting)
            release_deferred(samples, waiting, &event->sample);
    } else if (event->kind == EVENT_LOST && event->is_summary) {
        samples->reported_lost += event->lost_count;
    } else if (event->kind != EVENT_SAMPLE) {
        resolver_accept(&samples->resolver, event);
    } else if (find_cookie(event->sample.callchain, &(uint64_t){})) {
        if (!waiting)
            map_put_pointer(&samples->deferred, event->tid, waiting = NEW(Batch));
        batch_add(waiting, event);
        if (waiting->events.count > MOST_DEFERRED)
            release_deferred(samples, waiting, nullptr);
    } else {
        accept_whole_sample(samples, event);
    }
}

void perf_samples_finish(PerfSamples *samples)
{
    Profile *profile = samples->header->profile;
    describe_new_attrs(samples);
    map_each(entry, &samples->deferred)
        release_deferred(samples, entry->pointer, nullptr);
    profile->totals.lost = MAX(samples->resolver.lost, samples->reported_lost);
    profile->totals.throttles = samples->resolver.throttles;
}
