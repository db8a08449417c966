/* The tree behind a flame graph or folded stacks: thread names, then functions, merged by name and
 * in alphabetical order. Each label is a NameId. */
#pragma once

#include "analysis/call_tree.h"

/* Either may be null, for the usual names. A thread whose name is 0 gets no node. */
typedef struct FlameLabels {
    const NameId *of_thread, *of_function;
    NodeId *node_of_sample; /* may be null; gets where each of the selection's samples ends */
} FlameLabels;

void flame_tree_init(CallTree *tree, const Selection *selection, FlameLabels names);

/* With a node for each place in a function, whose label is FLAME_PLACE plus its LocationId. The
 * tree is left unfinished. */
constexpr uint32_t FLAME_PLACE = UINT32_C(1) << 31;
void flame_tree_init_by_place(CallTree *tree, const Selection *selection, NodeId *node_of_sample);

typedef enum FlameShape { FLAME_MERGED, FLAME_REVERSED, FLAME_IN_TIME_ORDER } FlameShape;

/* In time order, the label of a leaf that only keeps its neighbours apart. */
enum { FLAME_GAP = NO_LABEL };

/* Reversed, it starts from the leaves. In time order, only neighbouring samples merge. Either would
 * be many times the size of the merged tree, so they leave out what stands on a node that is
 * lighter than `least`. */
void flame_tree_init_shaped(CallTree *tree, const Selection *selection, FlameShape shape,
                            Weight least, NodeId *node_of_sample);
