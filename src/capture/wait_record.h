/* What the BPF programs for waits tell sear. Both they and sear include this. */
#pragma once

#include "event/thread_clock.h"

enum { SAVED_REGISTER_WORDS = 36, MOST_KERNEL_FRAMES = 127 };

typedef struct WaitSettings {
    __u64 period_ns;    /* a shorter wait is sampled, and a longer one always recorded */
    __u32 own_pid;      /* the rest are for the programs that walk over tasks */
    __u32 adopts_alone; /* what the thread starts is not followed */
    __u32 adopts_at_exec;
    __u32 is_closing;
    __u32 pid_level; /* of sear's own namespace */
} WaitSettings;

enum {
    RECORD_IS_WAKER = 1,
    RECORD_IS_LAST = 1 << 1, /* it has the thread's clock */
    RECORD_HAS_USER_STACK = 1 << 2,
    RECORD_HAS_WAKER = 1 << 3,
    RECORD_AWAITS_DEVICE = 1 << 4,
    RECORD_UNINTERRUPTIBLE = 1 << 5,
    RECORD_CLIPPED = 1 << 6, /* its first part was under way before it was watched */
    RECORD_STILL_BLOCKED = 1 << 7,
    RECORD_IS_NEW = 1 << 8, /* the thread has not run yet */
};

typedef struct WaitPart {
    __u64 length_ns, ended_ns;
    __u64 weight_ns; /* 0 if it is not sampled */
} WaitPart;

/* One stay off the CPU: blocked and then runnable, or only one of them. */
typedef struct WaitFacts {
    WaitPart blocked, runnable;
    __u32 flags;
    __u32 other_pid;
    char other_name[16];
} WaitFacts;

typedef struct WaitRecord {
    WaitFacts facts;
    __u64 time_ns, since_ns, stack_top;
    __u32 pid, tid, woken_tid, cpu, file_mode;
    __s32 kernel_size;
    __u64 registers[SAVED_REGISTER_WORDS]; /* the kernel's struct pt_regs */
    __u64 kernel_frames[MOST_KERNEL_FRAMES];
    ThreadClock clock;
} WaitRecord;
