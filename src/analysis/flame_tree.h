/* The tree behind a flame graph or folded stacks: thread names, then functions, merged by name and
 * in alphabetical order. Each label is a NameId. */
#pragma once

#include "analysis/call_tree.h"

/* Either may be null, for the usual names. A thread whose name is 0 gets no node. */
typedef struct FlameLabels {
    const NameId *of_thread, *of_function;
} FlameLabels;

void flame_tree_init(CallTree *tree, const Selection *selection, FlameLabels names);
