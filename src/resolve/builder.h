/* Adds traces to a profile. Each site is named once, the first time that it is seen. */
#pragma once

#include "resolve/namer.h"
#include "resolve/trace.h"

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
    RecentStack recent[256]; /* shared out by thread id */
} Builder;

void builder_init(Builder *builder, Profile *profile);
void builder_deinit(Builder *builder);

/* A TraceSink's function. */
void builder_accept(void *builder, const Trace *trace);

/* Empties the profile's table of stacks, to which no sample may still refer. */
void builder_clear_stacks(Builder *builder);
