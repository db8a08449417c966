/* Where waits come from: BPF where it is permitted, and otherwise switch records and /proc. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "event/order.h"

#include <pthread.h>

typedef enum Adoption {
    ADOPT_PROCESS, /* its threads, and all that they start */
    ADOPT_THREAD,  /* alone */
    ADOPT_AT_EXEC, /* a command that has been forked */
} Adoption;

typedef struct WaitSource WaitSource;

struct WaitSource {
    /* The main thread calls these. Adopting one that is followed already does nothing. */
    void (*adopt)(WaitSource *source, uint32_t id, Adoption how);
    void (*finish)(WaitSource *source); /* ends the waits that are still open */
    void (*destroy)(WaitSource *source);

    /* The drain thread calls this. It gives a time before which all has been sent. */
    uint64_t (*collect)(WaitSource *source, EventSink sink);
    int doorbell; /* becomes readable when there is much to collect; or -1 */

    uint16_t event_index;
    pthread_mutex_t lock;
    Batch posted;
};

/* For events that another thread makes: they are kept until the next collection. */
void wait_source_post(void *source, const Event *event);
void wait_source_send_posted(WaitSource *source, EventSink sink);

/* A wait with no stack yet. It borrows `wait`. */
Event wait_source_event(const WaitSource *source, uint32_t pid, uint32_t tid, const Wait *wait,
                        uint64_t weight_ns);

/* The stack of a thread that is not running, from `sp` up to `end` or its first absent page.
 * It is read from outside, and the thread is not disturbed. Gives 0 or an errno. */
int read_still_stack(uint32_t tid, uint64_t sp, uint64_t end, StackPiece *piece);
