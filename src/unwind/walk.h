/* The unwinder: registers, stack bytes and rules in; sites and a reason for stopping out.
 * It touches no process and no file of its own, so a test can give it any stack it likes. */
#pragma once

#include "unwind/stack_end.h"
#include "unwind/trail.h"

enum { MOST_FRAMES = 1 << 16 };

typedef VECTOR(Registers) RegistersList;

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
    Trail *trail;                  /* the thread's; may be null, and must be if `frames` is not */
} Walk;

/* Appends the frames, innermost first. */
StackEnd walk_stack(Walk *walk, const Registers *registers, SiteList *sites);
