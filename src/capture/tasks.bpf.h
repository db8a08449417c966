/* What BPF programs that follow tasks ask about them. */
#pragma once

#include "capture/kernel_types.bpf.h"

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

enum { PF_EXITING = 4, PF_KTHREAD = 0x200000 };

static __always_inline void *entry_of(void *map, __u32 index)
{
    return bpf_map_lookup_elem(map, &index);
}

/* As the pid namespace at `level` has it, or 0 for a task above that. */
static __always_inline __u32 id_of(__u32 level, const struct pid *pid)
{
    __u32 id = 0;
    /* Read like this it is a mere number, on which the verifier allows arithmetic. */
    const char *first;
    const int *field = &pid->numbers[0].nr;
    bpf_probe_read_kernel(&first, sizeof first, &field);
    if (pid->level >= level)
        bpf_probe_read_kernel(&id, sizeof id, first + level * bpf_core_type_size(struct upid));
    return id;
}

static __always_inline __u32 pid_of(__u32 level, struct task_struct *task)
{
    return level ? id_of(level, task->group_leader->thread_pid) : (__u32)task->tgid;
}

/* Null if the descriptor is not open. */
static __always_inline struct file *file_of(struct task_struct *task, __u32 descriptor)
{
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = nullptr;
    if (descriptor < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + descriptor);
    return file;
}
