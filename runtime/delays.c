/* Virtual speed-ups: when one thread earns time, every other pauses for as long. */
#include "runtime.h"

#include <errno.h>
#include <sys/syscall.h>

enum { SPIN_NS = 200000, MOST_CREDIT_NS = 1000000, LONGEST_NAP_NS = 100000000 };

typedef struct SwitchRecord {
    struct perf_event_header header;
    uint64_t time_ns;
} SwitchRecord;

/* The board's delay as it stood then. */
static uint64_t delay_at(uint64_t time_ns)
{
    uint32_t count = board->step_count;
    const DelayStep *step = nullptr;
    for (uint32_t back = 1; back <= HISTORY_LENGTH; back++) {
        step = &board->history[(count - back) % HISTORY_LENGTH];
        if (step->time_ns <= time_ns)
            break;
    }
    return step->delay_ns;
}

/* No wrapper saw these blocks, which are nearly always on a lock or a pipe inside a library. So
 * they are taken to have ended by another thread, and sear says how much rests on that. */
static void excuse_unseen_blocks()
{
    const struct perf_event_mmap_page *ring = own_switches();
    uint64_t head = ring ? __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) : 0;
    uint64_t blocked_since_ns = 0, excused_ns = 0;
    for (uint64_t at = ring && head - own.seen_head > ring->data_size ? head - ring->data_size
                                                                      : own.seen_head;
         at < head; at += sizeof(SwitchRecord)) {
        const SwitchRecord *record =
            (const void *)((const char *)ring + ring->data_offset + at % ring->data_size);
        if (record->header.misc & PERF_RECORD_MISC_SWITCH_OUT) {
            blocked_since_ns =
                record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? 0 : record->time_ns;
        } else if (blocked_since_ns) {
            uint64_t before_ns = delay_at(blocked_since_ns), after_ns = delay_at(record->time_ns);
            excused_ns += after_ns - MIN(before_ns, after_ns);
        }
    }
    uint64_t delay_ns = board->delay_ns;
    excused_ns = MIN(excused_ns, delay_ns - MIN(own.paid_ns, delay_ns));
    board->excused_ns += excused_ns;
    delays_resume(own.paid_ns + excused_ns);
}

/* Waking takes too long and varies too much, so the end of a pause is spun. */
static void pause_for(uint64_t ns)
{
    uint64_t used_ns = MIN(ns, own.credit_ns), now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t end_ns = now_ns + ns - used_ns;
    for (; now_ns + SPIN_NS < end_ns; now_ns = clock_ns(CLOCK_MONOTONIC)) {
        if (!board_is_tended(board))
            return;
        struct timespec waking = timespec_of(MIN(end_ns - SPIN_NS, now_ns + LONGEST_NAP_NS));
        real_syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &waking, nullptr);
    }
    own.spun_ns += end_ns - MIN(now_ns, end_ns);
    while (now_ns < end_ns)
        now_ns = clock_ns(CLOCK_MONOTONIC);
    own.credit_ns = MIN(own.credit_ns - used_ns + now_ns - end_ns, MOST_CREDIT_NS);
}

void delays_pay_all()
{
    if (own.is_busy)
        return;
    own.is_busy = true;
    int former_errno = errno;
    excuse_unseen_blocks();
    if (!own.stack_top && !own.paid_ns) /* Its start was not seen, so it owes nothing yet. */
        own.paid_ns = board->delay_ns;
    for (uint64_t delay_ns; own.paid_ns < (delay_ns = board->delay_ns); own.paid_ns = delay_ns)
        pause_for(delay_ns - own.paid_ns);
    delays_resume(0);
    errno = former_errno;
    own.is_busy = false;
}

void delays_earn(uint64_t ns)
{
    if (!ns)
        return;
    excuse_unseen_blocks();
    own.paid_ns += ns;
    /* Threads that run the site at the same time need not wait for each other. */
    uint64_t delay_ns = board->delay_ns;
    while (delay_ns < own.paid_ns &&
           !atomic_compare_exchange_weak(&board->delay_ns, &delay_ns, own.paid_ns)) {
    }
    if (delay_ns < own.paid_ns)
        counters_note_delay(own.paid_ns - delay_ns);
    DelayStep *step = &board->history[board->step_count++ % HISTORY_LENGTH];
    step->delay_ns = MAX(delay_ns, own.paid_ns);
    step->time_ns = clock_ns(CLOCK_MONOTONIC);
}

uint64_t delays_saving(int32_t site, uint64_t ns)
{
    return site > 0 && (uint32_t)site == board->selected &&
                   clock_ns(CLOCK_MONOTONIC) < board->lease_ns
               ? ns * board->speedup_percent / 100
               : 0;
}
