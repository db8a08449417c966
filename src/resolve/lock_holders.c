#include "resolve/lock_holders.h"

#include "unwind/walk.h"

enum { MOST_HOLDERS = 4096 };

typedef struct Holder {
    Trace trace;
    SiteList sites;
} Holder;

void lock_holders_deinit(LockHolders *holders)
{
    map_each(entry, &holders->by_lock) {
        vector_free(&((Holder *)entry->pointer)->sites);
        free(entry->pointer);
    }
    map_deinit(&holders->by_lock);
}

static void remember(LockHolders *holders, uint64_t key, const Trace *trace)
{
    if (holders->by_lock.count > MOST_HOLDERS)
        lock_holders_deinit(holders);
    Holder *holder = map_get_pointer(&holders->by_lock, key);
    if (!holder)
        map_put_pointer(&holders->by_lock, key, holder = NEW(Holder));
    holder->sites.count = 0;
    for (uint32_t i = 0; i < trace->depth; i++)
        if (trace->sites[i]->binary->kind != BINARY_KERNEL)
            vector_push(&holder->sites, trace->sites[i]);
    holder->trace = (Trace){trace->sample, trace->pid, trace->tid,
                            .depth = (uint32_t)holder->sites.count, .sites = holder->sites.items};
    memcpy(holder->trace.thread_name, trace->thread_name, THREAD_NAME_SIZE);
}

static bool awaits_lock(const Engine *engine, uint64_t lock, const SampleEvent *sample)
{
    const Arch *arch = arch_native();
    Registers registers;
    arch_registers_from_perf(arch, sample->register_mask, sample->registers, &registers);
    return sample->wait->class == WAIT_LOCK && !sample->wait->woken_tid &&
           registers_have(&registers, arch->call_arguments[0]) &&
           registers.value[arch->call_arguments[0]] - lock < engine->lock_size;
}

static void send_as_waker(const Holder *holder, const Trace *waiter, TraceSink sink)
{
    Wait wait = {.woken_tid = waiter->tid, .other_pid = holder->trace.pid};
    memcpy(wait.other_name, holder->trace.thread_name, THREAD_NAME_SIZE);
    Trace trace = holder->trace;
    trace.wait = &wait;
    sink.accept(sink.context, &trace);
}

void lock_holders_send(LockHolders *holders, const Engine *engine, ScriptThread thread,
                       const SampleEvent *sample, const Trace *trace, TraceSink sink)
{
    uint64_t key = thread.lock ^ (uint64_t)trace->pid << 42;
    if (thread.holds_lock && !sample->wait && !sample->call_name)
        remember(holders, key, trace);
    if (!sample->wait || !awaits_lock(engine, thread.lock, sample)) {
        sink.accept(sink.context, trace);
        return;
    }
    Wait wait = *sample->wait;
    wait.class = WAIT_GIL;
    const Holder *holder = map_get_pointer(&holders->by_lock, key);
    if (wait.has_waker && holder && holder->trace.tid != trace->tid &&
        holder->trace.sample.time_ns + 2 * wait.length_ns >= wait.ended_ns)
        send_as_waker(holder, trace, sink);
    Trace changed = *trace;
    changed.wait = &wait;
    sink.accept(sink.context, &changed);
}
