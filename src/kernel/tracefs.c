#include "kernel/tracefs.h"

#include "kernel/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mount.h>

/* Where tracefs is not mounted, root can have a mount that no path leads to, and so change nothing.
 */
static int open_events_directory()
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    int events = open("/sys/kernel/tracing/events", flags);
    if (events >= 0 || errno != ENOENT)
        return events;
    AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
        return -1;
    AUTO_CLOSE int mount = fsmount(context, FSMOUNT_CLOEXEC, 0);
    return openat(mount, "events", flags);
}

static Error *refusal(int number)
{
    return error_advise(
        error_system(number, "cannot read the list of tracepoints"),
        "Tracepoints need root, or access to /sys/kernel/tracing: run sear with sudo.");
}

static Error *add_event(const char *format_path, size_t prefix_length, TracefsEvents *found)
{
    char *format = procfs_read("%s", format_path);
    if (!format)
        return refusal(errno);
    const char *id = strstr(format, "\nID:");
    char *name = string_copy(format_path + prefix_length);
    *strrchr(name, '/') = '\0';
    *strchr(name, '/') = ':';
    vector_push(found, (TracefsEvent){name, format, id ? strtoull(id + 4, nullptr, 10) : 0});
    return nullptr;
}

Error *tracefs_find(const char *system, const char *event, TracefsEvents *found)
{
    AUTO_CLOSE int events = open_events_directory();
    if (events < 0)
        return refusal(errno);
    AUTO_FREE char *prefix = string_format("/proc/self/fd/%d/", events);
    AUTO(string_list_deinit) StringList paths = {};
    if (*system != '.' && *event != '.')
        procfs_list(&paths, "%s%s/%s/format", prefix, system, event);
    vector_each(path, &paths)
        TRY(add_event(*path, strlen(prefix), found));
    return nullptr;
}

Error *tracefs_open(const char *name, FILE **file)
{
    AUTO_CLOSE int events = open_events_directory();
    if (events < 0)
        return refusal(errno);
    AUTO_FREE char *path = string_format("/proc/self/fd/%d/../%s", events, name);
    return (*file = fopen(path, "re")) ? nullptr
                                       : error_system(errno, "cannot read tracefs's %s", name);
}

void tracefs_events_deinit(TracefsEvents *events)
{
    vector_each(event, events) {
        free(event->name);
        free(event->format);
    }
    vector_free(events);
}
