/* The threads and processes that exist, as of the event being handled. A zeroed set is empty. */
#pragma once

#include "event/event.h"
#include "resolve/address_space.h"

/* Its interpreter: see resolve/scripts.h. */
typedef struct ScriptProcess {
    const struct Engine *engine; /* borrowed; null if it has none */
    CodeMap *code;               /* the engine's */
    uint64_t bias, announced_ns;
    bool was_read;
} ScriptProcess;

typedef struct Process {
    uint32_t pid;
    uint32_t thread_count;
    AddressSpace space, data;
    size_t inherited_count;  /* of mappings, as it was forked */
    CodeMap *anonymous_code; /* borrowed */
    ScriptProcess script;
    bool is_in_exec; /* the old program is gone, and the new one has not been seen to run */
} Process;

typedef struct Task {
    Process *process;
    char name[THREAD_NAME_SIZE];
    bool has_exited;
} Task;

typedef struct Tasks {
    Map by_tid, processes;
    /* A thread runs on in the kernel after its exit is reported, so it is forgotten only later. */
    uint32_t exited[256];
    size_t exit_count;
    size_t inherited_count; /* the sum over the processes */
} Tasks;

/* Makes the task if it is new. */
Task *tasks_get(Tasks *tasks, uint32_t pid, uint32_t tid);

/* Takes a fork, name or exit event. */
void tasks_apply(Tasks *tasks, const Event *event);
void tasks_deinit(Tasks *tasks);
