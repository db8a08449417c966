#include "resolve/resolver.h"

#include "profile/access.h"
#include "profile/names.h"

#include <linux/perf_event.h>

void resolver_init(Resolver *resolver, const Arch *arch, const DebugSearch *search, TraceSink sink)
{
    *resolver = (Resolver){.arch = arch, .sink = sink};
    code_set_init(&resolver->code, search);
}

void resolver_forget_sites(Resolver *resolver)
{
    lock_holders_deinit(&resolver->holders);
    array_each(stamped, resolver->trails)
        trail_deinit(&stamped->trail);
}

void resolver_deinit(Resolver *resolver)
{
    tasks_deinit(&resolver->tasks);
    data_objects_deinit(&resolver->data);
    scripts_deinit(&resolver->scripts);
    resolver_forget_sites(resolver);
    stalls_deinit(&resolver->stalls);
    code_set_deinit(&resolver->code);
    address_space_deinit(&resolver->kernel_extras);
    vector_free(&resolver->tracepoints);
    vector_free(&resolver->sites);
    vector_free(&resolver->fields);
    arena_deinit(&resolver->field_texts);
    vector_free(&resolver->branches);
}

static CodeMap *anonymous_code_of(Resolver *resolver, Process *process, const Event *event)
{
    if (!process->anonymous_code)
        process->anonymous_code = code_set_add_anonymous(&resolver->code, event);
    return process->anonymous_code;
}

static void apply_mapping(Resolver *resolver, const Event *event)
{
    Process *process = tasks_get(&resolver->tasks, event->pid, event->tid)->process;
    if (code_set_is_jitdump(event)) {
        code_set_open_jitdump(&resolver->code, event, anonymous_code_of(resolver, process, event));
        return;
    }
    Mapping mapping = {event->mapping.start, event->mapping.end, event->mapping.file_offset,
                       .code = code_set_for_mapping(&resolver->code, event)};
    if (!mapping.code) {
        mapping.code = anonymous_code_of(resolver, process, event);
        mapping.file_offset = mapping.start;
    }
    address_space_map(&process->space, mapping);
    scripts_see_mapping(&resolver->scripts, process, &mapping);
}

static void apply_kernel_code(Resolver *resolver, const Event *event)
{
    const MappingEvent *mapping = &event->mapping;
    CodeMap *code = event->kind == EVENT_KERNEL_CODE
                        ? code_set_add_kernel_function(&resolver->code, mapping)
                        : code_set_add_kernel_part(&resolver->code, mapping);
    if (!code)
        return;
    if (code != resolver->code.kernel)
        code->binary->kernel = resolver->code.kernel->binary;
    address_space_map(&resolver->kernel_extras,
                      (Mapping){mapping->start, mapping->end, mapping->start, .code = code});
}

static Site *kernel_site(Resolver *resolver, uint64_t address)
{
    Site *site = address_space_locate(&resolver->kernel_extras, address);
    const CodeSet *code = &resolver->code;
    return site ? site
                : code_map_site(code->recorded ? code->other_kernel_code : code->kernel, address);
}

static Site *any_site(Resolver *resolver, Process *process, uint64_t address)
{
    Site *site = (int64_t)address < 0 ? kernel_site(resolver, address)
                                      : address_space_locate(&process->space, address);
    return site ? site : code_map_site(resolver->code.unknown, 0);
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
        vector_push(&resolver->sites, kernel_site(resolver, address));
    if (!resolver->sites.count)
        vector_push(&resolver->sites, kernel_site(resolver, sample->ip));
}

