/* Where the time of a recording with waits went, counting only what held the work up.
 *
 * A thread that is at work is held up by a lock, a sleep, a disk or the network. But one that waits
 * for work or for another thread, and any helper that hardly runs, is idle: its waits count only
 * for the moments at which nothing better explains why no thread ran. */
#pragma once

#include "analysis/selection.h"
#include "event/wait.h"

typedef enum Spending {
    SPENT_COMPUTING,
    SPENT_IN_KERNEL,
    SPENT_ON_MEMORY,
    SPENT_BLOCKED,
    SPENT_STARVED,
    SPENDING_COUNT
} Spending;

/* The program's own innermost function in some stacks. */
typedef struct Expense {
    Spending spending;
    WaitClass class; /* if blocked */
    FunctionId function, real_function;
    double ns;
    LocationId location; /* the heaviest */
    FunctionId leaf;     /* of that stack, if it is not the program's own */
    uint32_t thread;     /* the heaviest */
} Expense;

typedef struct TimeAccount {
    double ns[SPENDING_COUNT], total_ns, contention_ns;
    VECTOR(Expense) expenses; /* the heaviest first */
    IdList running;           /* the samples of CPU time, by index */
    Expense child_wait;       /* the longest wait for a child, which counts for nothing */
    double unseen_ns;         /* blocked, with no stack and so no expense */
    double fault_count, fault_ns;
    bool sees_kernel;
} TimeAccount;

/* The profile's waits are as they were recorded. Nothing is yet put down to memory. */
void time_account_init(TimeAccount *account, const Profile *profile);
void time_account_deinit(TimeAccount *account);

/* Moves the computing of these samples to memory. */
void time_account_blame_memory(TimeAccount *account, const Profile *profile, const IdList *samples);
