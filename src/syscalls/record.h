/* What the BPF programs for system calls are told, and tell. Both they and sear include this. */
#pragma once

#include "event/thread_clock.h"

enum {
    ARGUMENT_COUNT = 6,
    RULES_PER_WIDTH = 1024, /* the last is for every higher number */
    LONGEST_STRING = 1024,
    LONGEST_LISTED_STRING = 200,
    LONGEST_LIST = 32,
    LONGEST_FILE_PATH = 256,
    ROOM_FOR_COPIES = 2560,
    REGISTER_WORDS = 36,
    MOST_ERRNO = 4095,
};

/* What is copied for an argument. */
typedef enum CopyKind {
    COPY_NOTHING,
    COPY_FILE, /* a FileName, for a descriptor */
    COPY_STRING,
    COPY_LIST,    /* a copy for each of its strings */
    COPY_TIME,    /* two words */
    COPY_ADDRESS, /* as long as the next argument says */
    COPY_BUFFER,  /* likewise */
    /* These only after a success: */
    COPY_NEW_ADDRESS, /* as long as what the next argument points to */
    COPY_NEW_PAIR,
    COPY_FILLED,      /* as long as the result */
    COPY_FILLED_TEXT, /* the same, for what is not a program's data */
} CopyKind;

typedef struct CallRule {
    __u8 is_wanted;
    enum : __u8 { RETURNS, NEVER_RETURNS, REPLACES_PROGRAM } fate;
    __u8 copies[ARGUMENT_COUNT];
} CallRule;

typedef struct CallSettings {
    __u64 least_ns;
    __u64 lost, uncounted; /* calls that there was no room to show, and to tally */
    __u32 shows, tallies, takes_stacks, keeps_only_failures, buffer_size;
    __u32 own_pid, pid_level, adopts_alone, adopts_at_exec, is_closing;
    CallRule rules[2 * RULES_PER_WIDTH];
} CallSettings;

static inline __u32 rule_index(__u32 number, int is_32_bit)
{
    return (number < RULES_PER_WIDTH ? number : RULES_PER_WIDTH - 1) +
           (is_32_bit ? RULES_PER_WIDTH : 0);
}

enum {
    CALL_IS_32_BIT = 1,
    CALL_LACKS_START = 2, /* it was under way before it was watched, or a filter refused it */
    CALL_LACKS_ARGUMENTS = 4,
    CALL_IS_OPEN = 8,        /* it has not returned */
    CALL_WAS_ANNOUNCED = 16, /* it has been shown as open */
    CALL_IS_LAST = 32,       /* it is open, and its end will not be seen */
};

typedef struct SystemCall {
    __u64 started_ns, ended_ns;
    __u64 arguments[ARGUMENT_COUNT];
    __s64 result;
    __u32 pid, tid, number;
    __u16 flags;
    __u16 copies_size; /* they follow it, each a Copy and its bytes */
} SystemCall;

typedef struct Copy {
    __u8 argument;
    enum : __u8 { COPY_IS_WHOLE, COPY_IS_CUT, COPY_IS_UNREADABLE } state;
    __u16 size;
} Copy;

typedef struct FileName {
    __u64 inode;
    __u16 mode;
    __u8 has_no_path, is_cut;
    char parts[LONGEST_FILE_PATH]; /* each ends with a NUL; the last comes first */
} FileName;

typedef struct CallRecord {
    __u64 registers[REGISTER_WORDS]; /* the kernel's struct pt_regs; sent only with a stack */
    __u64 stack_top;
    SystemCall call;
    __u8 copies[ROOM_FOR_COPIES];
} CallRecord;

static inline __u32 errno_of(__s64 result)
{
    return result < 0 && result >= -MOST_ERRNO ? (__u32)-result : 0;
}

/* With an `error`, its value is just a count. */
typedef struct TallyKey {
    __u32 tid, number;
    __u16 is_32_bit, error;
} TallyKey;

/* The buckets of event/thread_clock.h, made finer so that they go from 16 ns to 18 minutes. */
enum { TALLY_FINENESS = 16, TALLY_BUCKETS = 144 };

typedef struct CallTally {
    __u64 count, errors, timed_count, total_ns, least_ns, most_ns;
    __u64 first_ns;
    char thread_name[16]; /* as it was then */
    __u64 buckets[TALLY_BUCKETS];
} CallTally;

static inline void call_tally_add(CallTally *tally, const SystemCall *call)
{
    tally->count++;
    tally->errors += errno_of(call->result) != 0;
    if (call->flags & CALL_LACKS_START)
        return;
    __u64 ns = call->ended_ns - call->started_ns, bucket = delay_bucket(ns * TALLY_FINENESS);
    __asm__ volatile("" : "+r"(bucket)); /* Keeps the check below, which the verifier needs. */
    tally->buckets[bucket < TALLY_BUCKETS ? bucket : TALLY_BUCKETS - 1]++;
    tally->least_ns = !tally->timed_count++ || ns < tally->least_ns ? ns : tally->least_ns;
    tally->most_ns = ns > tally->most_ns ? ns : tally->most_ns;
    tally->total_ns += ns;
}

static inline int call_passes(const CallSettings *settings, const SystemCall *call)
{
    return call->ended_ns - call->started_ns >= settings->least_ns &&
           (!settings->keeps_only_failures || errno_of(call->result));
}
