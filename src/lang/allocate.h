/* Gives each of a function's registers a real one or a stack slot, by a linear scan.
 *
 * r6 to r9 survive calls, and r3 to r5 serve values that meet none. r0 to r2 are left to the
 * emitter, which needs them for what is in slots. */
#pragma once

#include "lang/ir.h"

typedef struct Home {
    uint8_t real;   /* 0 if it has a slot */
    int32_t offset; /* of that, from the frame pointer */
} Home;

typedef struct Allocation {
    Home *homes;         /* by register; the caller frees it */
    uint32_t stack_size; /* the frame and the slots */
} Allocation;

Allocation allocate_registers(const Ir *ir);
