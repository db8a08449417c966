/* Whose samples are wanted. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

typedef struct Target {
    uint32_t child;     /* a command that is yet to exec */
    IdList pids;        /* running processes, with their descendants */
    IdList tids;        /* running threads, alone */
    StringList cgroups; /* their directories */
    bool is_everything;
    bool may_have_ended; /* the processes were not named by a person, so any may be gone */
    IdList cpus;         /* narrows any of the above; empty for all */
} Target;

void target_deinit(Target *target);

static inline bool target_names_tasks(const Target *target)
{
    return target->pids.count || target->tids.count;
}

/* Fails for a process or thread that does not exist. */
[[nodiscard]] Error *target_check(const Target *target);

/* False once every task that it names has ended. */
bool target_is_running(const Target *target);

/* The processes that it takes in whole, as they are now. */
void target_whole_processes(const Target *target, IdList *pids);

/* Appends the processes of its single threads, unless they are listed. */
void target_add_thread_owners(const Target *target, IdList *pids);
