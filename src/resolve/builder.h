/* Adds traces to a profile. Each site is named once, the first time that it is seen. */
#pragma once

#include "resolve/code_finder.h"
#include "resolve/generated.h"
#include "resolve/namer.h"
#include "resolve/wait_stacks.h"

typedef struct RecentFrame {
    const Site *site;
    StackId stack;
} RecentFrame;

/* A thread's stack mostly starts as its last one did, and that part needs no hashing. */
typedef struct RecentStack {
    VECTOR(RecentFrame) frames; /* outermost first */
    char thread_name[THREAD_NAME_SIZE];
    ThreadId thread;
} RecentStack;

typedef struct Builder {
    Profile *profile;
    Namer namer;
    Generated generated;
    WaitStacks waits;
    bool keeps_code;
    uint32_t generation;
    CodeFinder finder;
    Map with_code;           /* by function */
    RecentStack recent[256]; /* shared out by thread id */
} Builder;

void builder_init(Builder *builder, Profile *profile);
void builder_deinit(Builder *builder);

/* A TraceSink's function. */
void builder_accept(void *builder, const Trace *trace);

/* Call it before sites that it has seen are freed. */
void builder_forget_sites(Builder *builder);

/* Calls profile_clear_chains. No sample may be left in the profile. */
void builder_clear_chains(Builder *builder);

/* Empties the profile of all but its events, totals and general notes. No sample may be left. */
void builder_start_afresh(Builder *builder);
