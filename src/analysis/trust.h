/* How far a set of samples can be trusted, in numbers. view/trust_text.h words them. */
#pragma once

#include "profile/profile.h"

/* A zeroed one has seen nothing. */
typedef struct Trust {
    uint64_t samples;
    uint64_t evidence; /* the number of ordinary samples that they are worth */
    uint64_t ends[STACK_END_COUNT];
    uint64_t incomplete;
    uint64_t guessed;       /* with a step that had no unwind data behind it */
    uint64_t unnamed;       /* taken in code that has no name */
    uint64_t ambiguous;     /* in generated code whose address has had several names */
    uint64_t summed, blind; /* of events whose formats hide how many they were, or what was lost */
    uint64_t in_kernel;
    uint64_t with_script, lacking_script, nearby_script; /* see SAMPLE_HAS_SCRIPT */
    uint64_t sampled_cpu_ns; /* the running time that the samples stand for */
} Trust;

/* `top` is the function that the sample was taken in. */
void trust_add(Trust *trust, const Profile *profile, const Sample *sample, FunctionId top);
void trust_add_all(Trust *trust, const Profile *profile);

/* The first event whose samples stand for running time, or null. */
const SampledEvent *trust_timing_event(const Profile *profile);

/* The running time that a sample stands for; 0 for one of any other event. */
uint64_t trust_running_ns(const Profile *profile, const Sample *sample);
