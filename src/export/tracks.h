/* What the JSON formats share: a selection's samples thread by thread, each as a path of names. */
#pragma once

#include "analysis/selection.h"

typedef struct Track {
    const Thread *thread;
    const char *name; /* printable */
    Selection selection;
    /* Viewers need ids, and one track for each. So these are made up where a thread has none, and
     * for all but the busiest of the names that it has had. */
    uint32_t pid, tid;
} Track;

/* Each track lasts until its visit returns. */
void tracks_each(const Selection *selection, void (*visit)(void *context, const Track *track),
                 void *context);

/* From the root down. A label is a LocationId, or 0 for the mark of an incomplete stack. */
void track_path(const Track *track, const Sample *sample, IdList *labels);

const char *track_label_name(const Selection *selection, uint32_t label);

static inline const Sample *track_sample(const Track *track, size_t index)
{
    return &track->selection.profile->samples.items[track->selection.samples.items[index]];
}

static inline const SampledEvent *selection_event(const Selection *selection)
{
    return &selection->profile->events.items[selection->event];
}

/* The text is printable already. */
void json_print_string(FILE *out, const char *text);
