/* The one evaluator behind derived figures, top-down and the rules of thumb.
 *
 *     (issued - retired + 4 * recovery) / slots        branch-misses / branches > 0.05 & ...
 *
 * Tokens are parted by spaces, so names may hold hyphens. All quantities are counts or shares, so a
 * difference stops at 0. `<`, `>` and `&` give 0 or 1. Anything unknown is NAN, and spreads. */
#pragma once

typedef struct Variables {
    double (*value)(void *context, const char *name);
    void *context;
} Variables;

/* Every name is looked up, whatever the values. A formula is sear's own, and well formed. */
double formula_evaluate(const char *formula, Variables variables);
