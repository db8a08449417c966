/* A user stack is unwound by sear and not by the kernel, so a program never has one in hand. It has
 * the stack copied, and gets a ticket that sear can exchange for the frames. The copier, which is
 * written in C, includes this too. */
#pragma once

enum {
    TICKET_NONE, /* what a map gives for a key that it lacks */
    TICKET_LOST, /* there was no room for the copy */
    /* Any other has its CPU plus one above this bit, and below it a count of that CPU's copies. */
    TICKET_CPU_SHIFT = 48,
};

/* What the copier takes of a program's 512 bytes of stack. */
enum { COPIER_STACK_SIZE = 160 };
