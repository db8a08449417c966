/* How each thread spent its life, from the exact clocks that --off-cpu keeps. */
#pragma once

#include "event/thread_clock.h"
#include "profile/profile.h"

typedef struct ThreadTimes {
    ThreadId thread;
    uint64_t total_ns[THREAD_UNWATCHED];
    uint64_t wakeups, longest_delay_ns, delay_count;
    uint64_t delays[DELAY_BUCKETS];
} ThreadTimes;

typedef VECTOR(ThreadTimes) ThreadTimesList;

/* Those that wanted a CPU for longest come first. */
void thread_times_list(ThreadTimesList *list, const Profile *profile);

static inline uint64_t thread_times_life_ns(const ThreadTimes *times)
{
    return times->total_ns[THREAD_RUNNING] + times->total_ns[THREAD_RUNNABLE] +
           times->total_ns[THREAD_BLOCKED];
}

/* The wait for a CPU that this share of them did not exceed, to within an eighth. */
uint64_t thread_times_delay_ns(const ThreadTimes *times, double share);

/* It wanted a CPU for under 1% of its life, and woke fewer than ten times a second. */
bool thread_times_are_idle(const ThreadTimes *times);
