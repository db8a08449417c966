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
    call_tree_add_samples(tree, selection, &(TreeLabels){labels, root_of, &labeller, NULL});
    call_tree_finish(tree);
    call_tree_sort(tree, by_name, &labeller);
}
