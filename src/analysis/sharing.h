/* The cache lines that threads fight over.
 *
 * Hardware says when a load found its line modified in another core. An estimate has only times to
 * go by: a line is contended where one thread's sample falls closely between two of another's, on
 * different CPUs, and one of the two writes. Taking turns never gives that pattern. */
#pragma once

#include "profile/access.h"

enum { LINE_SIZE = 64 };

/* What one instruction of one thread did at one offset. */
typedef struct LineUse {
    Access first;
    StackId stack; /* the commonest */
    uint64_t count, modified_count, timed_count, latency, period;
} LineUse;

/* A bit for each byte. */
typedef struct LineThread {
    ThreadId thread;
    uint64_t read, written, count;
} LineThread;

typedef struct SharedLine {
    uint64_t address;
    uint64_t weight; /* loads that found it modified; or, for an estimate, the time stalled */
    uint64_t count, loads, stores, local_modified, remote_modified;
    uint64_t same_bytes_count, other_bytes_count; /* by what of it other threads were using */
    VECTOR(LineUse) uses;                         /* the heaviest first */
    VECTOR(LineThread) threads;                   /* likewise */
} SharedLine;

typedef VECTOR(SharedLine) SharedLines;

/* The heaviest first. */
void shared_lines_find(SharedLines *lines, const Profile *profile, const AccessList *accesses);
void shared_lines_deinit(SharedLines *lines);

/* With only one side of the fight sampled, this is a guess. */
static inline bool shared_line_is_false(const SharedLine *line)
{
    return line->other_bytes_count > line->same_bytes_count;
}
