#include "analysis/selection.h"

#include "analysis/time_filter.h"
#include "event/tracepoint.h"

void filter_deinit(Filter *filter)
{
    string_list_deinit(&filter->thread_names);
    string_list_deinit(&filter->modules);
    string_list_deinit(&filter->symbols);
    string_list_deinit(&filter->labels);
    vector_free(&filter->pids);
    vector_free(&filter->tids);
    vector_free(&filter->cpus);
}

static bool accepts_either(const StringList *list, const char *shown, const char *raw)
{
    vector_each(text, list)
        if (string_equals(*text, shown) || string_equals(*text, raw))
            return true;
    return !list->count;
}

static bool accepts_id(const IdList *list, uint32_t id)
{
    return !list->count || id_list_contains(list, id);
}

bool filter_accepts_function(const Filter *filter, const Names *names, FunctionId id)
{
    const Profile *profile = names->profile;
    const Function *function = &profile->functions.items[id];
    if (!filter->hides_kernel && !filter->hides_user && !filter->symbols.count &&
        !filter->modules.count)
        return true;
    if (profile->modules.items[function->module].kind == BINARY_KERNEL ? filter->hides_kernel
                                                                       : filter->hides_user)
        return false;
    return accepts_either(&filter->symbols, names_function(names, id),
                          profile_string(profile, function->symbol)) &&
           accepts_either(&filter->modules, names_module(names, function->module),
                          profile_string(profile, profile->modules.items[function->module].path));
}

bool filter_accepts_thread(const Filter *filter, Names *names, ThreadId id)
{
    const Thread *thread = &names->profile->threads.items[id];
    return accepts_id(&filter->pids, thread->pid == UNKNOWN_ID ? thread->tid : thread->pid) &&
           accepts_id(&filter->tids, thread->tid) &&
           accepts_either(&filter->thread_names, names_string(names, thread->name),
                          profile_string(names->profile, thread->name));
}

static bool *accepted_threads(const Selection *selection)
{
    bool *accepted = NEW_ARRAY(bool, selection->profile->threads.count);
    for (ThreadId id = 0; id < selection->profile->threads.count; id++)
        accepted[id] = filter_accepts_thread(selection->filter, selection->names, id);
    return accepted;
}

/* Null if every stack is accepted. */
static bool *accepted_stacks(const Selection *selection, CodeMatch match)
{
    const Profile *profile = selection->profile;
    const Filter *filter = selection->filter;
    if (match == MATCH_NO_FRAME || !(filter->symbols.count || filter->modules.count))
        return nullptr;
    AUTO_FREE bool *locations = NEW_ARRAY(bool, profile->locations.count);
    for (LocationId id = 1; id < profile->locations.count; id++) {
        const Location *location = &profile->locations.items[id];
        locations[id] = locations[location->inlined_into] ||
                        filter_accepts_function(filter, selection->names, location->function);
    }
    bool *stacks = NEW_ARRAY(bool, profile->stacks.count);
    for (StackId id = 1; id < profile->stacks.count; id++) {
        const Stack *stack = &profile->stacks.items[id];
        stacks[id] = locations[selection_location(selection, stack->frame)] ||
                     (match == MATCH_ANY_FRAME && stacks[stack->caller]);
    }
    return stacks;
}

/* A number may be written in any way that a view prints it. */
static bool is_label(const Profile *profile, const Label *label, const char *wanted)
{
    const char *name = profile_string(profile, label->name);
    if (!string_starts_with(wanted, name) || wanted[strlen(name)] != '=')
        return false;
    const char *value = wanted + strlen(name) + 1;
    if (label->kind == VALUE_TEXT)
        return string_equals(value, profile_string(profile, label->text));
    char *end;
    return strtoull(value, &end, string_starts_with(value, "0x") ? 16 : 10) == label->number &&
           end > value && !*end;
}

