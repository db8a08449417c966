#include "resolve/resolver.h"

#include <linux/perf_event.h>

void resolver_init(Resolver *resolver, const Arch *arch, const DebugSearch *search, TraceSink sink)
{
    *resolver = (Resolver){.arch = arch, .sink = sink};
    code_set_init(&resolver->code, search);
}

void resolver_deinit(Resolver *resolver)
{
    tasks_deinit(&resolver->tasks);
    code_set_deinit(&resolver->code);
    vector_free(&resolver->sites);
}

static void apply_mapping(Resolver *resolver, const Event *event)
{
    Process *process = tasks_get(&resolver->tasks, event->pid, event->tid)->process;
    Mapping mapping = {event->mapping.start, event->mapping.end, event->mapping.file_offset,
                       code_set_for_mapping(&resolver->code, event)};
    if (!mapping.code) {
        if (!process->anonymous_code)
            process->anonymous_code = code_set_add_anonymous(&resolver->code);
        mapping.code = process->anonymous_code;
        mapping.file_offset = mapping.start;
    }
    address_space_map(&process->space, mapping);
}

/* The part of a callchain that follows one of perf's context markers. */
static Cursor chain_for(Bytes callchain, uint64_t context)
{
    Cursor cursor = cursor_over(callchain);
    while (cursor.left && cursor_u64(&cursor) != context) {
    }
    return cursor;
}

/* Callers are looked up one byte early, inside their calls. 0 at the end of the part. */
static uint64_t next_in_chain(Cursor *chain, bool is_first)
{
    uint64_t address = cursor_u64(chain);
    return address && address < (uint64_t)PERF_CONTEXT_MAX ? address - !is_first : 0;
}

static void add_kernel_frames(Resolver *resolver, const SampleEvent *sample)
{
    Cursor chain = chain_for(sample->callchain, (uint64_t)PERF_CONTEXT_KERNEL);
    for (uint64_t address; (address = next_in_chain(&chain, !resolver->sites.count));)
        vector_push(&resolver->sites, code_map_site(resolver->code.kernel, address));
    if (!resolver->sites.count)
        vector_push(&resolver->sites, code_map_site(resolver->code.kernel, sample->ip));
}

static StackEnd add_walked_frames(Resolver *resolver, Process *process, const SampleEvent *sample)
{
    Cursor chain = chain_for(sample->callchain, (uint64_t)PERF_CONTEXT_USER);
    if (!chain.left && sample->in_kernel)
        return STACK_WHOLE;
    uint64_t address;
    for (bool is_first = true; (address = next_in_chain(&chain, is_first)); is_first = false) {
        Site *site = address_space_locate(&process->space, address);
        if (!site)
            break;
        vector_push(&resolver->sites, site);
        if (site->rule && site->rule->is_entry)
            return STACK_WHOLE;
    }
    return STACK_CHAIN_ENDS;
}

static StackEnd add_unwound_frames(Resolver *resolver, Process *process, const SampleEvent *sample,
                                   Sample *result)
{
    /* A kernel thread has no user registers, and nor has a thread far into its exit. */
    if (!sample->register_mask)
        return sample->in_kernel ? STACK_WHOLE : STACK_NOT_COPIED;
    const Arch *arch = sample->is_32_bit ? arch_compatible(resolver->arch) : resolver->arch;
    if (!arch)
        return STACK_NOT_COPIED;
    Registers registers;
    arch_registers_from_perf(arch, sample->register_mask, sample->registers, &registers);
    if (!registers_have(&registers, arch->pc) || !registers_have(&registers, arch->sp))
        return STACK_NOT_COPIED;
    Walk walk = {arch, address_space_locate, &process->space, &sample->stack, .has_guessed = false};
    StackEnd end = walk_stack(&walk, &registers, &resolver->sites);
    result->flags |= walk.has_guessed ? SAMPLE_GUESSED : 0;
    return end;
}

static StackEnd add_user_frames(Resolver *resolver, Process *process, const SampleEvent *sample,
                                Sample *result)
{
    size_t kernel_depth = resolver->sites.count;
    StackEnd end = !sample->has_stack ? STACK_NOT_ASKED_FOR
                   : sample->is_stack_walked
                       ? add_walked_frames(resolver, process, sample)
                       : add_unwound_frames(resolver, process, sample, result);
    if (resolver->sites.count > kernel_depth) {
        process->is_in_exec = false;
    } else if (!sample->in_kernel) {
        Site *site = address_space_locate(&process->space, sample->ip);
        vector_push(&resolver->sites, site ? site : code_map_site(resolver->code.unknown, 0));
    } else if (process->is_in_exec && sample->has_stack) {
        return STACK_WHOLE; /* The registers are those of a program that no longer exists. */
    }
    return end;
}

static void resolve_sample(Resolver *resolver, const Event *event)
{
    const SampleEvent *sample = &event->sample;
    const Task *task = tasks_get(&resolver->tasks, event->pid, event->tid);
    Trace trace = {.sample = {event->time_ns, sample->period, .cpu = sample->cpu,
                              .event = sample->event_index},
                   .pid = event->pid,
                   .tid = event->tid};
    memcpy(trace.thread_name, task->name, sizeof trace.thread_name);
    resolver->sites.count = 0;
    if (sample->in_kernel)
        add_kernel_frames(resolver, sample);
    trace.sample.end = add_user_frames(resolver, task->process, sample, &trace.sample);
    trace.sites = resolver->sites.items;
    trace.depth = (uint32_t)resolver->sites.count;
    resolver->sink.accept(resolver->sink.context, &trace);
}

void resolver_accept(void *context, const Event *event)
{
    Resolver *resolver = context;
    switch (event->kind) {
    case EVENT_SAMPLE:
        resolve_sample(resolver, event);
        break;
    case EVENT_MAPPING:
        apply_mapping(resolver, event);
        break;
    case EVENT_NAME:
    case EVENT_FORK:
    case EVENT_EXIT:
        tasks_apply(&resolver->tasks, event);
        break;
    case EVENT_LOST:
        resolver->lost += event->lost_count;
        break;
    case EVENT_THROTTLE:
        resolver->throttles++;
        break;
    }
}
