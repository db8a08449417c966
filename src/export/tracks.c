#include "export/tracks.h"

#include "base/map.h"

#include <jansson.h>

void tracks_each(const Selection *selection, void (*visit)(void *context, const Track *track),
                 void *context)
{
    const Profile *profile = selection->profile;
    AUTO_FREE IdList *samples = selection_split_by_thread(selection);
    AUTO(map_deinit) Map busiest = {}; /* by tid */
    for (ThreadId id = 1; id < profile->threads.count; id++) {
        uint32_t tid = profile->threads.items[id].tid;
        uint64_t rival = map_get(&busiest, tid);
        if (tid && tid != UNKNOWN_ID && (!rival || samples[id].count > samples[rival].count))
            map_put(&busiest, tid, id);
    }
    for (ThreadId id = 0; id < profile->threads.count; id++) {
        const Thread *thread = &profile->threads.items[id];
        uint32_t tid = id && map_get(&busiest, thread->tid) == id ? thread->tid : INT32_MAX - id;
        Track track = {thread, thread->name ? names_string(selection->names, thread->name) : "all",
                       *selection, thread->pid && thread->pid != UNKNOWN_ID ? thread->pid : tid,
                       tid};
        vector_each(position, &samples[id])
            *position = selection->samples.items[*position];
        track.selection.samples = samples[id];
        if (samples[id].count)
            visit(context, &track);
        vector_free(&samples[id]);
    }
}

void track_path(const Track *track, const Sample *sample, IdList *labels)
{
    const Profile *profile = track->selection.profile;
    labels->count = 0;
    for (StackId stack = sample->stack; stack; stack = profile->stacks.items[stack].caller)
        for (LocationId at =
                 selection_location(&track->selection, profile->stacks.items[stack].frame);
             at; at = profile->locations.items[at].inlined_into)
            vector_push(labels, at);
    if (stack_end_is_incomplete(sample->end))
        vector_push(labels, 0);
    for (size_t low = 0, high = labels->count; low + 1 < high; low++) {
        uint32_t inner = labels->items[low];
        labels->items[low] = labels->items[--high];
        labels->items[high] = inner;
    }
}

const char *track_label_name(const Selection *selection, uint32_t label)
{
    return label ? names_function(selection->names,
                                  selection->profile->locations.items[label].function)
                 : INCOMPLETE_MARK;
}

void json_print_string(FILE *out, const char *text)
{
    json_auto_t *string = json_string(text);
    json_dumpf(string, out, JSON_ENCODE_ANY);
}
