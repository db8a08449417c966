#include "recorder/describe.h"

#include <sys/utsname.h>

static SampledEvent describe_event(Profile *profile, const EventSpec *spec)
{
    const struct perf_event_attr *attr = &spec->attr;
    return (SampledEvent){.name = profile_intern(profile, spec->name),
                          .unit = event_is_clock(attr) ? UNIT_NANOSECONDS : UNIT_EVENTS,
                          .flags = (attr->exclude_kernel ? EVENT_SKIPS_KERNEL : 0) |
                                   (attr->exclude_user ? EVENT_SKIPS_USER : 0) |
                                   (event_follows_cpu_time(attr) ? EVENT_FOLLOWS_CPU_TIME : 0),
                          .frequency_hz = attr->freq ? attr->sample_freq : 0,
                          .period = attr->freq ? 0 : attr->sample_period};
}

void describe_recording(Profile *profile, const EventSpecList *events, const char *command_line)
{
    vector_each(spec, events)
        vector_push(&profile->events, describe_event(profile, spec));
    if (command_line)
        profile_add_note(profile, 0, "command", command_line);
    struct utsname machine;
    uname(&machine);
    profile_add_note(profile, 0, "host", machine.nodename);
    profile_add_note(profile, 0, "kernel", machine.release);
    profile_add_note(profile, 0, "machine", machine.machine);
    profile_add_note(profile, 0, "recorder", "sear " SEAR_RELEASE);
}
