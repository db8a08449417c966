#include "capture/wait_source.h"

#include <errno.h>
#include <sys/uio.h>

void wait_source_post(void *context, const Event *event)
{
    WaitSource *source = context;
    pthread_mutex_lock(&source->lock);
    batch_add(&source->posted, event);
    pthread_mutex_unlock(&source->lock);
}

void wait_source_send_posted(WaitSource *source, EventSink sink)
{
    pthread_mutex_lock(&source->lock);
    vector_each(event, &source->posted.events)
        event_sink_send(sink, *event);
    batch_clear(&source->posted);
    pthread_mutex_unlock(&source->lock);
}

Event wait_source_event(const WaitSource *source, uint32_t pid, uint32_t tid, const Wait *wait,
                        uint64_t weight_ns)
{
    return (Event){EVENT_SAMPLE, pid, tid, .time_ns = wait->ended_ns,
                   .sample = {.period = weight_ns,
                              .event_index = source->event_index,
                              .stack_source = STACK_FROM_COPY,
                              .wait = wait}};
}

int read_still_stack(uint32_t tid, uint64_t sp, uint64_t end, StackPiece *piece)
{
    struct iovec own = {allocated(malloc(end - sp)), end - sp}, other = {(void *)sp, end - sp};
    ssize_t size = process_vm_readv((pid_t)tid, &own, 1, &other, 1, 0);
    int number = size < 0 ? errno : 0;
    *piece = (StackPiece){
        sp, {allocated(realloc(own.iov_base, (size_t)MAX(size, 1))), (size_t)MAX(size, 0)}};
    return number;
}
