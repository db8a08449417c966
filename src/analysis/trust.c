#include "analysis/trust.h"

#include "base/clock.h"

static bool follows_time(const SampledEvent *event)
{
    return event->flags & EVENT_FOLLOWS_CPU_TIME &&
           (event->unit == UNIT_NANOSECONDS || event->frequency_hz);
}

const SampledEvent *trust_timing_event(const Profile *profile)
{
    vector_each(event, &profile->events)
        if (follows_time(event))
            return event;
    return nullptr;
}

uint64_t trust_running_ns(const Profile *profile, const Sample *sample)
{
    const SampledEvent *event = &profile->events.items[sample->event];
    return !follows_time(event) || event != trust_timing_event(profile) ? 0
           : event->unit == UNIT_NANOSECONDS ? sample->period
                                             : NS_PER_SECOND / event->frequency_hz;
}

static void add_flags(Trust *trust, unsigned flags)
{
    trust->guessed += flags & SAMPLE_GUESSED;
    trust->ambiguous += (flags & SAMPLE_AMBIGUOUS) != 0;
    trust->with_script += (flags & SAMPLE_HAS_SCRIPT) != 0;
    trust->lacking_script += (flags & SAMPLE_LACKS_SCRIPT) != 0;
    trust->nearby_script += (flags & SAMPLE_SCRIPT_NEARBY) != 0;
}

void trust_add(Trust *trust, const Profile *profile, const Sample *sample, FunctionId top)
{
    const Function *function = &profile->functions.items[top];
    const SampledEvent *event = &profile->events.items[sample->event];
    trust->samples++;
    trust->summed += (event->flags & EVENT_IS_SUMMED) != 0;
    trust->blind += (event->flags & EVENT_HIDES_LOSSES) != 0;
    trust->ends[sample->end < STACK_END_COUNT ? sample->end : STACK_NOT_COPIED]++;
    trust->incomplete += stack_end_is_incomplete(sample->end);
    if (sample->flags)
        add_flags(trust, sample->flags);
    trust->unnamed += !function->symbol;
    trust->in_kernel += profile->modules.items[function->module].kind == BINARY_KERNEL;
    trust->sampled_cpu_ns += trust_running_ns(profile, sample);
    /* A long wait is timed exactly, and is as good as a sample in each of its milliseconds. */
    trust->evidence += event->flags & (EVENT_HOLDS_WAITS | EVENT_SPANS_TIME)
                           ? MAX(sample->period / NS_PER_MS, 1)
                           : 1;
}

void trust_add_all(Trust *trust, const Profile *profile)
{
    AUTO_FREE FunctionId *tops = profile_top_functions(profile);
    for (size_t i = 0; i < profile->samples.count; i++)
        trust_add(trust, profile, &profile->samples.items[i], tops[i]);
}
