/* A recording that is watched as it happens, and never written: what sear top shows. */
#pragma once

#include "cli/sampling.h"
#include "cli/view_options.h"

/* Zero it, and set what is above the gap. */
typedef struct Live {
    RecordOptions record;
    ViewOptions views;
    Filter filter;
    bool forgets; /* each refresh starts afresh, where older samples would only fade */

    Sampling sampling;
    bool has_ended;
    Profile window;
    Profile viewed; /* the window again, with views of its waits; unused if it has none */
    Names names;    /* of whichever is to be shown */
    const char *event;
} Live;

/* With no target it takes the whole machine, or else the user's own processes. */
[[nodiscard]] Error *live_start(Live *live, ChildStreams streams);

/* Takes in what has been sampled since the last time. The names and their profile are then new. */
[[nodiscard]] Error *live_refresh(Live *live);

/* Throws it away instead. */
void live_skip(Live *live);

/* Notices the end of the target, and gives the milliseconds within which to be called again. */
uint64_t live_tend(Live *live);

/* Writes the window as a recording, under a name that is not yet taken, which it gives. */
[[nodiscard]] Error *live_save(Live *live, char **path);

/* Gives the exit status. */
int live_finish(Live *live);
void live_deinit(Live *live);
