/* The state machine that accounts for a thread's life. BPF and user space both run this one. */
#pragma once

#include <linux/types.h>
#ifndef __bpf__
#include <stdint.h>
#endif

typedef enum ThreadState {
    THREAD_RUNNING,
    THREAD_RUNNABLE,
    THREAD_BLOCKED,
    THREAD_UNWATCHED, /* not yet, or no longer */
} ThreadState;

/* Four buckets to each doubling, from 256 ns to over 4 s. */
enum { DELAY_BUCKETS = 96, DELAY_STEP_BITS = 2, SHORTEST_DELAY_BITS = 8 };

typedef struct ThreadClock {
    __u64 since_ns;
    __u64 total_ns[THREAD_UNWATCHED];
    __u64 longest_delay_ns;
    __u32 state;
    __u32 wakeups;
    __u32 delays[DELAY_BUCKETS]; /* how many waits for a CPU were of each length */
} ThreadClock;

static inline __u32 delay_bucket(__u64 ns)
{
    __u32 bits = 0; /* BPF has no instruction for this. */
    for (__u32 step = 32; step; step /= 2)
        bits += ns >> (bits + step) ? step : 0;
    if (bits < SHORTEST_DELAY_BITS)
        return 0;
    return (bits - SHORTEST_DELAY_BITS) << DELAY_STEP_BITS |
           (ns >> (bits - DELAY_STEP_BITS) & ((1 << DELAY_STEP_BITS) - 1));
}

static inline __u64 delay_bucket_middle_ns(__u32 bucket)
{
    __u64 steps = 1 << DELAY_STEP_BITS;
    return (2 * (steps + bucket % steps) + 1)
           << (bucket / steps + SHORTEST_DELAY_BITS - DELAY_STEP_BITS - 1);
}

#ifndef __bpf__
/* The bucket by which a share of the `total` has been counted. */
static inline __u32 delay_bucket_at_share(const uint64_t *buckets, __u32 count, __u64 total,
                                          double share)
{
    __u32 bucket = 0;
    for (__u64 seen = buckets[0];
         bucket + 1 < count && (!seen || (double)seen < share * (double)total);)
        seen += buckets[++bucket];
    return bucket;
}
#endif

/* Gives the time spent in the state that it leaves. */
static inline __u64 thread_clock_enter(ThreadClock *clock, ThreadState state, __u64 now_ns)
{
    __u64 length_ns = now_ns > clock->since_ns ? now_ns - clock->since_ns : 0;
    if (clock->state == THREAD_RUNNING) {
        clock->total_ns[THREAD_RUNNING] += length_ns;
    } else if (clock->state == THREAD_BLOCKED) {
        clock->total_ns[THREAD_BLOCKED] += length_ns;
        clock->wakeups += state != THREAD_UNWATCHED;
    } else if (clock->state == THREAD_RUNNABLE) {
        clock->total_ns[THREAD_RUNNABLE] += length_ns;
        __u64 bucket = delay_bucket(length_ns);
        __asm__ volatile("" : "+r"(bucket)); /* Keeps the check below, which the verifier needs. */
        clock->delays[bucket < DELAY_BUCKETS ? bucket : DELAY_BUCKETS - 1]++;
        clock->longest_delay_ns =
            length_ns > clock->longest_delay_ns ? length_ns : clock->longest_delay_ns;
    }
    clock->since_ns += length_ns;
    clock->state = state;
    return length_ns;
}