static StackEnd add_walked_frames(Resolver *resolver, Process *process, const SampleEvent *sample)
{
    Cursor chain = chain_for(sample->callchain, (uint64_t)PERF_CONTEXT_USER);
    /* simpleperf leaves out the marker when all of it is in user space. */
    if (!chain.left && !sample->in_kernel)
        chain = cursor_over(sample->callchain);
    /* A kernel thread has no user frames, and nor has a thread far into its exit. */
    if (!chain.left && sample->in_kernel)
        return STACK_WHOLE;
    bool is_known_to_go_on = !resolver->code.recorded;
    for (bool is_first = true, in_kernel = false; chain.left; is_first = false) {
        /* An exported wait has its class and its waker on top, and so changes sides again. */
        uint64_t word = cursor_u64(&(Cursor){chain.at, chain.left, false});
        if (word == (uint64_t)PERF_CONTEXT_KERNEL || word == (uint64_t)PERF_CONTEXT_USER) {
            in_kernel = cursor_u64(&chain) == (uint64_t)PERF_CONTEXT_KERNEL;
            is_first = true;
        }
        uint64_t address = next_in_chain(&chain, is_first);
        Site *site = !address    ? nullptr
                     : in_kernel ? kernel_site(resolver, address)
                                 : address_space_locate(&process->space, address);
        if (!site)
            break;
        if (string_equals(site->binary->path, INCOMPLETE_MARK))
            return STACK_MARKED_INCOMPLETE;
        vector_push(&resolver->sites, site);
        if (site->rule && site->rule->is_entry &&
            !chain_for((Bytes){chain.at, chain.left}, (uint64_t)PERF_CONTEXT_KERNEL).left)
            return STACK_WHOLE;
        is_known_to_go_on = site->rule || !resolver->code.recorded;
    }
    return is_known_to_go_on ? STACK_CHAIN_ENDS : STACK_UNKNOWN;
}

/* The processor's own record of calls that have not returned. The newest one's target is in the
 * function that is running, which a sample in the kernel has no other sign of. */
static StackEnd add_lbr_frames(Resolver *resolver, Process *process, const SampleEvent *sample)
{
    Cursor calls = cursor_over(sample->branches);
    for (bool is_first = true; calls.left; is_first = false) {
        uint64_t from = cursor_u64(&calls), to = cursor_u64(&calls);
        cursor_u64(&calls);
        if (is_first)
            vector_push(&resolver->sites,
                        any_site(resolver, process, sample->in_kernel ? to : sample->ip));
        Site *site = any_site(resolver, process, from);
        vector_push(&resolver->sites, site);
        if (site->rule && site->rule->is_entry)
            return STACK_WHOLE;
    }
    return STACK_CHAIN_ENDS;
}

static Trail *trail_of(Resolver *resolver, AddressSpace *space, uint32_t tid)
{
    StampedTrail *stamped = &resolver->trails[tid % LENGTH(resolver->trails)];
    if (!space->stamp)
        space->stamp = ++resolver->last_stamp;
    if (stamped->stamp != space->stamp)
        stamped->trail.known.count = 0;
    stamped->stamp = space->stamp;
    return &stamped->trail;
}

static StackEnd add_unwound_frames(Resolver *resolver, Process *process, const Event *event,
                                   Sample *result)
{
    const SampleEvent *sample = &event->sample;
    const Arch *arch = sample->is_32_bit ? arch_compatible(resolver->arch) : resolver->arch;
    if (!arch)
        return STACK_NOT_COPIED;
    Registers registers;
    arch_registers_from_perf(arch, sample->register_mask, sample->registers, &registers);
    if (!registers_have(&registers, arch->pc) || !registers_have(&registers, arch->sp))
        return STACK_NOT_COPIED;
    StackCopy stack = scripts_native_part(sample->stack);
    Walk walk = {arch,
                 address_space_locate,
                 &process->space,
                 &stack,
                 process->space.mappings.count ? vector_last(&process->space.mappings).end - 1 : 0,
                 false,
                 process->script.engine ? &resolver->scripts.registers : nullptr,
                 process->script.engine ? nullptr
                                        : trail_of(resolver, &process->space, event->tid)};
    size_t kernel_depth = resolver->sites.count;
    StackEnd end = walk_stack(&walk, &registers, &resolver->sites);
    /* A precise sample's registers can be from a moment after the instruction that it names. */
    Site *exact = sample->in_kernel || !sample->ip
                      ? nullptr
                      : address_space_locate(&process->space, sample->ip);
    if (exact && resolver->sites.count > kernel_depth &&
        exact != resolver->sites.items[kernel_depth] &&
        !(resolver->sites.items[kernel_depth]->rule &&
          resolver->sites.items[kernel_depth]->rule->is_signal_frame))
        resolver->sites.items[kernel_depth] = exact;
    result->flags |= walk.has_guessed ? SAMPLE_GUESSED : 0;
    return end;
}

