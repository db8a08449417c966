#include "export/tracks.h"

#include <jansson.h>

static NodeId root_of(void *context, CallTree *tree, const Sample *sample)
{
    (void)context;
    return stack_end_is_incomplete(sample->end) ? call_tree_child(tree, 0, 0) : 0;
}

void tracks_each(const Selection *selection, void (*visit)(void *context, const Track *track),
                 void *context)
{
    const Profile *profile = selection->profile;
    AUTO_FREE IdList *samples = NEW_ARRAY(IdList, profile->threads.count);
    vector_each(index, &selection->samples)
        vector_push(&samples[profile->samples.items[*index].thread], *index);
    AUTO_FREE uint32_t *labels = NEW_ARRAY(uint32_t, profile->locations.count);
    for (LocationId id = 0; id < profile->locations.count; id++)
        labels[id] = id;
    for (ThreadId id = 0; id < profile->threads.count; id++) {
        if (!samples[id].count)
            continue;
        const Thread *thread = &profile->threads.items[id];
        Track track = {thread, thread->name ? names_string(selection->names, thread->name) : "all",
                       *selection, .nodes = NEW_ARRAY(NodeId, samples[id].count)};
        track.selection.samples = samples[id];
        call_tree_init(&track.tree);
        call_tree_add_samples(&track.tree, &track.selection,
                              &(TreeLabels){labels, root_of, NULL, track.nodes});
        visit(context, &track);
        call_tree_deinit(&track.tree);
        free(track.nodes);
        vector_free(&samples[id]);
    }
}

void track_path(const Track *track, NodeId node, IdList *labels)
{
    size_t depth = 0;
    for (NodeId above = node; above; above = call_tree_parent(&track->tree, above))
        depth++;
    labels->count = 0;
    uint32_t *path = vector_reserve(labels, depth);
    for (labels->count = depth; node; node = call_tree_parent(&track->tree, node))
        path[--depth] = call_tree_label(&track->tree, node);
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
