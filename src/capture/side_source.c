#include "capture/side_source.h"

#include "arch/arch.h"

#include <errno.h>
#include <sys/uio.h>

enum { COPY_WITH_NO_BOUND = 64 << 10 };

void side_source_deinit(SideSource *source)
{
    batch_deinit(&source->posted);
    outside_destroy(source->outside);
}

void side_source_post(void *context, const Event *event)
{
    SideSource *source = context;
    pthread_mutex_lock(&source->lock);
    batch_add(&source->posted, event);
    pthread_mutex_unlock(&source->lock);
}

void side_source_send_posted(SideSource *source, EventSink sink)
{
    pthread_mutex_lock(&source->lock);
    vector_each(event, &source->posted.events)
        event_sink_send(sink, *event);
    batch_clear(&source->posted);
    pthread_mutex_unlock(&source->lock);
}

Event side_source_wait(const SideSource *source, uint32_t pid, uint32_t tid, const Wait *wait,
                       uint64_t weight_ns)
{
    return (Event){EVENT_SAMPLE, pid, tid, .time_ns = wait->ended_ns,
                   .sample = {.period = weight_ns,
                              .event_index = source->event_index,
                              .stack_source = STACK_FROM_COPY,
                              .wait = wait}};
}

void side_source_add_stack(SampleEvent *sample, const uint64_t *saved, StackCopy stack,
                           uint64_t *registers)
{
    const Arch *arch = arch_native();
    size_t count = (size_t)__builtin_popcountll(arch->perf_mask);
    for (size_t i = 0; i < count; i++)
        registers[i] = saved[arch->saved.in_perf_order[i]];
    sample->registers = (Bytes){(const uint8_t *)registers, count * sizeof *registers};
    sample->register_mask = arch->perf_mask;
    sample->is_32_bit = arch_saved_is_32_bit(arch, saved);
    sample->stack_source = STACK_FROM_COPY;
    sample->stack = stack;
}

int read_still_memory(uint32_t tid, uint64_t start, uint64_t end, StackPiece *piece)
{
    struct iovec own = {allocated(malloc(end - start)), end - start},
                 other = {(void *)start, end - start};
    ssize_t size = process_vm_readv((pid_t)tid, &own, 1, &other, 1, 0);
    int number = size < 0 ? errno : 0;
    *piece = (StackPiece){
        start, {allocated(realloc(own.iov_base, (size_t)MAX(size, 1))), (size_t)MAX(size, 0)}};
    return number;
}

int still_copy_read(StillCopy *copy, SideSource *source, uint32_t pid, uint32_t tid, uint64_t sp,
                    uint64_t top)
{
    *copy = (StillCopy){};
    int number = read_still_memory(tid, sp, top > sp ? top : sp + COPY_WITH_NO_BOUND, copy->pieces);
    size_t size = copy->pieces[0].bytes.size;
    copy->is_cut_at_limit = !size || (top <= sp && size == COPY_WITH_NO_BOUND);
    if (size)
        copy->pieces[1] = interpreters_read(source->interpreters, &source->outside, pid, tid, sp);
    return number;
}

void still_copy_deinit(StillCopy *copy)
{
    array_each(piece, copy->pieces)
        free((void *)piece->bytes.data);
    *copy = (StillCopy){};
}

StackCopy still_copy_lend(const StillCopy *copy)
{
    return (StackCopy){copy->pieces,
                       (copy->pieces[0].bytes.size > 0) + (copy->pieces[1].bytes.size > 0),
                       .is_cut_at_limit = copy->is_cut_at_limit};
}
