#include "resolve/builder.h"

void builder_init(Builder *builder, Profile *profile)
{
    *builder = (Builder){.profile = profile};
    namer_init(&builder->namer, profile);
}

void builder_deinit(Builder *builder)
{
    namer_deinit(&builder->namer);
    array_each(recent, builder->recent)
        vector_free(&recent->frames);
}

static StackId extend(Builder *builder, StackId caller, Site *site)
{
    Profile *profile = builder->profile;
    if (!site->frame)
        site->frame = namer_frame(&builder->namer, site);
    /* Kernel frames with no names are all alike, and one says as much as ten. */
    if (site->binary->kind == BINARY_KERNEL && !profile->frames.items[site->frame].address &&
        profile->stacks.items[caller].frame == site->frame)
        return caller;
    return intern(&profile->stacks, (Stack){caller, site->frame});
}

static StackId stack_of(Builder *builder, RecentStack *recent, const Trace *trace)
{
    size_t shared = 0, most = MIN(recent->frames.count, trace->depth);
    while (shared < most &&
           recent->frames.items[shared].site == trace->sites[trace->depth - 1 - shared])
        shared++;
    recent->frames.count = shared;
    StackId stack = shared ? vector_last(&recent->frames).stack : 0;
    for (size_t inner = trace->depth - shared; inner-- > 0;) {
        stack = extend(builder, stack, trace->sites[inner]);
        vector_push(&recent->frames, (RecentFrame){trace->sites[inner], stack});
    }
    return stack;
}

static ThreadId thread_of(Profile *profile, RecentStack *recent, const Trace *trace)
{
    const Thread *last = &profile->threads.items[recent->thread];
    if (recent->thread && last->tid == trace->tid && last->pid == trace->pid &&
        memcmp(recent->thread_name, trace->thread_name, THREAD_NAME_SIZE) == 0)
        return recent->thread;
    memcpy(recent->thread_name, trace->thread_name, THREAD_NAME_SIZE);
    AUTO_FREE char *unnamed = string_format(":%d", (int)trace->tid);
    StringId name = profile_intern(profile, *trace->thread_name ? trace->thread_name : unnamed);
    return recent->thread = intern(&profile->threads, (Thread){trace->pid, trace->tid, name});
}

void builder_accept(void *context, const Trace *trace)
{
    Builder *builder = context;
    RecentStack *recent = &builder->recent[trace->tid % LENGTH(builder->recent)];
    Sample sample = trace->sample;
    sample.stack = stack_of(builder, recent, trace);
    sample.thread = thread_of(builder->profile, recent, trace);
    vector_push(&builder->profile->samples, sample);
}

void builder_clear_stacks(Builder *builder)
{
    profile_clear_stacks(builder->profile);
    array_each(recent, builder->recent)
        recent->frames.count = 0;
}
