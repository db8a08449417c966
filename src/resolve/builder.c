#include "resolve/builder.h"

#include "profile/importer.h"
#include "profile/waits.h"

void builder_init(Builder *builder, Profile *profile)
{
    *builder = (Builder){.profile = profile};
    namer_init(&builder->namer, profile);
}

static void leave_profile(Builder *builder)
{
    namer_deinit(&builder->namer);
    code_finder_deinit(&builder->finder);
    map_deinit(&builder->with_code);
    wait_stacks_deinit(&builder->waits);
    array_each(recent, builder->recent)
        vector_free(&recent->frames);
}

void builder_deinit(Builder *builder)
{
    leave_profile(builder);
    generated_deinit(&builder->generated);
}

static bool is_generated(const Site *site)
{
    return site->binary->kind == BINARY_ANONYMOUS;
}

static FrameId frame_of(Builder *builder, Site *site, Sample *sample)
{
    if (site->frame && site->frame_generation == builder->generation)
        return site->frame;
    if (is_generated(site))
        return generated_frame(&builder->generated, builder->profile, site, sample);
    site->frame_generation = builder->generation;
    return site->frame = namer_frame(&builder->namer, site);
}

static StackId extend(Builder *builder, StackId caller, Site *site, Sample *sample)
{
    Profile *profile = builder->profile;
    FrameId frame = frame_of(builder, site, sample);
    /* Kernel frames with no names are all alike, and one says as much as ten. */
    if (site->binary->kind == BINARY_KERNEL && !profile->frames.items[frame].address &&
        profile->stacks.items[caller].frame == frame)
        return caller;
    return intern(&profile->stacks, (Stack){caller, frame});
}

static StackId stack_of(Builder *builder, RecentStack *recent, const Trace *trace, Sample *sample)
{
    size_t shared = 0, most = MIN(recent->frames.count, trace->depth);
    while (shared < most &&
           recent->frames.items[shared].site == trace->sites[trace->depth - 1 - shared])
        shared++;
    recent->frames.count = shared;
    for (size_t inner = 0; inner < trace->depth - shared; inner++)
        __builtin_prefetch(&trace->sites[inner]->frame); /* Another thread made them. */
    StackId stack = shared ? vector_last(&recent->frames).stack : 0;
    for (size_t inner = trace->depth - shared; inner-- > 0;) {
        Site *site = trace->sites[inner];
        stack = extend(builder, stack, site, sample);
        vector_push(&recent->frames, (RecentFrame){is_generated(site) ? nullptr : site, stack});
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

static LabelId labels_of(Profile *profile, const Trace *trace)
{
    LabelId last = 0;
    for (size_t i = 0; i < trace->field_count; i++) {
        const FieldValue *field = &trace->fields[i];
        StringId name = profile_intern(profile, field->name);
        last = intern(
            &profile->labels,
            (Label){field->number, name, profile_intern(profile, field->text), field->kind, last});
    }
    return last;
}

static BranchId branches_of(Builder *builder, const Trace *trace, Sample *sample)
{
    BranchId last = 0;
    for (size_t i = trace->branch_count; i-- > 0;) {
        const TracedBranch *branch = &trace->branches[i];
        FrameId from = frame_of(builder, branch->from, sample),
                to = frame_of(builder, branch->to, sample);
        last = intern(&builder->profile->branches,
                      (Branch){from, to, last, branch->cycles, branch->flags});
    }
    return last;
}

static void keep_code(Builder *builder, const Trace *trace, const Sample *sample)
{
    Profile *profile = builder->profile;
    const Site *site = trace->sites[0];
    LocationId location =
        profile_outermost(profile, profile_top_frame(profile, sample->stack)->location);
    FunctionId function = profile->locations.items[location].function;
    if (is_generated(site)) {
        generated_keep_code(&builder->generated, profile, site, sample->time_ns, function);
    } else if (builder->keeps_code && site->binary->kind != BINARY_SCRIPT &&
               !map_get(&builder->with_code, function)) {
        map_put(&builder->with_code, function, true);
        code_finder_keep(&builder->finder, profile, function, site->binary);
    }
}

void builder_accept(void *context, const Trace *trace)
{
    Builder *builder = context;
    RecentStack *recent = &builder->recent[trace->tid % LENGTH(builder->recent)];
    Profile *profile = builder->profile;
    if (trace->times) {
        profile_add_thread_times(profile, thread_of(profile, recent, trace), trace->times);
        return;
    }
    Sample sample = trace->sample;
    sample.stack = stack_of(builder, recent, trace, &sample);
    if (trace->wait && trace->wait->woken_tid) {
        wait_stacks_add_waker(&builder->waits, profile, trace, sample.stack);
        return;
    }
    if (trace->depth && (builder->keeps_code || is_generated(trace->sites[0])))
        keep_code(builder, trace, &sample);
    sample.labels = labels_of(profile, trace);
    if (trace->data_binary)
        sample.labels = namer_data_labels(&builder->namer, trace->data_binary,
                                          trace->data_elf_address, sample.labels);
    sample.branches = branches_of(builder, trace, &sample);
    sample.thread = thread_of(profile, recent, trace);
    if (trace->wait)
        wait_stacks_finish(&builder->waits, profile, trace, &sample);
    if (trace->call_name)
        sample.stack =
            intern(&profile->stacks, (Stack){sample.stack, wait_frame(profile, trace->call_name)});
    vector_push(&builder->profile->samples, sample);
}

void builder_forget_sites(Builder *builder)
{
    array_each(recent, builder->recent)
        recent->frames.count = 0;
}

void builder_clear_chains(Builder *builder)
{
    profile_clear_chains(builder->profile);
    builder_forget_sites(builder);
}

void builder_start_afresh(Builder *builder)
{
    Profile fresh, *profile = builder->profile;
    profile_init(&fresh);
    importer_copy_share(&fresh, profile, 1);
    fresh.totals = profile->totals;
    leave_profile(builder);
    generated_leave_profile(&builder->generated);
    profile_deinit(profile);
    *profile = fresh;
    *builder = (Builder){profile, .generated = builder->generated,
                         .keeps_code = builder->keeps_code, .generation = builder->generation + 1};
    namer_init(&builder->namer, profile);
}