static StackEnd add_user_frames(Resolver *resolver, Process *process, const Event *event,
                                Sample *result)
{
    const SampleEvent *sample = &event->sample;
    size_t kernel_depth = resolver->sites.count;
    StackEnd end = STACK_NOT_ASKED_FOR;
    if (sample->wait && sample->wait->has_no_user_stack)
        return sample->wait->end;
    if (sample->stack_source == STACK_FROM_COPY)
        end = add_unwound_frames(resolver, process, event, result);
    else if (sample->stack_source == STACK_FROM_CALLCHAIN)
        end = add_walked_frames(resolver, process, sample);
    else if (sample->stack_source == STACK_FROM_BRANCHES)
        end = add_lbr_frames(resolver, process, sample);
    if (resolver->sites.count > kernel_depth) {
        process->is_in_exec = false;
    } else if (!sample->in_kernel && !sample->call_name) {
        vector_push(&resolver->sites, any_site(resolver, process, sample->ip));
    } else if (process->is_in_exec && end != STACK_NOT_ASKED_FOR) {
        return STACK_WHOLE; /* The registers are those of a program that no longer exists. */
    }
    return end;
}

static void add_branches(Resolver *resolver, Process *process, const SampleEvent *sample,
                         Trace *trace)
{
    resolver->branches.count = 0;
    for (Cursor cursor = cursor_over(sample->branches);
         cursor.left && sample->stack_source != STACK_FROM_BRANCHES;) {
        uint64_t from = cursor_u64(&cursor), to = cursor_u64(&cursor), bits = cursor_u64(&cursor);
        if (from || to) /* Hardware pads the list with zeros. */
            vector_push(&resolver->branches,
                        (TracedBranch){any_site(resolver, process, from),
                                       any_site(resolver, process, to), (uint16_t)(bits >> 4),
                                       bits & (BRANCH_MISPREDICTED | BRANCH_PREDICTED)});
    }
    trace->branches = resolver->branches.items;
    trace->branch_count = (uint32_t)resolver->branches.count;
}

/* The sample is moved back to the instruction that it was waiting for. */
static void estimate_access(Resolver *resolver, Process *process, const SampleEvent *sample,
                            MemoryAccess *access)
{
    Registers registers;
    arch_registers_from_perf(resolver->arch, sample->register_mask, sample->registers, &registers);
    Stall stall;
    if (sample->in_kernel || sample->wait || sample->access.source ||
        !stalls_find(&resolver->stalls, resolver->sites.items[0], &registers, &stall))
        return;
    resolver->sites.items[0] = any_site(resolver, process, stall.instruction);
    *access = (MemoryAccess){stall.address, .source = access_source_of_kind(stall.access),
                             .size = stall.size, .is_passing = stall.is_passing};
}

static void add_access(Resolver *resolver, Process *process, const SampleEvent *sample,
                       Trace *trace)
{
    MemoryAccess access = sample->access;
    if (resolver->stalls.decoder)
        estimate_access(resolver, process, sample, &access);
    /* perf asks for these along with stack copies too, and then they say nothing. */
    unsigned kind = access_kind_of_source(access.source) & ~(unsigned)ACCESS_LOCKS;
    if (kind ? kind == resolver->skipped_accesses : !access.address && !access.weight)
        return;
    DataPlace place = access.address ? data_space_locate(process, access.address) : (DataPlace){};
    trace->data_binary = place.binary;
    trace->data_elf_address = place.elf_address;
    /* Labels form a chain, so those that seldom differ come first. */
    const FieldValue values[] = {
        {LABEL_SOURCE, VALUE_ADDRESS, access.source, nullptr},
        {LABEL_SIZE, VALUE_UNSIGNED, access.size, nullptr},
        {LABEL_PASSING, VALUE_UNSIGNED, access.is_passing, nullptr},
        {LABEL_OBJECT, VALUE_TEXT, 0, place.object},
        {LABEL_FILE, VALUE_ADDRESS, place.file, nullptr},
        {LABEL_LATENCY, VALUE_UNSIGNED, access.weight, nullptr},
        {LABEL_ADDRESS, VALUE_ADDRESS, access.address, nullptr},
        {LABEL_FILE_OFFSET, VALUE_ADDRESS, place.file_offset, nullptr},
        {LABEL_PHYSICAL_ADDRESS, VALUE_ADDRESS, access.physical_address, nullptr}};
    array_each(value, values)
        if (value->number || value->text)
            vector_push(&resolver->fields, *value);
}

