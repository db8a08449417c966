#include "analysis/flame_tree.h"

typedef struct Labeller {
    Names *names;
    const CallTree *tree;
    NameId incomplete;
    const NameId *of_thread;
} Labeller;

static NodeId root_of(void *context, CallTree *tree, const Sample *sample)
{
    const Labeller *labeller = context;
    NameId name =
        labeller->of_thread
            ? labeller->of_thread[sample->thread]
            : names_of_string(labeller->names,
                              labeller->names->profile->threads.items[sample->thread].name);
    NodeId root = name ? call_tree_child(tree, 0, name) : 0;
    return stack_end_is_incomplete(sample->end) ? call_tree_child(tree, root, labeller->incomplete)
                                                : root;
}

static int by_name(const void *left, const void *right, void *context)
{
    const Labeller *labeller = context;
    const Names *names = labeller->names;
    return strcmp(names_text(names, call_tree_label(labeller->tree, *(const NodeId *)left)),
                  names_text(names, call_tree_label(labeller->tree, *(const NodeId *)right)));
}

void flame_tree_init(CallTree *tree, const Selection *selection, FlameLabels names)
{
    const NameId *of_function =
        names.of_function ? names.of_function : selection->names->of_function;
    const Profile *profile = selection->profile;
    Labeller labeller = {selection->names, tree, names_add(selection->names, INCOMPLETE_MARK),
                         names.of_thread};
    AUTO_FREE uint32_t *labels = NEW_ARRAY(uint32_t, profile->locations.count);
    for (LocationId id = 0; id < profile->locations.count; id++)
        labels[id] = of_function[profile->locations.items[id].function];
    call_tree_init(tree);
    call_tree_add_samples(tree, selection,
                          &(TreeLabels){labels, root_of, &labeller, names.node_of_sample});
    call_tree_finish(tree);
    call_tree_sort(tree, by_name, &labeller);
}

static void add_reversed(CallTree *tree, const CallTree *merged, size_t count, NodeId *nodes)
{
    AUTO_FREE NodeId *moved = NEW_ARRAY(NodeId, merged->edges.count);
    for (NodeId leaf = 0; leaf < merged->edges.count; leaf++)
        for (NodeId node = leaf; node && merged->self.items[leaf].count;
             node = call_tree_parent(merged, node))
            moved[leaf] = call_tree_child(tree, moved[leaf], call_tree_label(merged, node));
    for (size_t i = 0; i < count; i++)
        nodes[i] = moved[nodes[i]];
}

typedef struct OpenCall {
    NodeId merged, own;
} OpenCall;

/* Thread by thread. `open` is the path of the sample before. */
static void add_in_order(CallTree *tree, const CallTree *merged, const Selection *selection,
                         NodeId *nodes)
{
    const Profile *profile = selection->profile;
    AUTO_FREE IdList *of_thread = NEW_ARRAY(IdList, profile->threads.count);
    for (uint32_t i = 0; i < selection->samples.count; i++)
        vector_push(&of_thread[profile->samples.items[selection->samples.items[i]].thread], i);
    AUTO_VECTOR VECTOR(OpenCall) open = {0};
    AUTO_VECTOR IdList entered = {0};
    for (ThreadId thread = 0; thread < profile->threads.count; thread++, open.count = 0) {
        vector_each(i, &of_thread[thread]) {
            /* A parent's number is lower, so the two paths meet by stepping the higher one up. */
            for (NodeId node = nodes[*i], top;
                 node != (top = open.count ? vector_last(&open).merged : 0);) {
                if (top > node) {
                    open.count--;
                    continue;
                }
                vector_push(&entered, node);
                node = call_tree_parent(merged, node);
            }
            for (; entered.count; entered.count--) {
                NodeId node = vector_last(&entered),
                       parent = open.count ? vector_last(&open).own : 0;
                vector_push(&open,
                            (OpenCall){node, call_tree_new_child(tree, parent,
                                                                 call_tree_label(merged, node))});
            }
            nodes[*i] = open.count ? vector_last(&open).own : 0;
        }
        vector_free(&of_thread[thread]);
    }
}

void flame_tree_init_shaped(CallTree *tree, const Selection *selection, FlameShape shape,
                            NodeId *node_of_sample)
{
    flame_tree_init(tree, selection, (FlameLabels){.node_of_sample = node_of_sample});
    if (shape == FLAME_MERGED)
        return;
    AUTO(call_tree_deinit) CallTree merged = *tree;
    call_tree_init(tree);
    if (shape == FLAME_REVERSED)
        add_reversed(tree, &merged, selection->samples.count, node_of_sample);
    else
        add_in_order(tree, &merged, selection, node_of_sample);
    for (size_t i = 0; i < selection->samples.count; i++)
        weight_add(
            &tree->self.items[node_of_sample[i]],
            (Weight){selection->profile->samples.items[selection->samples.items[i]].period, 1});
    call_tree_finish(tree);
    if (shape == FLAME_REVERSED)
        call_tree_sort(tree, by_name, &(Labeller){selection->names, .tree = tree});
}
