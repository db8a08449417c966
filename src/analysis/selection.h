/* The samples that a view is about. Filtering never changes the profile. */
#pragma once

#include "analysis/trust.h"
#include "profile/names.h"

enum { ALL_EVENTS = -1 };

/* An empty list lets everything through. */
typedef struct Filter {
    StringList thread_names, modules, symbols;
    StringList labels; /* NAME=TEXT */
    IdList pids, tids, cpus;
    const char *time; /* see analysis/time_filter.h */
    bool hides_inlined, hides_kernel, hides_user;
} Filter;

void filter_deinit(Filter *filter);

/* Whether the filter's modules and symbols let a function through. */
bool filter_accepts_function(const Filter *filter, const Names *names, FunctionId function);

bool filter_accepts_thread(const Filter *filter, Names *names, ThreadId thread);

/* Which of a sample's frames must pass the modules and symbols. */
typedef enum CodeMatch { MATCH_NO_FRAME, MATCH_TOP_FRAME, MATCH_ANY_FRAME } CodeMatch;

typedef struct Weight {
    uint64_t period, count;
} Weight;

static inline void weight_add(Weight *sum, Weight more)
{
    sum->period += more.period;
    sum->count += more.count;
}

static inline void weight_take(Weight *sum, Weight part)
{
    sum->period -= part.period;
    sum->count -= part.count;
}

static inline bool weight_reaches(Weight weight, Weight least)
{
    return weight.period >= least.period && weight.count >= least.count;
}

typedef struct Selection {
    const Profile *profile;
    Names *names;
    const Filter *filter;
    int event;
    IdList samples; /* their indexes, in order */
    Weight weight;
    Weight unfiltered;       /* of the event's samples in the chosen times and CPUs */
    Trust trust;             /* of the chosen samples */
    uint64_t sampled_cpu_ns; /* of all the profile's samples, chosen or not */
} Selection;

[[nodiscard]] Error *selection_init(Selection *selection, Names *names, const Filter *filter,
                                    int event, CodeMatch match);
void selection_deinit(Selection *selection);

/* The event of that name, with or without its modifiers. For null, the first that has samples. */
[[nodiscard]] Error *selection_find_event(const Profile *profile, const char *name, int *event);

static inline const Sample *selection_sample(const Selection *selection, size_t position)
{
    return &selection->profile->samples.items[selection->samples.items[position]];
}

/* A new array of new lists, by thread: the positions of its samples in the selection. */
IdList *selection_split_by_thread(const Selection *selection);

/* The location that a view shows as a frame's innermost. */
static inline LocationId selection_location(const Selection *selection, FrameId frame)
{
    LocationId location = selection->profile->frames.items[frame].location;
    return selection->filter->hides_inlined ? profile_outermost(selection->profile, location)
                                            : location;
}
