/* How far to trust a recording, in words. Every view says it the same way. */
#pragma once

#include "analysis/trust.h"

/* A new string, such as "3,004 samples, 0 lost, 99.8% whole stacks (6 incomplete)". */
char *trust_summary(const Trust *trust, const Totals *totals);

/* Appends what a reader should know before drawing conclusions, each with its cure. `shown` counts
 * the samples in view, and of `all` it needs the whole recording's samples and CPU time. */
void trust_warnings(const Profile *profile, const Trust *shown, const Trust *all,
                    StringList *warnings);

typedef struct StackEndText {
    const char *key; /* for JSON */
    const char *cause, *cure;
} StackEndText;

extern const StackEndText stack_end_texts[STACK_END_COUNT];
