#include "profile/profile.h"

#include "event/tracepoint.h"

void profile_init(Profile *profile)
{
    *profile = (Profile){};
    profile_intern(profile, "");
    vector_push(&profile->modules, (Module){});
    vector_push(&profile->functions, (Function){});
    vector_push(&profile->locations, (Location){});
    vector_push(&profile->frames, (Frame){});
    vector_push(&profile->threads, (Thread){});
    profile_clear_chains(profile);
}

void profile_deinit(Profile *profile)
{
    string_pool_deinit(&profile->strings);
    interned_free(&profile->modules);
    interned_free(&profile->functions);
    interned_free(&profile->locations);
    interned_free(&profile->frames);
    interned_free(&profile->stacks);
    interned_free(&profile->threads);
    interned_free(&profile->labels);
    interned_free(&profile->branches);
    vector_free(&profile->renames);
    vector_free(&profile->events);
    vector_free(&profile->samples);
    vector_free(&profile->measures);
    vector_free(&profile->code);
    vector_free(&profile->notes);
}

void profile_clear_chains(Profile *profile)
{
    intern_index_clear(&profile->stacks.index);
    intern_index_clear(&profile->labels.index);
    intern_index_clear(&profile->branches.index);
    profile->stacks.count = profile->labels.count = profile->branches.count = 0;
    vector_push(&profile->stacks, (Stack){});
    vector_push(&profile->labels, (Label){});
    vector_push(&profile->branches, (Branch){});
}

uint16_t profile_event(Profile *profile, SampledEvent event)
{
    vector_each(known, &profile->events)
        if (known->name == event.name && known->unit == event.unit)
            return (uint16_t)(known - profile->events.items);
    if (profile->events.count < UINT16_MAX)
        vector_push(&profile->events, event);
    return (uint16_t)(profile->events.count - 1);
}

SampledEvent sampled_event_of(Profile *profile, const char *name,
                              const struct perf_event_attr *attr)
{
    return (SampledEvent){profile_intern(profile, name),
                          event_is_clock(attr) || string_starts_with(name, PERF_WAITS_EVENT)
                              ? UNIT_NANOSECONDS
                              : UNIT_EVENTS,
                          (attr->exclude_kernel ? EVENT_SKIPS_KERNEL : 0) |
                              (attr->exclude_user ? EVENT_SKIPS_USER : 0) |
                              (event_follows_cpu_time(attr) ? EVENT_FOLLOWS_CPU_TIME : 0),
                          0,
                          attr->freq ? attr->sample_freq : 0,
                          attr->freq ? 0 : attr->sample_period};
}

void profile_rename(Profile *profile, FrameId frame, LocationId location)
{
    profile->frames.items[frame].location = location;
    vector_push(&profile->renames, (Rename){frame, location});
}

LabelId profile_text_label(Profile *profile, const char *name, const char *text, LabelId previous)
{
    StringId name_id = profile_intern(profile, name);
    return intern(&profile->labels,
                  (Label){0, name_id, profile_intern(profile, text), VALUE_TEXT, previous});
}

const Label *profile_find_label(const Profile *profile, LabelId last, const char *name)
{
    for (; last; last = profile->labels.items[last].previous)
        if (string_equals(profile_string(profile, profile->labels.items[last].name), name))
            return &profile->labels.items[last];
    return nullptr;
}

void profile_keep_code(Profile *profile, FunctionId function, uint64_t start, Bytes code)
{
    AUTO_FREE char *hex = hex_text(code);
    if (code.size)
        vector_push(&profile->code, (KeptCode){function, profile_intern(profile, hex), start});
}

FunctionId *profile_top_functions(const Profile *profile)
{
    size_t count = profile->samples.count;
    uint32_t *ids = NEW_ARRAY(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = profile->stacks.items[profile->samples.items[i].stack].frame;
    for (size_t i = 0; i < count; i++)
        ids[i] = profile->locations.items[profile->frames.items[ids[i]].location].function;
    return ids;
}

static size_t end_of_run(const Sample *samples, size_t at, size_t count)
{
    while (++at < count && samples[at - 1].time_ns <= samples[at].time_ns) {
    }
    return MIN(at, count);
}

/* Samples come in long runs that are in order already, so merging those is several times as fast as
 * qsort. It is stable too, which keeps the samples of one record together. */
void profile_sort_samples(Profile *profile)
{
    size_t count = profile->samples.count;
    AUTO_FREE Sample *spare = nullptr;
    while (end_of_run(profile->samples.items, 0, count) < count) {
        Sample *from = profile->samples.items, *to = spare ? spare : NEW_ARRAY(Sample, count);
        for (size_t out = 0; out < count;) {
            size_t left = out, middle = end_of_run(from, left, count), right = middle;
            for (size_t end = end_of_run(from, middle, count); out < end; out++)
                to[out] =
                    right == end || (left < middle && from[left].time_ns <= from[right].time_ns)
                        ? from[left++]
                        : from[right++];
        }
        profile->samples.items = to;
        profile->samples.capacity = count;
        spare = from;
    }
}

void profile_add_note(Profile *profile, ModuleId module, const char *topic, const char *text)
{
    StringId topic_id = profile_intern(profile, topic);
    vector_push(&profile->notes, (Note){module, topic_id, profile_intern(profile, text)});
}

const char *profile_note(const Profile *profile, const char *topic)
{
    vector_each(note, &profile->notes)
        if (!note->module && string_equals(profile_string(profile, note->topic), topic))
            return profile_string(profile, note->text);
    return "";
}

bool profile_widen_event(Profile *profile, size_t event, unsigned places)
{
    SampledEvent *row = &profile->events.items[event];
    if (row->decimal_places >= places)
        return true;
    vector_each(sample, &profile->samples)
        if (sample->event == event && !period_widen(&sample->period, row->decimal_places, places))
            return false;
    row->decimal_places = MIN(places, MOST_DECIMAL_PLACES);
    return true;
}

Figure event_figure(const SampledEvent *event, uint64_t period)
{
    return event->unit == UNIT_NANOSECONDS ? figure_duration(period)
           : event->unit == UNIT_BYTES     ? figure_size(period)
           : event->decimal_places         ? figure_decimal(period, event->decimal_places)
                                           : figure_count(period);
}
