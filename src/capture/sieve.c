#include "capture/sieve.h"

#include "capture/snapshot.h"

#include <errno.h>
#include <signal.h>

enum { STRANGER, WHOLE, SOME_THREADS };

void sieve_deinit(Sieve *sieve)
{
    map_deinit(&sieve->introduced);
    map_deinit(&sieve->chosen_twins);
}

static void introduce(Sieve *sieve, uint32_t pid, uint64_t standing)
{
    map_put(&sieve->introduced, pid, standing);
    snapshot_process(pid, &sieve->plan->tracker, sieve->sink);
}

void sieve_introduce_all(Sieve *sieve)
{
    AUTO_VECTOR IdList pids = {};
    target_whole_processes(sieve->target, &pids);
    size_t whole_count = pids.count;
    target_add_thread_owners(sieve->target, &pids);
    for (size_t i = 0; i < pids.count; i++)
        introduce(sieve, pids.items[i], i < whole_count ? WHOLE : SOME_THREADS);
}

static uint64_t twin_key(uint32_t tid, uint32_t cpu, size_t event_index)
{
    return map_pair(tid, cpu << 16 | (uint32_t)event_index);
}

static bool is_second_twin(Sieve *sieve, const Event *event)
{
    if (event->kind == EVENT_EXIT) {
        vector_each(cpu, &sieve->plan->cpus)
            for (size_t index = 0; index < sieve->plan->events.count; index++)
                map_remove(&sieve->chosen_twins, twin_key(event->tid, *cpu, index));
    }
    if (event->kind != EVENT_SAMPLE || event->sample.wait || event->sample.call_name)
        return false;
    uint64_t key = twin_key(event->tid, event->sample.cpu, event->sample.event_index);
    if (!map_get(&sieve->chosen_twins, key))
        map_put(&sieve->chosen_twins, key, event->sample.source_id);
    return map_get(&sieve->chosen_twins, key) != event->sample.source_id;
}

/* A process may outlive its main thread, and its id may have been given out again. */
static void note_exit(Sieve *sieve, uint32_t pid)
{
    uint32_t *oldest = &sieve->exited[sieve->exit_count++ % LENGTH(sieve->exited)];
    if (*oldest && kill((pid_t)*oldest, 0) != 0 && errno == ESRCH)
        map_remove(&sieve->introduced, *oldest);
    *oldest = pid;
}

static bool is_wanted(Sieve *sieve, const Event *event)
{
    if (event->kind == EVENT_EXIT && event->pid == event->tid)
        note_exit(sieve, event->pid);
    if (event->kind == EVENT_FORK && event->pid != event->parent.pid) {
        if (map_get(&sieve->introduced, event->parent.pid) == WHOLE)
            map_put(&sieve->introduced, event->pid, WHOLE);
        else
            map_remove(&sieve->introduced, event->pid);
    }
    uint64_t standing = map_get(&sieve->introduced, event->pid);
    if (sieve->attachment->sees_strangers)
        return standing == WHOLE ||
               (standing == SOME_THREADS && (event->kind != EVENT_SAMPLE ||
                                             id_list_contains(&sieve->target->tids, event->tid)));
    /* A process can be moved into a cgroup, with mappings that were made outside it. */
    if (event->kind == EVENT_NAME && event->name.is_exec)
        map_put(&sieve->introduced, event->pid, WHOLE);
    else if (event->kind == EVENT_SAMPLE && standing == STRANGER && event->pid)
        introduce(sieve, event->pid, WHOLE);
    return true;
}

void sieve_accept(void *context, const Event *event)
{
    Sieve *sieve = context;
    bool is_about_task = event->kind <= EVENT_EXIT;
    if (is_about_task && (!is_wanted(sieve, event) ||
                          (sieve->attachment->may_have_twins && is_second_twin(sieve, event))))
        return;
    event_sink_send(sieve->sink, event);
}
