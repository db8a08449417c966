/* Stacks merged from their roots. What a node's label means is up to whoever builds the tree.
 * Node 0 is the root, and a parent always has a lower number than its children. */
#pragma once

#include "analysis/selection.h"

typedef uint32_t NodeId;

typedef struct TreeEdge {
    NodeId parent;
    uint32_t label;
} TreeEdge;

typedef struct CallTree {
    INTERNED(TreeEdge) edges; /* by node */
    VECTOR(Weight) self;
    /* After call_tree_finish: */
    Weight *total;
    uint32_t
        *first_child; /* node N's children are children[first_child[N] .. first_child[N + 1]) */
    NodeId *children;
} CallTree;

void call_tree_init(CallTree *tree);
void call_tree_deinit(CallTree *tree);

/* Makes the child if it is new. */
NodeId call_tree_child(CallTree *tree, NodeId parent, uint32_t label);

/* Always a new one. A tree is built with this or with call_tree_child, never both. */
NodeId call_tree_new_child(CallTree *tree, NodeId parent, uint32_t label);

typedef struct TreeLabels {
    const uint32_t *of_location;
    /* The node under which a sample's frames hang. */
    NodeId (*root_of)(void *context, CallTree *tree, const Sample *sample);
    void *context;
    NodeId *node_of_sample; /* may be null; gets where each of the selection's samples ends */
} TreeLabels;

void call_tree_add_samples(CallTree *tree, const Selection *selection, const TreeLabels *labels);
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
