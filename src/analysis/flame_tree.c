#include "analysis/flame_tree.h"

typedef struct Labeller {
    Names *names;
    const CallTree *tree;
    FlameLabels chosen;
} Labeller;

static uint32_t thread_label(void *context, const Sample *sample)
{
    const Labeller *labeller = context;
    NameId name =
        labeller->chosen.of_thread
            ? labeller->chosen.of_thread[sample->thread]
            : names_of_string(labeller->names,
                              labeller->names->profile->threads.items[sample->thread].name);
    return name ? name : NO_LABEL;
}

static uint32_t location_label(void *context, LocationId id)
{
    const Labeller *labeller = context;
    return labeller->chosen.of_function[labeller->names->profile->locations.items[id].function];
}

static uint32_t place_label(void *, LocationId id)
{
    return FLAME_PLACE | id;
}

static int by_name(const void *left, const void *right, void *context)
{
    const Labeller *labeller = context;
    const Names *names = labeller->names;
    return strcmp(names_text(names, call_tree_label(labeller->tree, *(const NodeId *)left)),
                  names_text(names, call_tree_label(labeller->tree, *(const NodeId *)right)));
}

static void plant(CallTree *tree, const Selection *selection, FlameLabels chosen,
                  uint32_t (*of_location)(void *, LocationId))
{
    Names *names = selection->names;
    chosen.of_function = chosen.of_function ? chosen.of_function : names->of_function;
    call_tree_init(tree);
    call_tree_add_samples(tree, selection,
                          &(TreeLabels){thread_label, names_add(names, INCOMPLETE_MARK),
                                        of_location, &(Labeller){names, tree, chosen},
                                        chosen.node_of_sample});
}

static void finish_by_name(CallTree *tree, Names *names)
{
    call_tree_finish(tree);
    call_tree_sort(tree, by_name, &(Labeller){names, .tree = tree});
}

void flame_tree_init(CallTree *tree, const Selection *selection, FlameLabels names)
{
    plant(tree, selection, names, location_label);
    finish_by_name(tree, selection->names);
}

void flame_tree_init_by_place(CallTree *tree, const Selection *selection, NodeId *node_of_sample)
{
    plant(tree, selection, (FlameLabels){.node_of_sample = node_of_sample}, place_label);
}

static uint32_t same_label(const void *merged, NodeId node)
{
    return call_tree_label(merged, node);
}

static void add_reversed(CallTree *tree, const CallTree *merged, Weight least, size_t count,
                         NodeId *nodes)
{
    AUTO_VECTOR VECTOR(Graft) grafts = {};
    AUTO_FREE uint32_t *graft_of = NEW_ARRAY(uint32_t, merged->edges.count);
    for (NodeId node = 0; node < merged->edges.count; node++) {
        graft_of[node] = (uint32_t)grafts.count;
        if (merged->self.items[node].count)
            vector_push(&grafts, (Graft){node, 0, merged->self.items[node]});
    }
    call_tree_add_reversed(tree, grafts.items, grafts.count,
                           &(Reversal){merged, same_label, merged, least});
    for (size_t i = 0; i < count && grafts.count; i++)
        nodes[i] = grafts.items[graft_of[nodes[i]]].onto;
}

typedef struct OpenCall {
    NodeId merged, own;
    Weight before; /* all that came before it */
} OpenCall;

/* Every sample ends in a gap, so that a caller's own time keeps its place among its calls. */
typedef struct Chart {
    CallTree *tree;
    const CallTree *merged;
    Weight least, so_far;
    VECTOR(OpenCall) open; /* the path of the sample before, from the root */
    IdList entered;
} Chart;

static void add_gap(Chart *chart, Weight weight)
{
    CallTree *tree = chart->tree;
    NodeId parent = vector_last(&chart->open).own;
    if (vector_last(&tree->edges).parent != parent || vector_last(&tree->edges).label != FLAME_GAP)
        call_tree_new_child(tree, parent, FLAME_GAP);
    weight_add(&vector_last(&tree->self), weight);
}

/* All the nodes that were made since a call began are under it. */
static void end_call(Chart *chart)
{
    OpenCall call = chart->open.items[--chart->open.count];
    Weight weight = chart->so_far;
    weight_take(&weight, call.before);
    if (weight_reaches(weight, chart->least))
        return;
    chart->tree->edges.count = chart->tree->self.count = call.own;
    add_gap(chart, weight);
}

static void move_to(Chart *chart, NodeId node)
{
    /* A parent's number is lower, so the two paths meet by stepping the higher one up. */
    while (node != vector_last(&chart->open).merged) {
        if (vector_last(&chart->open).merged > node) {
            end_call(chart);
            continue;
        }
        vector_push(&chart->entered, node);
        node = call_tree_parent(chart->merged, node);
    }
    for (; chart->entered.count; chart->entered.count--) {
        node = vector_last(&chart->entered);
        NodeId own = call_tree_new_child(chart->tree, vector_last(&chart->open).own,
                                         call_tree_label(chart->merged, node));
        vector_push(&chart->open, (OpenCall){node, own, chart->so_far});
    }
}

static void add_in_order(Chart *chart, const Selection *selection, NodeId *nodes)
{
    size_t thread_count = selection->profile->threads.count;
    AUTO_FREE IdList *threads = selection_split_by_thread(selection);
    vector_push(&chart->open, (OpenCall){});
    for (IdList *thread = threads; thread < threads + thread_count; thread++) {
        vector_each(i, thread) {
            move_to(chart, nodes[*i]);
            Weight weight = {selection_sample(selection, *i)->period, 1};
            add_gap(chart, weight);
            weight_add(&chart->so_far, weight);
        }
        move_to(chart, 0);
    }
    /* The gaps hold the samples in that same order. */
    NodeId gap = 0;
    uint64_t room = 0;
    for (IdList *thread = threads; thread < threads + thread_count; thread++) {
        vector_each(i, thread) {
            while (!room)
                room = chart->tree->self.items[++gap].count;
            nodes[*i] = gap;
            room--;
        }
        vector_free(thread);
    }
    vector_free(&chart->open);
    vector_free(&chart->entered);
}

void flame_tree_init_shaped(CallTree *tree, const Selection *selection, FlameShape shape,
                            Weight least, NodeId *node_of_sample)
{
    plant(tree, selection, (FlameLabels){.node_of_sample = node_of_sample}, location_label);
    if (shape != FLAME_MERGED) {
        AUTO(call_tree_deinit) CallTree merged = *tree;
        call_tree_init(tree);
        if (shape == FLAME_REVERSED)
            add_reversed(tree, &merged, least, selection->samples.count, node_of_sample);
        else
            add_in_order(&(Chart){tree, &merged, .least = least}, selection, node_of_sample);
    }
    if (shape == FLAME_IN_TIME_ORDER)
        call_tree_finish(tree);
    else
        finish_by_name(tree, selection->names);
}
