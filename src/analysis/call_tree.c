#include "analysis/call_tree.h"

enum { BATCH_SIZE = 64 };

typedef struct Placement {
    uint32_t round;
    NodeId node;
} Placement;

void call_tree_init(CallTree *tree)
{
    *tree = (CallTree){};
    call_tree_new_child(tree, UINT32_MAX, 0);
}

void call_tree_deinit(CallTree *tree)
{
    vector_free(&tree->edges);
    vector_free(&tree->self);
    map_deinit(&tree->forks);
    free(tree->placements);
    free(tree->total);
    free(tree->first_child);
    free(tree->children);
}

NodeId call_tree_new_child(CallTree *tree, NodeId parent, uint32_t label)
{
    vector_push(&tree->edges, (TreeEdge){parent, label});
    vector_push(&tree->self, (Weight){});
    return (NodeId)tree->edges.count - 1;
}

/* Most nodes have one child, made right after them: that needs no trip to the hash table. */
NodeId call_tree_child(CallTree *tree, NodeId parent, uint32_t label)
{
    if (parent + 1 == tree->edges.count)
        return call_tree_new_child(tree, parent, label);
    if (call_tree_parent(tree, parent + 1) == parent && call_tree_label(tree, parent + 1) == label)
        return parent + 1;
    NodeId child = (NodeId)map_get(&tree->forks, map_pair(parent, label));
    if (!child)
        map_put(&tree->forks, map_pair(parent, label),
                child = call_tree_new_child(tree, parent, label));
    return child;
}

typedef struct Planting {
    CallTree *tree;
    const Selection *selection;
    const TreeLabels *labels;
    IdList unplaced, inlined;
} Planting;

static NodeId add_location(const Planting *planting, NodeId node, LocationId location)
{
    const TreeLabels *labels = planting->labels;
    return call_tree_child(planting->tree, node,
                           labels->of_location ? labels->of_location(labels->context, location)
                                               : location);
}

static NodeId add_frame(Planting *planting, NodeId node, FrameId frame)
{
    const Location *locations = planting->selection->profile->locations.items;
    LocationId location = selection_location(planting->selection, frame);
    for (; locations[location].inlined_into; location = locations[location].inlined_into)
        vector_push(&planting->inlined, location);
    node = add_location(planting, node, location);
    for (IdList *inlined = &planting->inlined; inlined->count; inlined->count--)
        node = add_location(planting, node, vector_last(inlined));
    return node;
}

/* Adds to `unplaced` the stack and those of its callers that this round lacks, callers first. */
static void list_unplaced(Planting *planting, StackId stack)
{
    const Stack *stacks = planting->selection->profile->stacks.items;
    CallTree *tree = planting->tree;
    IdList *unplaced = &planting->unplaced;
    size_t first = unplaced->count;
    for (; tree->placements[stack].round != tree->round; stack = stacks[stack].caller) {
        tree->placements[stack].round = tree->round;
        vector_push(unplaced, stack);
    }
    for (size_t last = unplaced->count; first + 1 < last; first++) {
        StackId inner = unplaced->items[first];
        unplaced->items[first] = unplaced->items[--last];
        unplaced->items[last] = inner;
    }
}

/* Nearly every read here would miss the cache, and each names the next. So the samples go through
 * each step together, and their waits overlap. */
static void place_batch(Planting *planting, const uint32_t *positions, size_t count)
{
    const Profile *profile = planting->selection->profile;
    const Stack *stacks = profile->stacks.items;
    CallTree *tree = planting->tree;
    const Sample *samples[BATCH_SIZE];
    for (size_t i = 0; i < count; i++)
        samples[i] = selection_sample(planting->selection, positions[i]);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&tree->placements[samples[i]->stack]);
        __builtin_prefetch(&stacks[samples[i]->stack]);
    }
    planting->unplaced.count = 0;
    for (size_t i = 0; i < count; i++)
        list_unplaced(planting, samples[i]->stack);
    vector_each(id, &planting->unplaced)
        __builtin_prefetch(profile_top_frame(profile, *id));
    vector_each(id, &planting->unplaced)
        __builtin_prefetch(&profile->locations.items[profile_top_frame(profile, *id)->location]);
    vector_each(id, &planting->unplaced)
        tree->placements[*id].node =
            add_frame(planting, tree->placements[stacks[*id].caller].node, stacks[*id].frame);
    for (size_t i = 0; i < count; i++) {
        NodeId node = tree->placements[samples[i]->stack].node;
        weight_add(&tree->self.items[node], (Weight){samples[i]->period, 1});
        if (planting->labels->node_of_sample)
            planting->labels->node_of_sample[positions[i]] = node;
    }
}

static NodeId root_of(CallTree *tree, const TreeLabels *labels, const Sample *sample)
{
    uint32_t group = labels->of_group ? labels->of_group(labels->context, sample) : NO_LABEL;
    NodeId root = group == NO_LABEL ? 0 : call_tree_child(tree, 0, group);
    return stack_end_is_incomplete(sample->end) ? call_tree_child(tree, root, labels->of_mark)
                                                : root;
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
        roots[i] = root_of(tree, labels, selection_sample(selection, i));
    /* Each root has a round of its own, in which a stack is walked only once. */
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, count);
    AUTO_FREE uint32_t *starts = group(count, roots, tree->edges.count, order);
    if (!tree->placements)
        tree->placements = NEW_ARRAY(Placement, profile->stacks.count);
    Planting planting = {tree, selection, .labels = labels};
    for (NodeId root = 0; starts[root] < count; root++) {
        tree->placements[0] = (Placement){++tree->round, root};
        for (size_t i = starts[root]; i < starts[root + 1]; i += BATCH_SIZE)
            place_batch(&planting, order + i, MIN(starts[root + 1] - i, BATCH_SIZE));
    }
    vector_free(&planting.unplaced);
    vector_free(&planting.inlined);
}

/* One level at a time, so that a branch's whole weight is known before it is followed. Until then
 * it is its node's own. */
void call_tree_add_reversed(CallTree *tree, Graft *grafts, size_t count, const Reversal *reversal)
{
    AUTO_VECTOR IdList moving = {};
    for (uint32_t i = 0; i < count; i++) {
        weight_add(&tree->self.items[grafts[i].onto], grafts[i].weight);
        vector_push(&moving, i);
    }
    while (moving.count) {
        size_t kept = 0;
        vector_each(i, &moving)
            if (weight_reaches(tree->self.items[grafts[*i].onto], reversal->least) &&
                grafts[*i].from &&
                reversal->label_of(reversal->context, grafts[*i].from) != NO_LABEL)
                moving.items[kept++] = *i;
        moving.count = kept;
        vector_each(i, &moving) {
            Graft *graft = &grafts[*i];
            weight_take(&tree->self.items[graft->onto], graft->weight);
            graft->onto = call_tree_child(tree, graft->onto,
                                          reversal->label_of(reversal->context, graft->from));
            weight_add(&tree->self.items[graft->onto], graft->weight);
            graft->from = call_tree_parent(reversal->source, graft->from);
        }
    }
}

void call_tree_finish(CallTree *tree)
{
    map_deinit(&tree->forks);
    free(tree->placements);
    tree->placements = nullptr;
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
    AUTO_VECTOR VECTOR(Level) path = {};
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
