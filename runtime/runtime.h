/* The library that is preloaded into a causal run. It samples, delays and counts, and all thinking
 * is left to sear. Nothing here allocates or locks, and errno is left as it was found. */
#pragma once

#include "base/clock.h"
#include "causal/board.h"

#include <linux/perf_event.h>
#include <signal.h>

#define EXPORTED __attribute__((visibility("default")))

enum { SAMPLE_SIGNAL = SIGSTKFLT }; /* Linux never sends it, and it does not queue. */

typedef struct OwnThread {
    uint64_t paid_ns;   /* its share of the board's `delay_ns`: paused, earned or excused */
    uint64_t credit_ns; /* by how much it has overslept */
    uint64_t spun_ns;   /* to end pauses on time */
    uint64_t spent_ns;  /* of the present period, spun in the handler that began it */
    uint64_t seen_head; /* the switch records before this are accounted for */
    struct perf_event_mmap_page *switches, *sampler; /* null if it has none */
    uint32_t pid;                                    /* of the process in which they were mapped */
    uintptr_t stack_bottom, stack_top; /* 0 if the C library started it, for its own ends */
    volatile bool is_busy;             /* in the runtime, where a sample is not the program's */

    /* For waits: */
    uint64_t unplaced_wait_ns, last_wait_ns;
    int64_t advance_ns; /* what it has been given for the selected wait, less what it was due */
    uint32_t untimed_calls, call_weight;
} OwnThread;

extern thread_local OwnThread own __attribute__((tls_model("initial-exec")));

/* A board of zeros until the real one is mapped, or if there is none. */
extern Board *board;

/* As sear knows it. A fork clears it, even one that runs no handler, such as a bare clone. */
extern uint32_t *process_id;

/* Null if it has none. The kernel leaves a ring out of a fork. */
static inline const struct perf_event_mmap_page *own_switches()
{
    return own.pid == *process_id ? own.switches : nullptr;
}

/* The C library's own. */
extern long (*real_syscall)(long number, ...);
void wrappers_bind();

/* Which row of a table has `key`, claiming one if none does; or `count` if it is full. */
uint32_t table_claim(void *first_key, size_t stride, uint32_t count, uint64_t key, bool *is_new);
uint64_t text_key(const char *text, uint64_t seed);

void sites_init();

/* Where the nearest frame in scope is. 0 if there is none, and -1 if sear has yet to say. */
int32_t site_of(Registers *registers, bool is_interrupted);

void delays_pay_all();

/* Before a thread wakes another or blocks, so that they meet at the right time. */
static inline void delays_pay()
{
    if (own.paid_ns < atomic_load_explicit(&board->delay_ns, memory_order_relaxed))
        delays_pay_all();
}

/* After a block whose cause is known: its waker had paused for `wakers_ns`, so it need not. */
static inline void delays_resume(uint64_t wakers_ns)
{
    if (wakers_ns > own.paid_ns) {
        own.paid_ns = wakers_ns;
        own.credit_ns = 0;
    }
    own.seen_head = own_switches() ? own.switches->data_head : 0;
}

/* Before it may wake a peer, or ends. */
static inline void delays_pay_and_tell()
{
    delays_pay();
    if (own.paid_ns > atomic_load_explicit(&board->sent_delay_ns, memory_order_relaxed))
        atomic_store_explicit(&board->sent_delay_ns, own.paid_ns, memory_order_relaxed);
}

/* Speeds the thread up, by slowing all others down. */
void delays_earn(uint64_t ns);

/* The share of `ns` that the experiment takes off a site's time. */
uint64_t delays_saving(int32_t site, uint64_t ns);

/* How a call that can block begins and ends. */
typedef enum WaitKind {
    WAIT_ON_TIMER_OR_DISK,
    WAIT_ON_DESCRIPTOR, /* either that or a peer, by what its first argument is */
    WAIT_ON_MANY,       /* a peer, unless it times out */
} WaitKind;

typedef struct OpenWait {
    WaitKind kind;
    int descriptor;
    uint64_t known_ns;     /* how long it will take; 0 if that is not known */
    uintptr_t pc, sp, fp;  /* of its caller */
    uint64_t started_ns;   /* 0 if it is not timed */
    int32_t selected_site; /* 0 unless it is being sped up */
} OpenWait;

void wait_begin(OpenWait *wait);
void wait_end(const OpenWait *wait, long result);
void wait_note_timer(int descriptor, bool is_timer);

/* The delay has just grown. Items can be too short for sear to see which were under way. */
void counters_note_delay(uint64_t ns);
