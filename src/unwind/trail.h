/* The outer frames of a thread's last whole stack.
 *
 * Most are still there at its next sample. A plain step depends only on its site, the stack and
 * frame pointers, and one or two words of the stack. So where those are as they were, a walk can
 * take the rest of its frames from the trail, and gets just what it would have got by stepping. */
#pragma once

#include "unwind/code_map.h"
#include "unwind/stack_copy.h"

typedef VECTOR(Site *) SiteList;

/* A frame that is in a call, and what the step to its caller read. */
typedef struct Footprint {
    Site *site;
    uint64_t sp, fp;
    uint64_t return_slot, return_word;
    uint64_t fp_slot; /* 0 if it leaves its caller's frame pointer in the register */
    bool needs_fp;    /* to step from here to the end */
} Footprint;

typedef VECTOR(Footprint) Footprints;

/* A zeroed one is empty. Its sites are borrowed, and hold for one layout of one process. */
typedef struct Trail {
    Footprints known; /* outermost first */
    Footprints fresh; /* innermost first: the plain steps that led to the frame in hand */
} Trail;

void trail_deinit(Trail *trail);

/* Starts a walk. Drops the frames whose callers are no longer as they were. */
void trail_check(Trail *trail, const Arch *arch, StackReader *stack);

/* Notes a step that `rule` made; null for a guess, or for a frame that was in no call. */
void trail_step(Trail *trail, const Arch *arch, const Rule *rule, Site *site,
                const Registers *frame, const Registers *caller, StackReader *stack);

/* Ends the walk if it has come to a known frame, and then appends that frame's callers. */
bool trail_rejoin(Trail *trail, const Arch *arch, const Site *site, const Registers *frame,
                  SiteList *sites);

/* Ends a walk that has come to the entry by itself. */
void trail_end_at(Trail *trail, Site *entry, uint64_t sp);
