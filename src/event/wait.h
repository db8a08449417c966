/* What a sample of time off the CPU has beyond its stack. */
#pragma once

#include "unwind/stack_end.h"

#include <stdint.h>

enum { THREAD_NAME_SIZE = 16 };

typedef enum WaitClass {
    WAIT_LOCK,
    WAIT_GIL,
    WAIT_SLEEP,
    WAIT_DISK,
    WAIT_NETWORK,
    WAIT_PIPE,
    WAIT_POLL,
    WAIT_CHILD,
    WAIT_PAGE_FAULT,
    WAIT_OTHER,
    WAIT_UNSEEN, /* blocked, and nothing more is known */
    WAIT_FOR_CPU,
    WAIT_PREEMPTED, /* the only wait for a CPU that an ordinary user can see */
    WAIT_CLASS_COUNT,
} WaitClass;

/* The names of their frames. */
extern const char *const wait_class_names[WAIT_CLASS_COUNT];

enum { CLIPPED_AT_START = 1, CLIPPED_AT_END = 2 };

typedef struct Wait {
    uint64_t ended_ns;
    uint64_t
        length_ns; /* its own; a short one's period also stands for others that were left out */
    uint32_t woken_tid; /* if this is no wait, but the stack that ended that thread's */
    uint32_t other_pid; /* with `other_name`: who held the CPU, or the waker's own name */
    char other_name[THREAD_NAME_SIZE];
    WaitClass class;
    unsigned clipped;
    bool has_waker;
    bool has_no_user_stack;
    StackEnd end; /* of a stack that has no user part */
} Wait;

typedef struct WaitCause {
    int64_t system_call; /* negative outside one */
    uint64_t arguments[2];
    uint32_t file_mode; /* of the first argument, if that is a descriptor */
    bool awaits_device, is_uninterruptible, is_32_bit;
} WaitCause;

WaitClass wait_classify(const WaitCause *cause);
