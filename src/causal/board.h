/* The memory that sear shares with every process of a causal run. Both it and runtime/ include
 * this. The program can scribble on it, so sear checks every index and string that it takes from
 * here. */
#pragma once

#include "unwind/rule.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>

#define BOARD_VARIABLE "SEAR_CAUSAL_BOARD"

enum {
    SAMPLE_PERIOD_NS = 1493000, /* no round number, so that it keeps in step with no program */
    MOST_COUNTERS = 256,
    LONGEST_COUNTER_NAME = 240,
    MOST_MODULES = 1024,
    BLOCK_SIZE = 64,
    MOST_BLOCKS = 1 << 17,
    MOST_RULES = 1 << 13,
    MOST_SITES = 1 << 17,
    HISTORY_LENGTH = 1024,
    MOST_GREETINGS = 256,
};

/* These numbers are Coz's. */
typedef enum CounterKind { COUNTER_PROGRESS = 1, COUNTER_BEGIN, COUNTER_END } CounterKind;

/* In each table that the program adds to, it claims a row by its `key`, and fills it in. */
typedef struct Counter {
    alignas(64) _Atomic size_t count;
    size_t spare; /* Coz's counters have two words. */
    _Atomic uint64_t key;
    _Atomic uint64_t saved_item_ns; /* of a beginning: each delay, times the items then under way */
    _Atomic uint32_t kind;          /* 0 until it is filled in */
    char name[LONGEST_COUNTER_NAME];
} Counter;

/* The counters of a latency's two ends. Until it is filled in, they are the same. */
typedef struct Span {
    uint16_t begin, end;
} Span;

typedef struct BoardModule {
    _Atomic uint64_t key;
    _Atomic uint32_t pid; /* of a process that has it; 0 until it is filled in */
    char path[PATH_MAX];
} BoardModule;

/* What an address of code is: a site; or else the rule that leads to its caller, or 0 for none. */
typedef uint32_t Place;
enum { PLACE_IS_SITE = 1 << 30 };

/* The program asks for a block when a stack first passes through it, and sear fills it in. */
typedef struct Block {
    _Atomic uint64_t key;
    _Atomic bool is_ready;
    Place places[BLOCK_SIZE];
} Block;

static inline uint64_t block_key(uint32_t module, uint64_t elf_address)
{
    return (elf_address / BLOCK_SIZE + 1) * MOST_MODULES + module;
}

/* A site's number is even. The next one stands for the time that it sleeps or waits for a disk. */
enum { SITE_WAITS = 1 };

typedef struct DelayStep {
    _Atomic uint64_t time_ns, delay_ns;
} DelayStep;

typedef struct Board {
    /* Every thread reads these all the time. `delay_ns` is how long each is to have paused in all.
     */
    alignas(64) _Atomic uint64_t delay_ns;
    _Atomic uint32_t selected, speedup_percent;
    pthread_mutex_t presence; /* robust, and held by sear for as long as it runs experiments */
    alignas(64) _Atomic uint64_t sent_delay_ns; /* as paid by the last to use a descriptor */
    alignas(64) _Atomic uint64_t lease_ns;      /* should sear stall, experiments end by then */

    alignas(64) _Atomic uint64_t sampled_ns, unplaced_ns;
    _Atomic uint64_t excused_ns; /* for blocks whose cause was not seen */
    _Atomic uint32_t process_count, unsampled_threads, unsampled_errno;

    _Atomic uint32_t step_count;
    DelayStep history[HISTORY_LENGTH];

    /* A new program leaves its pid in one, and waits until sear has set its breakpoints. */
    bool wants_greetings;
    _Atomic uint32_t greetings[MOST_GREETINGS];

    _Atomic uint32_t request_count, requests[MOST_BLOCKS]; /* each is a block's index plus one */
    _Atomic uint64_t site_ns[MOST_SITES];
    Counter counters[MOST_COUNTERS];
    _Atomic uint32_t span_count;
    _Atomic Span spans[MOST_COUNTERS];
    BoardModule modules[MOST_MODULES];
    Rule rules[MOST_RULES];
    Block blocks[MOST_BLOCKS];
} Board;

/* A mutex starts with its futex. The kernel clears the owner there, however that dies. */
static inline bool board_is_tended(const Board *board)
{
    return __atomic_load_n((const uint32_t *)&board->presence, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}
