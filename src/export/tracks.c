#include "export/tracks.h"

#include <jansson.h>

void tracks_each(const Selection *selection, void (*visit)(void *context, const Track *track),
                 void *context)
{
    const Profile *profile = selection->profile;
    AUTO_FREE IdList *samples = selection_split_by_thread(selection);
    Track track = {.selection = *selection};
    call_tree_init(&track.tree);
    for (ThreadId id = 0; id < profile->threads.count; id++) {
        if (!samples[id].count)
            continue;
        vector_each(position, &samples[id])
            *position = selection->samples.items[*position];
        track.thread = &profile->threads.items[id];
        track.name =
            track.thread->name ? names_string(selection->names, track.thread->name) : "all";
        track.selection.samples = samples[id];
        track.nodes = NEW_ARRAY(NodeId, samples[id].count);
        call_tree_clear(&track.tree);
        call_tree_add_samples(&track.tree, &track.selection,
                              &(TreeLabels){.node_of_sample = track.nodes});
        visit(context, &track);
        free(track.nodes);
        vector_free(&samples[id]);
    }
    call_tree_deinit(&track.tree);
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
