#include "kernel/root.h"

#include "base/intern.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { MOST_TRIES = 64 };

static int find_in_root(int root, const char *path, int flags)
{
    flags |= O_PATH | O_CLOEXEC;
    if (root == OWN_ROOT)
        return open(path, flags);
    struct open_how how = {.flags = (unsigned)flags,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    /* A path through ".." is refused if anything on the machine is renamed or mounted meanwhile. */
    int found, tries = 0;
    do
        found = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    while (found < 0 && errno == EAGAIN && ++tries < MOST_TRIES);
    return found;
}

int root_open_file(int root, const char *path, int flags)
{
    /* Opening a device or a FIFO has effects of its own, so look before opening. */
    AUTO_CLOSE int found = find_in_root(root, path, flags);
    struct stat status;
    if (found < 0 || fstat(found, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISLNK(status.st_mode) ? ELOOP : EBADFD;
        return -1;
    }
    AUTO_FREE char *same_file = string_format("/proc/self/fd/%d", found);
    return open(same_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The mount is part of it: two mount namespaces can share a directory and differ below it. */
static uint64_t identity(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &status) != 0)
        return 0;
    uint64_t parts[] = {status.stx_mnt_id, status.stx_ino};
    return XXH3_64bits(parts, sizeof parts);
}

int root_set_of_task(RootSet *roots, uint32_t tid)
{
    AUTO_FREE char *path = string_format("/proc/%u/root", tid);
    uint64_t key = identity(path);
    if (!key || key == identity("/"))
        return OWN_ROOT;
    if (!map_get(&roots->by_identity, key)) {
        int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (root < 0)
            return OWN_ROOT;
        map_put(&roots->by_identity, key, (uint64_t)root + 1);
    }
    return (int)map_get(&roots->by_identity, key) - 1;
}

int root_set_temporary_files(RootSet *roots, int root)
{
    if (root == OWN_ROOT)
        return OWN_ROOT;
    if (!map_get(&roots->by_identity, (uint64_t)root)) {
        int directory = find_in_root(root, "/tmp", O_DIRECTORY);
        if (directory >= 0)
            map_put(&roots->by_identity, (uint64_t)root, (uint64_t)directory + 1);
    }
    return (int)map_get(&roots->by_identity, (uint64_t)root) - 1;
}

void root_set_take_others(RootSet *roots, const Map *needed, IdList *others)
{
    Map kept = {};
    map_each(entry, &roots->by_identity) {
        if (map_get(needed, entry->number - 1))
            map_put(&kept, entry->key, entry->number);
        else
            vector_push(others, (uint32_t)entry->number - 1);
    }
    map_deinit(&roots->by_identity);
    roots->by_identity = kept;
}

void root_set_deinit(RootSet *roots)
{
    map_each(entry, &roots->by_identity)
        close((int)entry->number - 1);
    map_deinit(&roots->by_identity);
}
