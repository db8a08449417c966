#include "analysis/call_tree.h"

void call_tree_init(CallTree *tree)
{
    *tree = (CallTree){0};
    vector_push(&tree->edges, (TreeEdge){UINT32_MAX, 0});
    vector_cover(&tree->self, 0);
}

void call_tree_deinit(CallTree *tree)
{
    interned_free(&tree->edges);
    vector_free(&tree->self);
    free(tree->total);
    free(tree->first_child);
    free(tree->children);
}

NodeId call_tree_child(CallTree *tree, NodeId parent, uint32_t label)
{
    /* Most nodes have one child, made right after them: that needs no trip to the hash table. */
    const TreeEdge *next = &tree->edges.items[parent + 1];
    if (parent + 1 < tree->edges.count && next->parent == parent && next->label == label)
        return parent + 1;
    NodeId child = intern(&tree->edges, (TreeEdge){parent, label});
    if (child == tree->self.count)
        vector_push(&tree->self, (Weight){0});
    return child;
}

NodeId call_tree_new_child(CallTree *tree, NodeId parent, uint32_t label)
{
    vector_push(&tree->edges, (TreeEdge){parent, label});
    vector_push(&tree->self, (Weight){0});
    return (NodeId)tree->edges.count - 1;
}

/* Where each stack ended up under one root. Nothing need be cleared between roots. */
typedef struct Placement {
    NodeId root_plus_one, node;
} Placement;

typedef struct Planting {
    CallTree *tree;
    const Selection *selection;
    const uint32_t *label_of_location;
    Placement *placements;
    IdList unplaced, inlined;
} Planting;

static NodeId add_frame(Planting *planting, NodeId node, FrameId frame)
{
    const Location *locations = planting->selection->profile->locations.items;
    LocationId location = selection_location(planting->selection, frame);
    for (; locations[location].inlined_into; location = locations[location].inlined_into)
        vector_push(&planting->inlined, location);
    node = call_tree_child(planting->tree, node, planting->label_of_location[location]);
    for (IdList *inlined = &planting->inlined; inlined->count; inlined->count--)
        node = call_tree_child(planting->tree, node,
                               planting->label_of_location[vector_last(inlined)]);
    return node;
}

static NodeId place(Planting *planting, NodeId root, StackId stack)
{
    const Stack *stacks = planting->selection->profile->stacks.items;
    IdList *unplaced = &planting->unplaced;
    for (; stack && planting->placements[stack].root_plus_one != root + 1;
         stack = stacks[stack].caller)
        vector_push(unplaced, stack);
    NodeId node = stack ? planting->placements[stack].node : root;
    for (; unplaced->count; unplaced->count--) {
        node = add_frame(planting, node, stacks[vector_last(unplaced)].frame);
        planting->placements[vector_last(unplaced)] = (Placement){root + 1, node};
    }
    return node;
}

/* A counting sort. Fills `members` with the indexes below `count` grouped by `group_of`, and
 * gives where each of the groups starts, with the end as one more. */
static uint32_t *group(size_t count, const uint32_t *group_of, size_t group_count,
                       uint32_t *members)
{
    uint32_t *starts = NEW_ARRAY(uint32_t, group_count + 2);
    for (size_t i = 0; i < count; i++)
        starts[group_of[i] + 2]++;
    for (size_t i = 2; i < group_count + 2; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        members[starts[group_of[i] + 1]++] = (uint32_t)i;
    return starts;
}

void call_tree_add_samples(CallTree *tree, const Selection *selection, const TreeLabels *labels)
{
    const Profile *profile = selection->profile;
    size_t count = selection->samples.count;
    AUTO_FREE NodeId *roots = NEW_ARRAY(NodeId, count);
    for (size_t i = 0; i < count; i++)
        roots[i] = labels->root_of(labels->context, tree,
                                   &profile->samples.items[selection->samples.items[i]]);
    /* Taking one root at a time, each stack is walked once for it. */
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, count);
    free(group(count, roots, tree->edges.count, order));
    Planting planting = {tree, selection, labels->of_location,
                         .placements = NEW_ARRAY(Placement, profile->stacks.count)};
    for (size_t i = 0; i < count; i++) {
        const Sample *sample = &profile->samples.items[selection->samples.items[order[i]]];
        NodeId node = place(&planting, roots[order[i]], sample->stack);
        weight_add(&tree->self.items[node], (Weight){sample->period, 1});
        if (labels->node_of_sample)
            labels->node_of_sample[order[i]] = node;
    }
    free(planting.placements);
    vector_free(&planting.unplaced);
    vector_free(&planting.inlined);
}

void call_tree_finish(CallTree *tree)
{
    size_t count = tree->edges.count;
    tree->total = NEW_ARRAY(Weight, count);
    AUTO_FREE NodeId *parents = NEW_ARRAY(NodeId, count);
    for (size_t node = count; node-- > 0;) {
        weight_add(&tree->total[node], tree->self.items[node]);
        parents[node] = node ? call_tree_parent(tree, (NodeId)node) : (NodeId)count;
        if (node)
            weight_add(&tree->total[parents[node]], tree->total[node]);
    }
    tree->children = NEW_ARRAY(NodeId, count);
    tree->first_child = group(count, parents, count + 1, tree->children);
}

void call_tree_sort(CallTree *tree, int (*compare)(const void *, const void *, void *),
                    void *context)
{
    for (size_t node = 0; node < tree->edges.count; node++) {
        size_t count = tree->first_child[node + 1] - tree->first_child[node];
        if (count > 1)
            qsort_r(tree->children + tree->first_child[node], count, sizeof(NodeId), compare,
                    context);
    }
}

void call_tree_walk(const CallTree *tree, TreeVisitor visitor)
{
    typedef struct Level {
        NodeId node;
        uint32_t next_child;
    } Level;
    AUTO_VECTOR VECTOR(Level) path = {0};
    if (visitor.enter(visitor.context, 0, 0))
        vector_push(&path, (Level){0, tree->first_child[0]});
    while (path.count) {
        Level *level = &vector_last(&path);
        if (level->next_child == tree->first_child[level->node + 1]) {
            if (visitor.leave)
                visitor.leave(visitor.context, level->node);
            path.count--;
            continue;
        }
        NodeId child = tree->children[level->next_child++];
        if (visitor.enter(visitor.context, child, path.count))
            vector_push(&path, (Level){child, tree->first_child[child]});
    }
}
