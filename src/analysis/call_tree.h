/* Stacks merged from their roots. What a node's label means is up to whoever builds the tree.
 * Node 0 is the root, and a parent always has a lower number than its children. */
#pragma once

#include "analysis/selection.h"
#include "base/map.h"

typedef uint32_t NodeId;

typedef struct TreeEdge {
    NodeId parent;
    uint32_t label;
} TreeEdge;

typedef struct CallTree {
    VECTOR(TreeEdge) edges; /* by node */
    VECTOR(Weight) self;
    /* Until call_tree_finish: */
    Map forks; /* by edge: each child that does not come right after its parent */
    struct Placement *placements; /* by stack: where it ended up, and in which round */
    uint32_t round;
    /* After it, node N's children are children[first_child[N] .. first_child[N + 1]). */
    Weight *total;
    uint32_t *first_child;
    NodeId *children;
} CallTree;

void call_tree_init(CallTree *tree);
void call_tree_deinit(CallTree *tree);

/* Makes the child if it is new. */
NodeId call_tree_child(CallTree *tree, NodeId parent, uint32_t label);

/* Always a new one. A tree is built with this or with call_tree_child, never both. */
NodeId call_tree_new_child(CallTree *tree, NodeId parent, uint32_t label);

enum { NO_LABEL = UINT32_MAX };

/* A sample's path is its group, if it has one; a mark, if its stack is incomplete; and its frames.
 */
typedef struct TreeLabels {
    uint32_t (*of_group)(void *context, const Sample *sample); /* may be null, or give NO_LABEL */
    uint32_t of_mark;
    uint32_t (*of_location)(void *context, LocationId location); /* null for its own id */
    void *context;
    NodeId *node_of_sample; /* may be null; gets where each of the selection's samples ends */
} TreeLabels;

void call_tree_add_samples(CallTree *tree, const Selection *selection, const TreeLabels *labels);

/* Some weight on its way through one tree, whose path is being copied into another. */
typedef struct Graft {
    NodeId from, onto;
    Weight weight;
} Graft;

typedef struct Reversal {
    const CallTree *source;
    uint32_t (*label_of)(const void *context, NodeId node); /* NO_LABEL ends a path */
    const void *context;
    Weight least; /* a lighter branch is not followed */
} Reversal;

/* Adds the path from each graft's node up to the source's root, and sets where it ends. */
void call_tree_add_reversed(CallTree *tree, Graft *grafts, size_t count, const Reversal *reversal);

void call_tree_finish(CallTree *tree);

/* `compare` gets pointers to two sibling nodes' ids. */
void call_tree_sort(CallTree *tree, int (*compare)(const void *, const void *, void *),
                    void *context);

#define call_tree_each_child(child, tree, node)                                                    \
    for (const NodeId *child = (tree)->children + (tree)->first_child[node];                       \
         child < (tree)->children + (tree)->first_child[(node) + 1]; child++)

static inline uint32_t call_tree_label(const CallTree *tree, NodeId node)
{
    return tree->edges.items[node].label;
}

static inline NodeId call_tree_parent(const CallTree *tree, NodeId node)
{
    return tree->edges.items[node].parent;
}

typedef struct TreeVisitor {
    bool (*enter)(void *context, NodeId node, size_t depth); /* false skips it, and all below */
    void (*leave)(void *context, NodeId node);               /* may be null */
    void *context;
} TreeVisitor;

/* Depth first from the root, without recursion: stacks can be tens of thousands deep. */
void call_tree_walk(const CallTree *tree, TreeVisitor visitor);
