/* Follows the stream of events, and turns each sample into a trace.
 * It owns the binaries and their sites, so it must outlive whatever reads its traces. */
#pragma once

#include "resolve/code_set.h"
#include "resolve/data_space.h"
#include "resolve/lock_holders.h"
#include "resolve/scripts.h"
#include "resolve/stalls.h"
#include "resolve/trace.h"
#include "unwind/walk.h"

typedef struct StampedTrail {
    Trail trail;
    uint64_t stamp; /* of the address space that it holds for */
} StampedTrail;

typedef struct Resolver {
    const Arch *arch;
    TraceSink sink;
    CodeSet code;
    Tasks tasks;
    AddressSpace kernel_extras; /* BPF programs, and whatever else the kernel has announced */
    VECTOR(const Tracepoint *) tracepoints; /* by event; borrowed, and null for most */
    DataObjects data;
    unsigned skipped_accesses; /* ACCESS_READS, ACCESS_WRITES or neither */
    Stalls stalls;             /* initialised if accesses are to be estimated */
    Scripts scripts;
    LockHolders holders;
    StampedTrail trails[256]; /* shared out by thread id */
    uint64_t last_stamp;
    /* Of the sample in hand: */
    SiteList sites;
    FieldValues fields;
    Arena field_texts;
    VECTOR(TracedBranch) branches;

    uint64_t lost, throttles;
} Resolver;

void resolver_init(Resolver *resolver, const Arch *arch, const DebugSearch *search, TraceSink sink);
void resolver_deinit(Resolver *resolver);

/* Before sites are freed. */
void resolver_forget_sites(Resolver *resolver);

/* An EventSink's function. Events must come in time order. */
void resolver_accept(void *resolver, const Event *event);
