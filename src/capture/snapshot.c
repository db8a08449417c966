#include "capture/snapshot.h"

#include "kernel/procfs.h"

#include <sys/sysmacros.h>

typedef struct Snapshot {
    EventSink sink;
    uint32_t pid, tid;
    bool with_data;
} Snapshot;

static void send_mapping(void *context, const ProcfsMapping *mapping)
{
    const Snapshot *snapshot = context;
    Event event = {mapping->is_code ? EVENT_MAPPING : EVENT_DATA_MAPPING, snapshot->pid,
                   snapshot->tid,
                   .mapping = {mapping->start, mapping->end, mapping->offset,
                               makedev(mapping->major, mapping->minor), mapping->inode,
                               .path = mapping->path, .is_shared = mapping->is_shared}};
    if (mapping->is_code || snapshot->with_data)
        event_sink_send(snapshot->sink, &event);
}

void snapshot_process(uint32_t pid, const struct perf_event_attr *tracker, EventSink sink)
{
    AUTO_VECTOR IdList tids = {};
    procfs_threads(pid, &tids);
    bool has_mappings = false;
    vector_each(tid, &tids) {
        AUTO_FREE char *name = procfs_read("/proc/%u/task/%u/comm", pid, *tid);
        if (!name)
            continue;
        Event event = {EVENT_NAME, pid, *tid, .name.is_exec = false};
        strncpy(event.name.text, name, THREAD_NAME_SIZE - 1);
        event_sink_send(sink, &event);
        /* A main thread that has exited shows no mappings, but the others still do. */
        if (!has_mappings && tracker->mmap)
            has_mappings = procfs_mappings(*tid, send_mapping,
                                           &(Snapshot){sink, pid, *tid, tracker->mmap_data});
    }
}
