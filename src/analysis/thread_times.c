#include "analysis/thread_times.h"

#include "base/clock.h"

constexpr int IDLE_PERCENT = 1;
constexpr int IDLE_WAKEUPS_PER_SECOND = 10;
constexpr int STARTUP_WAKEUPS = 2;

static uint64_t wanted_ns(const ThreadTimes *times)
{
    return times->total_ns[THREAD_RUNNING] + times->total_ns[THREAD_RUNNABLE];
}

static int busiest_first(const void *left, const void *right)
{
    int order = COMPARE(wanted_ns(right), wanted_ns(left));
    return order
               ? order
               : COMPARE(((const ThreadTimes *)left)->thread, ((const ThreadTimes *)right)->thread);
}

static void add(ThreadTimes *times, uint32_t measure, uint64_t value)
{
    if (measure <= MEASURE_BLOCKED_NS) {
        times->total_ns[measure - MEASURE_RUNNING_NS] += value;
    } else if (measure == MEASURE_WAKEUPS) {
        times->wakeups += value;
    } else if (measure == MEASURE_LONGEST_DELAY_NS) {
        times->longest_delay_ns = MAX(times->longest_delay_ns, value);
    } else if (measure - MEASURE_FIRST_DELAYS < DELAY_BUCKETS) {
        times->delays[measure - MEASURE_FIRST_DELAYS] += value;
        times->delay_count += value;
    }
}

void thread_times_list(ThreadTimesList *list, const Profile *profile)
{
    *list = (ThreadTimesList){};
    AUTO_FREE uint32_t *position = NEW_ARRAY(uint32_t, profile->threads.count);
    vector_each(row, &profile->measures) {
        if (!position[row->thread]) {
            vector_push(list, (ThreadTimes){.thread = row->thread});
            position[row->thread] = (uint32_t)list->count;
        }
        add(&list->items[position[row->thread] - 1], row->measure, row->value);
    }
    vector_sort(list, busiest_first);
}

uint64_t thread_times_delay_ns(const ThreadTimes *times, double share)
{
    uint32_t bucket =
        delay_bucket_at_share(times->delays, DELAY_BUCKETS, times->delay_count, share);
    if (bucket < DELAY_BUCKETS - 1)
        return MIN(delay_bucket_middle_ns(bucket), times->longest_delay_ns);
    return times->longest_delay_ns;
}

bool thread_times_are_idle(const ThreadTimes *times)
{
    uint64_t life_ns = thread_times_life_ns(times);
    return percent(wanted_ns(times), life_ns) < IDLE_PERCENT &&
           times->wakeups <= STARTUP_WAKEUPS + life_ns / (NS_PER_SECOND / IDLE_WAKEUPS_PER_SECOND);
}
