/* The last step of capture. It drops what is not the target's, or came twice, and makes sure that
 * every process is introduced, with its threads and mappings, before its first sample. */
#pragma once

#include "capture/attach.h"

typedef struct Sieve {
    const Target *target;
    const Attachment *attachment;
    const Plan *plan;
    EventSink sink;
    Map introduced;   /* by pid: whether its samples are wanted whole, or only its named threads' */
    Map chosen_twins; /* by thread, CPU and event: the id of the probe whose samples are kept */
    /* Events can follow a main thread's exit, so its process is forgotten only this much later. */
    uint32_t exited[1024];
    size_t exit_count;
} Sieve;

void sieve_deinit(Sieve *sieve);

/* Introduces all of the target's processes afresh, from /proc. */
void sieve_introduce_all(Sieve *sieve);

/* An EventSink's function. Events must come in time order. */
void sieve_accept(void *sieve, const Event *event);
