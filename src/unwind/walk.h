/* The unwinder: registers, stack bytes and rules in; sites and a reason for stopping out.
 * It touches no process and no file of its own, so a test can give it any stack it likes. */
#pragma once

#include "unwind/code_map.h"
#include "unwind/stack_copy.h"
#include "unwind/stack_end.h"

enum { MOST_FRAMES = 1 << 16 };

typedef VECTOR(Site *) SiteList;
typedef VECTOR(Registers) RegistersList;
typedef VECTOR(uint64_t) Trail; /* where a walk found its return addresses */

/* The site of an address in the sampled process, or null if that is not code. */
typedef Site *SiteLocator(void *context, uint64_t process_address);

typedef struct Walk {
    const Arch *arch;
    SiteLocator *locate;
    void *context;
    const StackCopy *stack;
    uint64_t highest_code_address; /* in the process; any bit above its own is a signature */
    bool has_guessed;              /* set when a step had no unwind data behind it */
    RegistersList *frames;         /* gets the registers of each frame; may be null */
    Trail *trail;                  /* the thread's last, which this walk replaces; may be null */
} Walk;

/* Appends the frames, innermost first. */
StackEnd walk_stack(Walk *walk, const Registers *registers, SiteList *sites);
