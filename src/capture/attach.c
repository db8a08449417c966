#include "capture/attach.h"

#include "kernel/perf_event.h"
#include "kernel/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

/* A busy program starts threads for ever, but after a few scans each inherits from one we hold. */
enum { MOST_SCANS = 4, OTHER_DESCRIPTORS = 64, MOST_DESCRIPTORS_WORTHWHILE = 50000 };

static const Subject everything = {SUBJECT_EVERYTHING, .is_sampled = true};

static Error *explain(const Probes *probes, int number, PerfScope scope)
{
    if (probes->was_filter_refused)
        return perf_event_filter_error(probes->failed_event);
    return perf_event_error(number, probes->failed_event ? probes->failed_event : "dummy", scope);
}

static size_t descriptors_needed(const Probes *probes, const Target *target, size_t *thread_count)
{
    AUTO_VECTOR IdList pids = {}, tids = {};
    target_whole_processes(target, &pids);
    target_add_thread_owners(target, &pids);
    vector_each(pid, &pids)
        procfs_threads(*pid, &tids);
    *thread_count = tids.count;
    return OTHER_DESCRIPTORS +
           (tids.count * (probes->plan->events.count + 1 + probes->plan->polls_waits) + 3) *
               probes->rings->count;
}

static size_t descriptor_limit()
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

static Error *explain_for_process(const Probes *probes, const Target *target, int number,
                                  uint32_t pid)
{
    if (number == EMFILE) {
        size_t threads, needed = descriptors_needed(probes, target, &threads);
        return error_advise(error_new("watching %zu threads on %zu CPUs needs %zu descriptors, and "
                                      "the hard limit is %zu",
                                      threads, probes->rings->count, needed, descriptor_limit()),
                            "To raise it for this shell, run:  sudo prlimit --pid $$ --nofile=%zu",
                            needed);
    }
    if (probes->failed_event)
        return explain(probes, number, PERF_SCOPE_KERNEL);
    return perf_event_process_error(number, pid);
}

typedef struct Scan {
    const Target *target;
    Probes *probes;
    Map seen;
    size_t opened;
    StringList *notices;
} Scan;

/* Gives 0 or an errno. A single thread's siblings are tracked, since they map code for it too. */
static int probe_process(Scan *scan, uint32_t pid, bool is_whole)
{
    AUTO_VECTOR IdList tids = {};
    procfs_threads(pid, &tids);
    int failure = 0;
    vector_each(tid, &tids) {
        if (map_get(&scan->seen, *tid))
            continue;
        map_put(&scan->seen, *tid, true);
        Subject thread = {SUBJECT_THREAD, (int)*tid,
                          is_whole || id_list_contains(&scan->target->tids, *tid), !is_whole};
        int number = failure ? failure : probes_add(scan->probes, thread);
        scan->opened += !number;
        failure = number == ESRCH || number == ENOENT ? 0 : number; /* It has just ended. */
    }
    return failure;
}

static Error *scan_once(Scan *scan)
{
    const Target *target = scan->target;
    AUTO_VECTOR IdList pids = {};
    target_whole_processes(target, &pids);
    size_t whole_count = pids.count;
    target_add_thread_owners(target, &pids);
    for (size_t i = 0; i < pids.count; i++) {
        uint32_t pid = pids.items[i];
        bool is_named =
            i >= whole_count || (!target->may_have_ended && id_list_contains(&target->pids, pid));
        int number = pid == (uint32_t)getpid() ? 0 : probe_process(scan, pid, i < whole_count);
        if (perf_event_is_refusal(number) && !is_named && !scan->probes->failed_event)
            vector_push(scan->notices, string_format("process %u is left out: no permission", pid));
        else if (number)
            return explain_for_process(scan->probes, target, number, pid);
    }
    return nullptr;
}

static Error *probe_threads(Attachment *attachment, const Target *target, Probes *probes,
                            StringList *notices)
{
    Scan scan = {target, probes, .notices = notices};
    Error *error = scan_once(&scan);
    for (int round = 1; !error && scan.opened && round < MOST_SCANS; round++) {
        scan.opened = 0;
        error = scan_once(&scan);
        attachment->may_have_twins |= scan.opened != 0;
    }
    map_deinit(&scan.seen);
    return error;
}

static Error *probe_tasks(Attachment *attachment, const Target *target, Probes *probes,
                          StringList *notices)
{
    TRY(target_check(target));
    size_t threads, needed = descriptors_needed(probes, target, &threads);
    if (needed > MIN(descriptor_limit(), MOST_DESCRIPTORS_WORTHWHILE)) {
        attachment->sees_strangers = probes_add(probes, everything) == 0;
        if (attachment->sees_strangers) {
            vector_push(notices,
                        string_format("sampling whole CPUs and keeping the target's share, "
                                      "since it has %zu threads",
                                      threads));
            return nullptr;
        }
        probes_remove_all(probes);
    }
    return probe_threads(attachment, target, probes, notices);
}

static Error *probe_cgroups(Attachment *attachment, const Target *target, Probes *probes,
                            StringList *notices)
{
    int number = 0;
    vector_each(directory, &target->cgroups) {
        int descriptor = open(*directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (descriptor < 0)
            return error_system(errno, "cannot open the cgroup %s", *directory);
        vector_push(&attachment->cgroups, descriptor);
        number =
            number ? number
                   : probes_add(probes, (Subject){SUBJECT_CGROUP, descriptor, .is_sampled = true});
    }
    if (!number || probes->failed_event)
        return number ? explain(probes, number, PERF_SCOPE_MACHINE) : nullptr;
    probes_remove_all(probes);
    TRY(probe_threads(attachment, target, probes, notices));
    vector_each(probe, &probes->all) {
        if (probe->tracker < 0)
            continue;
        vector_push(notices, string_format("following the cgroup's present processes and what they "
                                           "start, since the cgroup itself cannot be watched: %s",
                                           strerror(number)));
        return nullptr;
    }
    if (number == ENOENT)
        return error_new(
            "the cgroup is empty, and cannot be watched: it lacks the perf_event controller");
    return explain(probes, number, PERF_SCOPE_MACHINE);
}

Error *attachment_init(Attachment *attachment, const Target *target, Probes *probes,
                       StringList *notices)
{
    *attachment = (Attachment){};
    if (target->cgroups.count)
        return probe_cgroups(attachment, target, probes, notices);
    if (target_names_tasks(target))
        return probe_tasks(attachment, target, probes, notices);
    int number = probes_add(
        probes, target->is_everything ? everything
                                      : (Subject){SUBJECT_THREAD, (int)target->child, true, false});
    if (number && !target->is_everything)
        return explain_for_process(probes, target, number, target->child);
    return number ? explain(probes, number, PERF_SCOPE_MACHINE) : nullptr;
}

void attachment_deinit(Attachment *attachment)
{
    vector_each(descriptor, &attachment->cgroups)
        close(*descriptor);
    vector_free(&attachment->cgroups);
}
