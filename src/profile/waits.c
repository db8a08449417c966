#include "profile/waits.h"

FrameId wait_frame(Profile *profile, const char *name)
{
    ModuleId module =
        intern(&profile->modules, (Module){profile_intern(profile, "[wait]"), 0, BINARY_WAIT,
                                           .flags = MODULE_HAS_FINAL_NAMES});
    FunctionId function =
        intern(&profile->functions, (Function){0, profile_intern(profile, name), module});
    LocationId location = intern(&profile->locations, (Location){.function = function});
    return intern(&profile->frames, (Frame){.location = location});
}

const char *wait_frame_name(const Profile *profile, FrameId frame)
{
    const Function *function = profile_function_at(profile, profile->frames.items[frame].location);
    return profile->modules.items[function->module].kind == BINARY_WAIT
               ? profile_string(profile, function->symbol)
               : nullptr;
}

WaitClass wait_class_named(const char *name)
{
    WaitClass class = 0;
    while (class < WAIT_CLASS_COUNT && strcasecmp(name, wait_class_names[class]) != 0)
        class++;
    return class;
}

int profile_wait_event(const Profile *profile)
{
    vector_each(event, &profile->events)
        if (event->flags & EVENT_HOLDS_WAITS)
            return (int)(event - profile->events.items);
    return -1;
}

static void add_measure(Profile *profile, ThreadId thread, uint32_t measure, uint64_t value)
{
    if (value)
        vector_push(&profile->measures, (ThreadMeasure){thread, measure, value});
}

void profile_add_thread_times(Profile *profile, ThreadId thread, const ThreadClock *clock)
{
    for (uint32_t state = THREAD_RUNNING; state <= THREAD_BLOCKED; state++)
        add_measure(profile, thread, MEASURE_RUNNING_NS + state, clock->total_ns[state]);
    add_measure(profile, thread, MEASURE_WAKEUPS, clock->wakeups);
    add_measure(profile, thread, MEASURE_LONGEST_DELAY_NS, clock->longest_delay_ns);
    for (uint32_t bucket = 0; bucket < DELAY_BUCKETS; bucket++)
        add_measure(profile, thread, MEASURE_FIRST_DELAYS + bucket, clock->delays[bucket]);
}
