#include "kernel/cgroup.h"

#include "base/text.h"
#include "kernel/procfs.h"

#include <dirent.h>
#include <fts.h>
#include <mntent.h>
#include <sys/stat.h>

#define HEX_DIGITS "0123456789abcdef"

/* Docker, Podman, containerd and CRI-O all put the full id in the cgroup's name. */
enum { CONTAINER_ID_LENGTH = 64 };

typedef struct Hierarchy {
    char *directory;
    const char *marker; /* of its line in /proc/PID/cgroup, just before the path */
} Hierarchy;

static void hierarchy_deinit(Hierarchy *hierarchy)
{
    free(hierarchy->directory);
}

/* perf events follow version 2, unless a version 1 hierarchy has claimed their controller. */
static Hierarchy find_hierarchy()
{
    Hierarchy found = {};
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        bool has_claimed =
            string_equals(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");
        if (has_claimed || (!found.directory && string_equals(mount->mnt_type, "cgroup2"))) {
            free(found.directory);
            found = (Hierarchy){string_copy(mount->mnt_dir), has_claimed ? "perf_event:" : "\n0::"};
        }
    }
    if (mounts)
        endmntent(mounts);
    return found;
}

static bool is_cgroup(const char *directory)
{
    AUTO_FREE char *members = string_format("%s/cgroup.procs", directory);
    return access(members, F_OK) == 0;
}

Error *cgroup_find(const char *name, char **directory)
{
    AUTO(hierarchy_deinit) Hierarchy hierarchy = find_hierarchy();
    if (!hierarchy.directory)
        return error_new("no cgroup hierarchy is mounted");
    *directory = string_starts_with(name, hierarchy.directory)
                     ? string_copy(name)
                     : string_format("%s/%s", hierarchy.directory, name + (*name == '/'));
    if (is_cgroup(*directory))
        return nullptr;
    free(*directory);
    return error_new("there is no cgroup '%s' under %s", name, hierarchy.directory);
}

char *cgroup_name(const char *directory)
{
    AUTO(hierarchy_deinit) Hierarchy hierarchy = find_hierarchy();
    const char *name = directory + (hierarchy.directory ? strlen(hierarchy.directory) : 0);
    return string_copy(name + (name[0] == '/' && name[1]));
}

char *cgroup_with_id(uint64_t id)
{
    char *root =
        access("/sys/fs/cgroup/unified", F_OK) == 0 ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup";
    FTS *tree = fts_open((char *[]){root, nullptr}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, nullptr);
    char *path = nullptr;
    for (const FTSENT *entry; tree && !path && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_D && entry->fts_statp->st_ino == id)
            path = string_copy(entry->fts_level ? entry->fts_path + strlen(root) : "/");
    if (tree)
        fts_close(tree);
    return path;
}

void cgroup_processes(const char *directory, IdList *pids)
{
    AUTO_FREE char *members = procfs_read("%s/cgroup.procs", directory);
    uint64_t pid;
    for (char *rest = members, *line; (line = strsep(&rest, "\n"));)
        if (text_parse_number(line, &pid) && pid)
            vector_push(pids, (uint32_t)pid);
    DIR *listing = opendir(directory);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_type == DT_DIR && entry->d_name[strspn(entry->d_name, ".")]) {
            AUTO_FREE char *below = string_format("%s/%s", directory, entry->d_name);
            cgroup_processes(below, pids);
        }
    }
    if (listing)
        closedir(listing);
}

/* Where in the hierarchy a process is, as a new string; or null. */
static char *path_of(const Hierarchy *hierarchy, uint32_t pid)
{
    AUTO_FREE char *text = hierarchy->directory ? procfs_read("/proc/%u/cgroup", pid) : nullptr;
    AUTO_FREE char *lines = string_format("\n%s", text ? text : "");
    const char *path = text ? strstr(lines, hierarchy->marker) : nullptr;
    if (!path)
        return nullptr;
    path += strlen(hierarchy->marker);
    return string_format("%.*s", (int)strcspn(path, "\n"), path);
}

