/* Why a walk up a stack ended. These numbers are stored in recordings. */
#pragma once

#include <stdint.h>

typedef enum StackEnd : uint8_t {
    STACK_WHOLE,          /* it reached the thread's entry */
    STACK_NOT_ASKED_FOR,  /* the recording has no call stacks */
    STACK_PAST_COPY,      /* the stack is larger than what was copied */
    STACK_UNTOUCHED_PAGE, /* the copy stopped at a page that was not in memory */
    STACK_RED_ZONE,       /* a rule reads below the stack pointer, where the copy starts */
    STACK_ELSEWHERE,      /* the callers are on another stack */
    STACK_NO_RULE,        /* code with neither unwind data nor a frame pointer */
    STACK_BAD_RULE,       /* the unwind data led nowhere */
    STACK_UNMAPPED,       /* an address outside all known code */
    STACK_TOO_DEEP,
    STACK_NOT_COPIED,        /* the sample came with no usable registers or stack */
    STACK_CHAIN_ENDS,        /* the kernel's walk of frame pointers stopped early */
    STACK_UNKNOWN,           /* another tool took it, and did not say */
    STACK_MARKED_INCOMPLETE, /* and it came marked so */
    STACK_UNSEEN,            /* a wait that ended before it could be looked at */
    STACK_OF_RUNNABLE,       /* only BPF can read that of a thread that waits for a CPU */
    STACK_UNREADABLE,        /* the process may not be looked at */
    STACK_LACKS_REGISTER,    /* /proc shows only some of a blocked thread's */
    STACK_END_COUNT,
} StackEnd;

static inline bool stack_end_is_incomplete(StackEnd end)
{
    return end != STACK_WHOLE && end != STACK_NOT_ASKED_FOR && end != STACK_UNKNOWN;
}