static void add_fields(Resolver *resolver, Process *process, const SampleEvent *sample,
                       Trace *trace)
{
    resolver->fields.count = 0;
    if (sample->event_index < resolver->tracepoints.count &&
        resolver->tracepoints.items[sample->event_index] && sample->raw.size) {
        arena_reset(&resolver->field_texts);
        tracepoint_decode(resolver->tracepoints.items[sample->event_index], sample,
                          &resolver->field_texts, &resolver->fields);
    }
    add_access(resolver, process, sample, trace);
    trace->fields = resolver->fields.items;
    trace->field_count = (uint32_t)resolver->fields.count;
}

static const char *name_of(const Task *task, uint32_t tid, const SampleEvent *sample)
{
    /* Whatever lies outside sear's own pid namespace has the id 0, as the idle task does. */
    if (!tid)
        return sample->register_mask && !sample->in_kernel ? "[outside]" : "swapper";
    return tid == UINT32_MAX ? "[exiting]" : task->name;
}

static void resolve_sample(Resolver *resolver, const Event *event)
{
    const SampleEvent *sample = &event->sample;
    /* Far into its exit, a thread has given up its id, and then so has its process. */
    uint32_t tid = event->tid == UINT32_MAX ? event->pid : event->tid;
    const Task *task = tasks_get(&resolver->tasks, event->pid, tid);
    Trace trace = {.sample = {event->time_ns, sample->period, .cpu = sample->cpu,
                              .event = sample->event_index,
                              .flags = sample->is_derived ? SAMPLE_DERIVED : 0},
                   .pid = event->pid,
                   .tid = tid,
                   .call_name = sample->call_name,
                   .call = sample->call_name ? sample->raw : (Bytes){},
                   .wait = sample->wait};
    const char *name = name_of(task, tid, sample);
    memcpy(trace.thread_name, name, strlen(name));
    resolver->sites.count = resolver->scripts.registers.count = 0;
    if (sample->in_kernel)
        add_kernel_frames(resolver, sample);
    trace.sample.end = add_user_frames(resolver, task->process, event, &trace.sample);
    add_branches(resolver, task->process, sample, &trace);
    add_fields(resolver, task->process, sample, &trace);
    ScriptThread thread = {};
    if (resolver->scripts.registers.count)
        thread = scripts_weave(&resolver->scripts, task->process, event, &resolver->sites,
                               &trace.sample);
    trace.sites = resolver->sites.items;
    trace.depth = (uint32_t)resolver->sites.count;
    if (thread.lock)
        lock_holders_send(&resolver->holders, task->process->script.engine, thread, sample, &trace,
                          resolver->sink);
    else
        resolver->sink.accept(resolver->sink.context, &trace);
}

static void pass_on_times(Resolver *resolver, const Event *event)
{
    Trace trace = {.pid = event->pid, .tid = event->tid, .times = event->times};
    memcpy(trace.thread_name, tasks_get(&resolver->tasks, event->pid, event->tid)->name,
           sizeof trace.thread_name);
    resolver->sink.accept(resolver->sink.context, &trace);
}

void resolver_accept(void *context, const Event *event)
{
    Resolver *resolver = context;
    if (!event->pid && event->kind != EVENT_SAMPLE && event->kind <= EVENT_EXIT)
        return;
    switch (event->kind) {
    case EVENT_USER_FRAMES: /* Whoever meets these joins them to their samples first. */
        break;
    case EVENT_KERNEL_CODE:
    case EVENT_KERNEL_MAPPING:
        apply_kernel_code(resolver, event);
        break;
    case EVENT_SAMPLE:
        resolve_sample(resolver, event);
        break;
    case EVENT_THREAD_TIMES:
        pass_on_times(resolver, event);
        break;
    case EVENT_MAPPING:
        apply_mapping(resolver, event);
        break;
    case EVENT_DATA_MAPPING:
        data_space_map(&resolver->data,
                       tasks_get(&resolver->tasks, event->pid, event->tid)->process,
                       &event->mapping);
        break;
    case EVENT_NAME:
    case EVENT_FORK:
    case EVENT_EXIT:
        tasks_apply(&resolver->tasks, event);
        scripts_see_task(&resolver->scripts, &resolver->tasks, event);
        break;
    case EVENT_SCRIPT_FRAMES:
        scripts_see_frames(&resolver->scripts,
                           tasks_get(&resolver->tasks, event->pid, event->tid)->process, event);
        break;
    case EVENT_LOST:
        resolver->lost += event->lost_count;
        break;
    case EVENT_THROTTLE:
        resolver->throttles++;
        break;
    }
}
