/* Puts programs on their points. Everything is held by a descriptor, so that nothing stays
 * attached however sear ends. */
#pragma once

#include "kernel/bpf_object.h"
#include "probing/loader.h"

/* One program on sys_enter or sys_exit, which passes each call on to the program for it. */
typedef struct Dispatcher {
    Hook hook;
    int table;
    IdList calls;
} Dispatcher;

/* Set `loader` and `pid`, and zero the rest. */
typedef struct Attachments {
    Loader *loader;
    uint32_t pid; /* the only process that uprobes fire in, or 0 */
    VECTOR(int) programs, timers, begins, ends;
    BpfLinks links;
    int holder; /* a map of `held` perf events, if there are any */
    uint32_t held;
    VECTOR(Dispatcher) dispatchers;
    size_t count; /* of points, BEGIN and END among them */
} Attachments;

/* Several on one event run in the order of the script. */
[[nodiscard]] Error *attachments_add_all(Attachments *attachments);

/* Starts the timers and counters. */
void attachments_start(const Attachments *attachments);

/* Runs each BEGIN, or each END. */
[[nodiscard]] Error *attachments_run(const Attachments *attachments, ProbeKind kind);

/* The times that a program was passed over because it was running already. */
uint64_t attachments_missed(const Attachments *attachments);

/* It may be called twice. */
void attachments_deinit(Attachments *attachments);