char *cgroup_of_process(uint32_t pid)
{
    AUTO(hierarchy_deinit) Hierarchy hierarchy = find_hierarchy();
    AUTO_FREE char *path = path_of(&hierarchy, pid);
    return path ? string_format("%s%s", hierarchy.directory, path) : nullptr;
}

/* The directory of the container that a process is in, if its id starts with `prefix`; or null. */
static char *container_of(const Hierarchy *hierarchy, uint32_t pid, const char *prefix)
{
    AUTO_FREE char *path = path_of(hierarchy, pid);
    if (!path)
        return nullptr;
    const char *end = nullptr;
    for (char *at = path; *at; at += MAX(strspn(at, HEX_DIGITS), 1))
        if (strspn(at, HEX_DIGITS) == CONTAINER_ID_LENGTH && string_starts_with(at, prefix) &&
            !string_starts_with(at - MIN(at - path, 7), "conmon-")) /* Podman's monitor. */
            end = strchrnul(at, '/');
    return end ? string_format("%s%.*s", hierarchy->directory, (int)(end - path), path) : nullptr;
}

static uint64_t namespace_of(uint32_t pid, const char *kind)
{
    AUTO_FREE char *path = string_format("/proc/%u/ns/%s", pid, kind);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static Error *find_by_namespace(uint32_t pid, IdList *pids)
{
    if (!namespace_of(pid, "pid"))
        return error_advise(error_new("cannot look at the namespaces of process %u", pid),
                            "Run sear as its owner, or with sudo.");
    static const char *const kinds[] = {"pid", "mnt"};
    array_each(kind, kinds) {
        uint64_t wanted = namespace_of(pid, *kind);
        if (wanted == namespace_of((uint32_t)getpid(), *kind))
            continue;
        AUTO_VECTOR IdList all = {};
        procfs_processes(&all);
        vector_each(other, &all)
            if (namespace_of(*other, *kind) == wanted)
                vector_push(pids, *other);
        return nullptr;
    }
    return error_advise(error_new("process %u is not in a container, as seen from here", pid),
                        "To profile it and its descendants, use -p.");
}

static Error *find_by_id(const Hierarchy *hierarchy, const char *id, StringList *directories)
{
    AUTO_VECTOR IdList all = {};
    procfs_processes(&all);
    size_t first = directories->count;
    vector_each(pid, &all) {
        AUTO_FREE char *directory = *id ? container_of(hierarchy, *pid, id) : nullptr;
        if (directory && directories->count == first)
            vector_push(directories, string_copy(directory));
        else if (directory && !string_equals(directory, vector_last(directories)))
            return error_new("the ids of several containers start with '%s'", id);
    }
    if (directories->count > first)
        return nullptr;
    return error_advise(error_new("no running container has the id '%s', and no process does", id),
                        "Give the id that `docker ps` prints, or the pid of any process inside.");
}

Error *container_find(const char *id_or_pid, StringList *directories, IdList *pids)
{
    AUTO(hierarchy_deinit) Hierarchy hierarchy = find_hierarchy();
    uint64_t pid;
    if (!text_parse_number(id_or_pid, &pid) || pid > INT32_MAX || !procfs_is_running((uint32_t)pid))
        return find_by_id(&hierarchy, id_or_pid, directories);
    char *directory = container_of(&hierarchy, (uint32_t)pid, "");
    if (!directory)
        return find_by_namespace((uint32_t)pid, pids);
    vector_push(directories, directory);
    return nullptr;
}

uint64_t cgroup_throttled_ns(const char *directory)
{
    AUTO_FREE char *path = string_copy(directory);
    uint64_t total_ns = 0;
    for (; is_cgroup(path) && strrchr(path, '/'); *strrchr(path, '/') = '\0') {
        AUTO_FREE char *figures = procfs_read("%s/cpu.stat", path);
        const char *line = figures ? strstr(figures, "\nthrottled_usec ") : nullptr;
        total_ns += line ? 1000 * strtoull(strchr(line, ' '), nullptr, 10) : 0;
    }
    return total_ns;
}
