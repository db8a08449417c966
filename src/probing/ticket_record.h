/* What comes with a stack that was copied for a ticket: the first page of its copy. */
#pragma once

#include <linux/types.h>

enum { MOST_SAVED_WORDS = 36, MOST_HIJACKS = 64 };

/* A uretprobe has put its trampoline in place of this return address, at or below `sp`. */
typedef struct Hijack {
    __u64 sp, return_address;
} Hijack;

typedef struct TicketRecord {
    __u64 ticket, time_ns;
    __u32 tid, pid;
    __u64 address; /* to be named, if there is no stack */
    __u64 has_stack;
    __u64 registers[MOST_SAVED_WORDS];
    __u64 trampoline, hijack_count;
    Hijack hijacks[MOST_HIJACKS]; /* innermost first */
} TicketRecord;
