#include "analysis/trust.h"

#include "base/clock.h"

const SampledEvent *trust_timing_event(const Profile *profile)
{
    vector_each(event, &profile->events)
        if (event->flags & EVENT_FOLLOWS_CPU_TIME &&
            (event->unit == UNIT_NANOSECONDS || event->frequency_hz))
            return event;
    return NULL;
}

void trust_add(Trust *trust, const Profile *profile, const Sample *sample)
{
    const Function *function =
        profile_function_at(profile, profile_top_frame(profile, sample->stack)->location);
    const SampledEvent *event = &profile->events.items[sample->event];
    trust->samples++;
    trust->summed += (event->flags & EVENT_IS_SUMMED) != 0;
    trust->blind += (event->flags & EVENT_HIDES_LOSSES) != 0;
    trust->ends[sample->end < STACK_END_COUNT ? sample->end : STACK_NOT_COPIED]++;
    trust->incomplete += stack_end_is_incomplete(sample->end);
    trust->guessed += sample->flags & SAMPLE_GUESSED;
    trust->ambiguous += (sample->flags & SAMPLE_AMBIGUOUS) != 0;
    trust->unnamed += !function->symbol;
    trust->in_kernel += profile->modules.items[function->module].kind == BINARY_KERNEL;
    if (event == trust_timing_event(profile))
        trust->sampled_cpu_ns +=
            event->unit == UNIT_NANOSECONDS ? sample->period : NS_PER_SECOND / event->frequency_hz;
}

void trust_add_all(Trust *trust, const Profile *profile)
{
    vector_each(sample, &profile->samples)
        trust_add(trust, profile, sample);
}
