/* A source of samples beside perf's own: of waits, or of system calls. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "event/order.h"
#include "script/interpreters.h"

#include <pthread.h>

typedef enum Adoption {
    ADOPT_PROCESS, /* its threads, and all that they start */
    ADOPT_THREAD,  /* alone */
    ADOPT_AT_EXEC, /* a command that has been forked */
} Adoption;

typedef struct SideSource SideSource;

struct SideSource {
    /* The main thread calls these. Adopting one that is followed already does nothing. */
    void (*adopt)(SideSource *source, uint32_t id, Adoption how);
    void (*finish)(SideSource *source);  /* ends the waits or calls that are still open */
    void (*destroy)(SideSource *source); /* null if it was lent through the options */

    /* The drain thread calls this. It gives a time before which all has been sent. */
    uint64_t (*collect)(SideSource *source, EventSink sink);
    int doorbell; /* becomes readable when there is much to collect; or -1 */

    void (*tend)(SideSource *source); /* the main thread's, a few times a second; may be null */

    const struct bpf_object *object; /* if it copies stacks with BPF */
    Interpreters *interpreters;      /* the plan lends them; null where stacks are not copied */
    Outside *outside;

    uint16_t event_index;
    pthread_mutex_t lock;
    Batch posted;
};

void side_source_deinit(SideSource *source);

/* For events that another thread makes: they are kept until the next collection. */
void side_source_post(void *source, const Event *event);
void side_source_send_posted(SideSource *source, EventSink sink);

/* A wait with no stack yet. It borrows `wait`. */
Event side_source_wait(const SideSource *source, uint32_t pid, uint32_t tid, const Wait *wait,
                       uint64_t weight_ns);

/* `saved` is the kernel's struct pt_regs. The sample borrows `registers`, which gets their values.
 */
void side_source_add_stack(SampleEvent *sample, const uint64_t *saved, StackCopy stack,
                           uint64_t *registers);

/* Memory of a thread that is not running, up to `end` or its first absent page, in a new block.
 * It is read from outside, and the thread is not disturbed. Gives 0 or an errno. */
int read_still_memory(uint32_t tid, uint64_t start, uint64_t end, StackPiece *piece);

/* Such a thread's stack, and then its interpreter's frames. A zeroed one is empty. */
typedef struct StillCopy {
    StackPiece pieces[2];
    bool is_cut_at_limit;
} StillCopy;

/* `top` is 0 if that is not known. Gives 0 or an errno. One thread at a time may call it. */
int still_copy_read(StillCopy *copy, SideSource *source, uint32_t pid, uint32_t tid, uint64_t sp,
                    uint64_t top);
void still_copy_deinit(StillCopy *copy);
StackCopy still_copy_lend(const StillCopy *copy);
