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

typedef enum FlameShape { FLAME_MERGED, FLAME_REVERSED, FLAME_IN_TIME_ORDER } FlameShape;

/* Reversed, it starts from the leaves. In time order, only neighbouring samples merge. */
void flame_tree_init_shaped(CallTree *tree, const Selection *selection, FlameShape shape,
                            NodeId *node_of_sample);
