#include "analysis/time_views.h"

#include "analysis/thread_times.h"
#include "analysis/time_filter.h"
#include "base/map.h"
#include "profile/waits.h"

const char *const time_view_names[VIEW_COUNT] = {"", "cpu", WAITS_EVENT, "wall", "waker"};

/* For each stack of a wait: where its class is. */
typedef struct Cut {
    StackId stack;
    WaitClass class;
} Cut;

typedef struct Making {
    Profile *profile;
    const WaitFilter *filter;
    int events[VIEW_COUNT]; /* -1 where the view is not wanted */
    Cut *cuts;
    Map idle;              /* by pid and tid */
    uint64_t *last_end_ns; /* by thread */
    TimeSpans spans;
    VECTOR(Sample) made;
} Making;

static void find_cuts(Making *making)
{
    const Profile *profile = making->profile;
    making->cuts = NEW_ARRAY(Cut, profile->stacks.count);
    for (StackId id = 1; id < profile->stacks.count; id++) {
        const Stack *stack = &profile->stacks.items[id];
        Cut *cut = &making->cuts[id];
        *cut = making->cuts[stack->caller];
        const char *name = cut->stack ? nullptr : wait_frame_name(profile, stack->frame);
        if (name)
            *cut = (Cut){id, wait_class_named(name)};
    }
}

static uint64_t thread_key(const Profile *profile, ThreadId id)
{
    return map_pair(profile->threads.items[id].pid, profile->threads.items[id].tid);
}

static void find_idle_threads(Making *making)
{
    AUTO_VECTOR ThreadTimesList list;
    thread_times_list(&list, making->profile);
    vector_each(times, &list)
        if (thread_times_are_idle(times))
            map_put(&making->idle, thread_key(making->profile, times->thread), true);
}

static void add(Making *making, TimeView view, Sample sample)
{
    sample.event = (uint16_t)making->events[view];
    if (making->events[view] >= 0)
        vector_push(&making->made, sample);
}

static void add_running(Making *making, const Sample *sample, bool is_hidden)
{
    Profile *profile = making->profile;
    Sample timed = *sample;
    timed.period = trust_running_ns(profile, sample);
    if (is_hidden || (making->spans.count && !time_spans_hold(&making->spans, sample->time_ns))) {
        /* Or it would pass for time that sampling missed. */
        profile->totals.target_cpu_ns -= MIN(timed.period, profile->totals.target_cpu_ns);
        return;
    }
    vector_push(&making->made, *sample);
    if (timed.period)
        add(making, VIEW_WALL, timed);
}

static void add_piece(Making *making, Sample sample, Cut cut)
{
    if (cut.class < WAIT_FOR_CPU)
        add(making, VIEW_WAKER, sample);
    sample.stack = cut.stack;
    add(making, VIEW_OFF_CPU, sample);
    add(making, VIEW_WALL, sample);
}

static void add_wait(Making *making, Sample sample)
{
    const WaitFilter *filter = making->filter;
    Cut cut = making->cuts[sample.stack];
    /* One that stands for others too may not reach back into the wait before. */
    uint64_t *last_end_ns = &making->last_end_ns[sample.thread], end_ns = sample.time_ns;
    sample.time_ns = MIN(MAX(end_ns - MIN(sample.period, end_ns), *last_end_ns), end_ns);
    *last_end_ns = end_ns;
    const Label *length = profile_find_label(making->profile, sample.labels, LABEL_LENGTH);
    if ((filter->classes && !(filter->classes >> cut.class & 1)) ||
        (length ? length->number : sample.period) < filter->least_ns)
        return;
    if (!making->spans.count)
        add_piece(making, sample, cut);
    uint64_t covered_ns = 0;
    vector_each(span, &making->spans) {
        Sample piece = sample;
        piece.time_ns = MAX(MAX(sample.time_ns, span->start_ns), covered_ns);
        uint64_t until_ns = MIN(sample.time_ns + sample.period, span->end_ns);
        if (until_ns <= piece.time_ns)
            continue;
        piece.period = until_ns - piece.time_ns;
        covered_ns = until_ns;
        add_piece(making, piece, cut);
    }
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const TimeSpan *)left)->start_ns, ((const TimeSpan *)right)->start_ns);
}

static Error *find_spans(Making *making, const char *text)
{
    TimeSpan extent = {UINT64_MAX, 0};
    vector_each(sample, &making->profile->samples) {
        uint64_t length_ns = sample->event == making->events[VIEW_OFF_CPU] ? sample->period : 0;
        extent.start_ns = MIN(extent.start_ns, sample->time_ns - MIN(length_ns, sample->time_ns));
        extent.end_ns = MAX(extent.end_ns, sample->time_ns);
    }
    extent.start_ns = MIN(extent.start_ns, extent.end_ns);
    TRY(time_spans_parse(&making->spans, text, extent));
    vector_sort(&making->spans, by_start);
    return nullptr;
}

static int add_event(Profile *profile, unsigned views, TimeView view)
{
    return views >> view & 1
               ? profile_event(profile,
                               (SampledEvent){profile_intern(profile, time_view_names[view]),
                                              UNIT_NANOSECONDS, .flags = EVENT_SPANS_TIME})
               : -1;
}

Error *time_views_make(Profile *profile, unsigned views, const WaitFilter *waits, Filter *filter)
{
    int recorded = profile_wait_event(profile);
    Making making = {profile, waits, .events[VIEW_OFF_CPU] = recorded};
    if (filter->time)
        TRY(find_spans(&making, filter->time));
    filter->time = nullptr;
    profile->events.items[recorded].flags ^= EVENT_HOLDS_WAITS | EVENT_SPANS_TIME;
    making.events[VIEW_OFF_CPU] = views >> VIEW_OFF_CPU & 1 ? recorded : -1;
    making.events[VIEW_WALL] = add_event(profile, views, VIEW_WALL);
    making.events[VIEW_WAKER] = add_event(profile, views, VIEW_WAKER);
    making.last_end_ns = NEW_ARRAY(uint64_t, profile->threads.count);
    find_cuts(&making);
    if (waits->hides_idle)
        find_idle_threads(&making);
    vector_each(sample, &profile->samples) {
        bool is_hidden = map_get(&making.idle, thread_key(profile, sample->thread));
        if (sample->event != recorded)
            add_running(&making, sample, is_hidden);
        else if (!is_hidden)
            add_wait(&making, *sample);
    }
    vector_free(&profile->samples);
    profile->samples =
        (typeof(profile->samples)){making.made.items, making.made.count, making.made.capacity};
    profile_sort_samples(profile);
    free(making.cuts);
    free(making.last_end_ns);
    map_deinit(&making.idle);
    vector_free(&making.spans);
    return nullptr;
}
