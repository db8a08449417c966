/* Where a script's frames stand among the native ones, going by what the copied stack shows. */
#pragma once

#include "resolve/live_slots.h"
#include "resolve/script_codes.h"
#include "unwind/walk.h"

/* A native frame of the function that runs bytecode. */
typedef struct Loop {
    uint32_t native;     /* its index */
    uint64_t start, end; /* of its memory */
    /* What it holds: first in registers, and then in that memory. */
    uint32_t register_count, word_count;
    uint64_t words[REGISTER_COUNT + SLOT_SET_SIZE];
    SlotSet live;
} Loop;

/* A sample's user frames, innermost first. */
typedef struct NativeStack {
    const Engine *engine;
    Site *const *sites;
    const Registers *registers;
    uint32_t depth;
    const StackCopy *copy;
    bool is_whole;
    VECTOR(Loop) loops;
} NativeStack;

bool native_stack_is_loop(const NativeStack *stack, uint32_t native);

/* Whether the frame is the interpreter's own, and says nothing about the script. */
bool native_stack_is_machinery(const NativeStack *stack, uint32_t native);

void native_stack_find_loops(NativeStack *stack);

/* Tells the words that each loop still needs from its leftovers. Until then, all count as live. */
void native_stack_find_live_words(NativeStack *stack, LiveSlots *slots);

typedef enum Holding { HELD_NOWHERE, HELD_IN_MEMORY, HELD_IN_REGISTER } Holding;
Holding loop_holding(const Loop *loop, uint64_t value);

/* Finds a pointer from `first` to `last` among the live words, as that to the next instruction is.
 */
Holding loop_pointing(const Loop *loop, uint64_t first, uint64_t last, uint64_t *pointer);

/* For frames that were read while the stack was as it was copied. False if they do not fit it. */
bool script_place_exactly(const NativeStack *stack, Reading *reading);
