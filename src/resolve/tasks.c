#include "resolve/tasks.h"

static void unmap_all(Tasks *tasks, Process *process)
{
    address_space_deinit(&process->space);
    address_space_deinit(&process->data);
    tasks->inherited_count -= process->inherited_count;
    process->inherited_count = 0;
}

static void forget(Tasks *tasks, uint32_t tid)
{
    Task *task = map_get_pointer(&tasks->by_tid, tid);
    if (!task)
        return;
    Process *process = task->process;
    map_remove(&tasks->by_tid, tid);
    free(task);
    if (--process->thread_count)
        return;
    if (map_get_pointer(&tasks->processes, process->pid) == process)
        map_remove(&tasks->processes, process->pid);
    unmap_all(tasks, process);
    free(process);
}

Task *tasks_get(Tasks *tasks, uint32_t pid, uint32_t tid)
{
    Task *task = map_get_pointer(&tasks->by_tid, tid);
    if (task && task->process->pid == pid)
        return task;
    forget(tasks, tid);
    task = NEW(Task);
    task->process = map_get_pointer(&tasks->processes, pid);
    if (!task->process) {
        task->process = NEW(Process);
        task->process->pid = pid;
        map_put_pointer(&tasks->processes, pid, task->process);
    }
    task->process->thread_count++;
    map_put_pointer(&tasks->by_tid, tid, task);
    return task;
}

/* The kernel reports no mappings for a forked process: it has its parent's. */
static void apply_fork(Tasks *tasks, const Event *event)
{
    forget(tasks, event->tid);
    bool is_process = event->pid != event->parent.pid;
    if (is_process)
        map_remove(&tasks->processes, event->pid);
    Task *child = tasks_get(tasks, event->pid, event->tid);
    const Task *parent = map_get_pointer(&tasks->by_tid, event->parent.tid);
    if (!parent || parent == child)
        return;
    memcpy(child->name, parent->name, sizeof child->name);
    if (child->process == parent->process || event->parent.shares_nothing)
        return;
    unmap_all(tasks, child->process);
    tasks->inherited_count += child->process->inherited_count =
        parent->process->space.mappings.count + parent->process->data.mappings.count;
    address_space_copy(&child->process->space, &parent->process->space);
    address_space_copy(&child->process->data, &parent->process->data);
    child->process->script = parent->process->script;
}

static void apply_name(Tasks *tasks, const Event *event)
{
    Task *task = tasks_get(tasks, event->pid, event->tid);
    memcpy(task->name, event->name.text, sizeof task->name);
    task->has_exited = false; /* A thread that execs takes the id of the main one, now dead. */
    if (event->name.is_exec) {
        unmap_all(tasks, task->process);
        task->process->anonymous_code = nullptr;
        task->process->script = (ScriptProcess){};
        task->process->is_in_exec = true;
    }
}

static void apply_exit(Tasks *tasks, const Event *event)
{
    uint32_t *oldest = &tasks->exited[tasks->exit_count++ % LENGTH(tasks->exited)];
    Task *task = map_get_pointer(&tasks->by_tid, *oldest);
    if (task && task->has_exited)
        forget(tasks, *oldest);
    *oldest = event->tid;
    if ((task = map_get_pointer(&tasks->by_tid, event->tid)))
        task->has_exited = true;
}

void tasks_apply(Tasks *tasks, const Event *event)
{
    if (event->kind == EVENT_FORK)
        apply_fork(tasks, event);
    else if (event->kind == EVENT_NAME)
        apply_name(tasks, event);
    else
        apply_exit(tasks, event);
}

void tasks_deinit(Tasks *tasks)
{
    AUTO_VECTOR IdList tids = {};
    map_each(entry, &tasks->by_tid)
        vector_push(&tids, (uint32_t)entry->key);
    vector_each(tid, &tids)
        forget(tasks, *tid);
    map_deinit(&tasks->by_tid);
    map_deinit(&tasks->processes);
}
