/* What /proc and /sys say about the machine and its processes.
 * A process can vanish at any moment, so finding nothing is a normal answer here. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* A small file's text as a new string without its last newline, or null. */
PRINTF_LIKE(1) char *procfs_read(const char *path_format, ...);

/* Appends the paths that match a shell pattern, in order. */
PRINTF_LIKE(2) void procfs_list(StringList *paths, const char *pattern_format, ...);

/* The setting kernel.NAME, or `otherwise` if it cannot be read. */
long procfs_setting(const char *name, long otherwise);

/* Appends the members of a list such as "0-3,8". False if it is malformed. */
bool procfs_parse_cpu_list(const char *text, IdList *cpus);

/* Offline ones too. */
[[nodiscard]] Error *procfs_present_cpus(IdList *cpus);
bool procfs_is_cpu_online(uint32_t cpu);

typedef struct TaskStatus {
    uint32_t pid, parent;
    uint32_t inner_pid; /* as the process sees itself, in its own pid namespace */
    uint32_t uid, thread_count;
    bool is_zombie;
} TaskStatus;

bool procfs_status(uint32_t tid, TaskStatus *status);

/* False for a zombie, unless it is a main thread that other threads have outlived. */
bool procfs_is_running(uint32_t pid);

/* A thread's letter, such as R, S or D; or 0 if it is gone. */
char procfs_state(uint32_t tid);

/* When a process started, in seconds since 1970; 0 if it is gone. */
double procfs_start_time(uint32_t pid);

/* Two fields of the kernel's mm_struct. False if the process is gone, or is not ours to see. */
bool procfs_layout(uint32_t pid, uint64_t *start_stack, uint64_t *end_code);

void procfs_processes(IdList *pids);
void procfs_threads(uint32_t pid, IdList *tids);

/* Appends every process that descends from one in the list. */
void procfs_add_descendants(IdList *pids);

typedef struct ProcfsMapping {
    uint64_t start, end, offset, inode;
    uint32_t major, minor;
    const char *path; /* "" for anonymous memory */
    bool is_code, is_shared;
} ProcfsMapping;

/* Visits a task's mappings, and gives their number. */
size_t procfs_mappings(uint32_t tid, void (*visit)(void *context, const ProcfsMapping *),
                       void *context);
