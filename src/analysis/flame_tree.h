/* The tree behind a flame graph or folded stacks: thread names, then functions, merged by name and
 * in alphabetical order. Each label is a NameId. */
#pragma once

#include "analysis/call_tree.h"

void flame_tree_init(CallTree *tree, const Selection *selection);
