#include "cli/view_options.h"

#include "base/clock.h"
#include "cli/arguments.h"
#include "profile/waits.h"

enum { OPTION_VIEW = 0x280, OPTION_CLASS, OPTION_LEAST, OPTION_HIDE_IDLE };

static const struct argp_option view_options[] = {
    {nullptr, 0, nullptr, 0, "For a recording made with --off-cpu:", 6},
    {"view", OPTION_VIEW, "WHAT", 0, "Weigh by cpu, off-cpu, wall (the default) or waker", 0},
    {"class", OPTION_CLASS, "NAME,...", 0,
     "Only these waits: lock, gil, sleep, disk, network, pipe, poll, child, page-fault, other, or "
     "cpu",
     0},
    {"min-wait", OPTION_LEAST, "TIME", 0, "Only waits of at least this long, such as 500us or 2ms",
     0},
    {"hide-idle", OPTION_HIDE_IDLE, nullptr, 0, "Leave out threads that hardly ever run or wake",
     0},
    {},
};

static TimeView view_named(const char *name)
{
    TimeView view = VIEW_COUNT - 1;
    while (view && !string_equals(name, time_view_names[view]))
        view--;
    return view;
}

static unsigned parse_classes(const char *text)
{
    unsigned classes = 0;
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        AUTO_FREE char *name =
            string_format("[%s]", string_equals(word, "page-fault") ? "page fault" : word);
        WaitClass class = string_equals(word, "cpu") ? WAIT_FOR_CPU : wait_class_named(name);
        if (class == WAIT_CLASS_COUNT)
            arguments_check(
                error_new("--class takes lock, gil, sleep, disk, network, pipe, poll, child, "
                          "page-fault, other or cpu, not '%s'",
                          word));
        classes |= 1U << class | (class == WAIT_FOR_CPU ? 1U << WAIT_PREEMPTED : 0);
    }
    return classes;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    ViewOptions *chosen = state->input;
    if (key == OPTION_VIEW && !(chosen->view = view_named(text)))
        arguments_check(error_new("--view takes cpu, off-cpu, wall or waker, not '%s'", text));
    else if (key == OPTION_CLASS)
        chosen->waits.classes |= parse_classes(text);
    else if (key == OPTION_LEAST)
        chosen->waits.least_ns = arguments_duration("--min-wait", text);
    else if (key == OPTION_HIDE_IDLE)
        chosen->waits.hides_idle = true;
    else if (key != OPTION_VIEW)
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp view_argp = {view_options, .parser = parse_option};

bool view_options_need_waits(const ViewOptions *options)
{
    const WaitFilter *waits = &options->waits;
    return options->view > VIEW_CPU || waits->classes || waits->least_ns || waits->hides_idle;
}

static bool has_wakers(const Profile *profile)
{
    for (FrameId frame = 1; frame < profile->frames.count; frame++)
        if (wait_frame_name(profile, frame) &&
            string_equals(wait_frame_name(profile, frame), WAKER_MARK))
            return true;
    return false;
}

/* A file that was exported in one view, or that has no waits. */
static Error *choose_existing(const ViewOptions *options, const Profile *profile, bool filters,
                              const char **event)
{
    vector_each(known, &profile->events)
        if (!filters && options->view &&
            string_equals(profile_string(profile, known->name), time_view_names[options->view]))
            return *event = time_view_names[options->view], nullptr;
    return view_options_need_waits(options)
               ? error_advise(error_new("this recording has no waits"), "Record with --off-cpu.")
               : nullptr;
}

Error *view_options_apply(const ViewOptions *options, Profile *profile, Filter *filter,
                          const char **event)
{
    bool picks_waits = options->waits.classes || options->waits.least_ns;
    bool filters = picks_waits || options->waits.hides_idle;
    if (profile_wait_event(profile) < 0)
        return choose_existing(options, profile, filters, event);
    if (options->is_optional && !options->view && !filters)
        return nullptr;
    TimeView view = options->view ? options->view
                    : *event      ? view_named(*event)
                    : picks_waits ? VIEW_OFF_CPU
                                  : VIEW_WALL;
    if (view == VIEW_WAKER && !has_wakers(profile))
        return error_advise(error_new("this recording has no wakers"),
                            "Only BPF can see them: record with sudo, or see sear doctor.");
    if (view == VIEW_WALL && !trust_timing_event(profile))
        profile_add_note(
            profile, 0, NOTE_WARNING,
            "running time is missing from the wall view: no clock was sampled at a known rate");
    const SampledEvent *running =
        trust_timing_event(profile) ? trust_timing_event(profile) : profile->events.items;
    if (!*event)
        *event = view == VIEW_CPU ? profile_string(profile, running->name) : time_view_names[view];
    unsigned views =
        (1U << view | options->other_views) & ~(has_wakers(profile) ? 0 : 1U << VIEW_WAKER);
    return time_views_make(profile, views, &options->waits, filter);
}
