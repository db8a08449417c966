#include "counters/sites.h"

#include "base/map.h"
#include "kernel/cgroup.h"
#include "kernel/procfs.h"

#include <errno.h>
#include <fcntl.h>

static void add_site(Sites *sites, CountingSite site, const IdList *cpus, Breakdown breakdown)
{
    site.place = breakdown == BY_CPU ? 0 : sites->places.count - 1;
    if (!cpus->count)
        vector_push(&sites->all, site);
    vector_each(cpu, cpus) {
        site.cpu = (int)*cpu;
        vector_push(&sites->all, site);
        site.place += breakdown == BY_CPU;
    }
}

static void add_thread(Sites *sites, const Target *target, CountingSite site, Breakdown breakdown)
{
    if (breakdown == BY_THREAD) {
        AUTO_FREE char *name = procfs_read("/proc/%d/comm", site.id);
        vector_push(&sites->places, string_format("%s-%d", name ? name : "?", site.id));
    }
    add_site(sites, site, &target->cpus, breakdown);
}

static void add_threads(Sites *sites, const Target *target, Breakdown breakdown)
{
    AUTO_VECTOR IdList pids = {}, tids = {};
    AUTO(map_deinit) Map seen = {};
    if (target->child) /* It has no descendants yet, and looking for them takes milliseconds. */
        vector_push(&pids, target->child);
    else
        target_whole_processes(target, &pids);
    vector_each(pid, &pids) {
        size_t first = tids.count;
        if (*pid != (uint32_t)getpid())
            procfs_threads(*pid, &tids);
        for (size_t i = first; i < tids.count; map_put(&seen, tids.items[i++], true))
            if (!map_get(&seen, tids.items[i]))
                add_thread(sites, target,
                           (CountingSite){(int)tids.items[i], -1, *pid, .is_inherited = true},
                           breakdown);
    }
    vector_each(tid, &target->tids) {
        if (!map_get(&seen, *tid))
            add_thread(sites, target, (CountingSite){(int)*tid, -1, .pid = *tid}, breakdown);
        map_put(&seen, *tid, true);
    }
}

static bool goes_by_thread(const Target *target, Breakdown breakdown)
{
    return breakdown == BY_THREAD || target->child || target_names_tasks(target);
}

Error *sites_init(Sites *sites, const Target *target, Breakdown breakdown)
{
    *sites = (Sites){};
    TRY(target_check(target));
    AUTO_VECTOR IdList present = {}, cpus = {};
    TRY(procfs_present_cpus(&present));
    vector_each(cpu, &target->cpus)
        if (!id_list_contains(&present, *cpu) || !procfs_is_cpu_online(*cpu))
            return error_new("this machine has no CPU %u online", *cpu);
    if (breakdown == BY_NOTHING)
        vector_push(&sites->places, string_copy(""));
    if (goes_by_thread(target, breakdown)) {
        add_threads(sites, target, breakdown);
        return sites->all.count ? nullptr : error_new("the target has ended");
    }
    vector_each(cpu, target->cpus.count ? &target->cpus : &present) {
        if (!procfs_is_cpu_online(*cpu))
            continue;
        vector_push(&cpus, *cpu);
        if (breakdown == BY_CPU)
            vector_push(&sites->places, string_format("CPU%u", *cpu));
    }
    if (target->is_everything)
        add_site(sites, (CountingSite){.id = -1}, &cpus, breakdown);
    vector_each(directory, &target->cgroups) {
        int descriptor = open(*directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (descriptor < 0)
            return error_system(errno, "cannot open the cgroup %s", *directory);
        vector_push(&sites->cgroups, descriptor);
        if (breakdown == BY_CGROUP)
            vector_push(&sites->places, cgroup_name(*directory));
        add_site(sites, (CountingSite){descriptor, .is_cgroup = true}, &cpus, breakdown);
    }
    return nullptr;
}

void sites_deinit(Sites *sites)
{
    vector_each(descriptor, &sites->cgroups)
        close(*descriptor);
    vector_free(&sites->cgroups);
    vector_free(&sites->all);
    string_list_deinit(&sites->places);
}

bool sites_are_outdated(const Sites *sites, const Target *target, Breakdown breakdown)
{
    if (target->child || !goes_by_thread(target, breakdown))
        return false;
    AUTO(map_deinit) Map known = {};
    vector_each(site, &sites->all)
        map_put(&known, (uint64_t)site->id, true);
    AUTO(sites_deinit) Sites now = {};
    vector_push(&now.places, string_copy(""));
    add_threads(&now, target, BY_NOTHING);
    vector_each(site, &now.all)
        if (!map_get(&known, (uint64_t)site->id))
            return true;
    return false;
}