/* Null if every chain of labels is accepted. */
static bool *accepted_labels(const Selection *selection)
{
    const Profile *profile = selection->profile;
    bool *accepted =
        selection->filter->labels.count ? NEW_ARRAY(bool, profile->labels.count) : nullptr;
    for (LabelId id = 1; accepted && id < profile->labels.count; id++) {
        const Label *label = &profile->labels.items[id];
        accepted[id] = accepted[label->previous];
        vector_each(wanted, &selection->filter->labels)
            accepted[id] |= is_label(profile, label, *wanted);
    }
    return accepted;
}

static TimeSpan extent_of(const Profile *profile)
{
    TimeSpan extent = {profile->samples.count ? UINT64_MAX : 0, 0};
    vector_each(sample, &profile->samples) {
        extent.start_ns = MIN(extent.start_ns, sample->time_ns);
        extent.end_ns = MAX(extent.end_ns, sample->time_ns);
    }
    return extent;
}

Error *selection_init(Selection *selection, Names *names, const Filter *filter, int event,
                      CodeMatch match)
{
    const Profile *profile = names->profile;
    *selection = (Selection){profile, names, filter, .event = event};
    AUTO_VECTOR TimeSpans spans = {};
    if (filter->time)
        TRY(time_spans_parse(&spans, filter->time, extent_of(profile)));
    AUTO_FREE bool *threads = accepted_threads(selection);
    AUTO_FREE bool *labels = accepted_labels(selection);
    AUTO_FREE bool *stacks = accepted_stacks(selection, match);
    const SampledEvent *timing = trust_timing_event(profile);
    AUTO_FREE FunctionId *tops = profile_top_functions(profile);
    (void)vector_reserve(&selection->samples, profile->samples.count);
    for (uint32_t index = 0; index < profile->samples.count; index++) {
        const Sample *sample = &profile->samples.items[index];
        if (&profile->events.items[sample->event] == timing)
            selection->sampled_cpu_ns += trust_running_ns(profile, sample);
        if ((event != ALL_EVENTS && sample->event != event) ||
            !accepts_id(&filter->cpus, sample->cpu) ||
            (spans.count && !time_spans_hold(&spans, sample->time_ns)))
            continue;
        Weight weight = {sample->period, 1};
        weight_add(&selection->unfiltered, weight);
        if (event != ALL_EVENTS && selection->unfiltered.period < weight.period)
            return error_new("its weights add up to more than 2^64");
        if (!threads[sample->thread] || (stacks && !stacks[sample->stack]) ||
            (labels && !labels[sample->labels]))
            continue;
        weight_add(&selection->weight, weight);
        if (event != ALL_EVENTS || !(sample->flags & SAMPLE_DERIVED))
            trust_add(&selection->trust, profile, sample, tops[index]);
        vector_push(&selection->samples, index);
    }
    return nullptr;
}

void selection_deinit(Selection *selection)
{
    vector_free(&selection->samples);
}

IdList *selection_split_by_thread(const Selection *selection)
{
    IdList *lists = NEW_ARRAY(IdList, selection->profile->threads.count);
    for (uint32_t position = 0; position < selection->samples.count; position++)
        vector_push(&lists[selection_sample(selection, position)->thread], position);
    return lists;
}

Error *selection_find_event(const Profile *profile, const char *name, int *event)
{
    *event = profile->samples.count ? UINT16_MAX : 0;
    if (!name) {
        for (size_t i = 0; *event && i < profile->samples.count; i++)
            *event = MIN(*event, profile->samples.items[i].event);
        return nullptr;
    }
    for (int with_modifiers = 0; with_modifiers < 2; with_modifiers++) {
        for (*event = 0; *event < (int)profile->events.count; ++*event) {
            const char *full = profile_string(profile, profile->events.items[*event].name);
            if (string_starts_with(full, name) && full[strlen(name)] == (with_modifiers ? ':' : 0))
                return nullptr;
        }
    }
    return error_advise(error_new("the recording has no event '%s'", name),
                        "sear info lists those that it has.");
}
