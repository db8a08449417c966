#include "capture/target.h"

#include "kernel/cgroup.h"
#include "kernel/procfs.h"

void target_deinit(Target *target)
{
    vector_free(&target->pids);
    vector_free(&target->tids);
    vector_free(&target->cpus);
    string_list_deinit(&target->cgroups);
}

Error *target_check(const Target *target)
{
    vector_each(pid, &target->pids)
        if (!target->may_have_ended && !procfs_is_running(*pid))
            return error_new("no process has the id %u", *pid);
    vector_each(tid, &target->tids)
        if (!procfs_is_running(*tid))
            return error_new("no thread has the id %u", *tid);
    return nullptr;
}

bool target_is_running(const Target *target)
{
    vector_each(pid, &target->pids)
        if (procfs_is_running(*pid))
            return true;
    vector_each(tid, &target->tids)
        if (procfs_is_running(*tid))
            return true;
    return !target_names_tasks(target);
}

void target_whole_processes(const Target *target, IdList *pids)
{
    vector_each(pid, &target->pids)
        vector_push(pids, *pid);
    if (target->child)
        vector_push(pids, target->child);
    if (pids->count)
        procfs_add_descendants(pids);
    vector_each(directory, &target->cgroups)
        cgroup_processes(*directory, pids);
    if (target->is_everything)
        procfs_processes(pids);
}

void target_add_thread_owners(const Target *target, IdList *pids)
{
    TaskStatus status;
    vector_each(tid, &target->tids)
        if (procfs_status(*tid, &status) && !id_list_contains(pids, status.pid))
            vector_push(pids, status.pid);
}
