#include "probing/attachments.h"

#include "base/thread.h"
#include "kernel/perf_event.h"
#include "kernel/pmu.h"
#include "kernel/procfs.h"
#include "lang/emit.h"
#include "probing/host.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

/* Linux 6.6, which is newer than the headers may be. */
enum {
    ATTACH_MANY_UPROBES = 48,
};

enum { MOST_CALLS = 1024, MOST_CLOSING_THREADS = 32, MOST_HELD = 16 };

typedef struct ManyUprobes {
    uint32_t program, target, attach_type, flags;
    uint64_t path, offsets, semaphore_offsets, cookies;
    uint32_t count, is_on_return, pid, unused;
} ManyUprobes;

typedef struct Job {
    Attachments *all;
    Program *program;
    int descriptor;
} Job;

static Error *load(Job *job, Purpose purpose)
{
    TRY(loader_load(job->all->loader, job->program, purpose, &job->descriptor));
    vector_push(&job->all->programs, job->descriptor);
    return nullptr;
}

/* Gives 0 or an errno. */
static int keep_link(const Job *job, int link)
{
    if (link < 0)
        return errno;
    vector_push(&job->all->links, link);
    return 0;
}

static int link_event(const Job *job, int event, uint32_t index)
{
    int number = keep_link(job, event);
    if (number)
        return number;
    if (job->program->point_count == 1)
        return ioctl(event, PERF_EVENT_IOC_SET_BPF, job->descriptor) == 0 ? 0 : errno;
    LIBBPF_OPTS(bpf_link_create_opts, options,
                .perf_event.bpf_cookie = job->program->first_cookie + index);
    return keep_link(job, bpf_link_create(job->descriptor, event, BPF_PERF_EVENT, &options));
}

static Error *refusal(const Point *point, int number)
{
    Error *error = error_system(number, "cannot attach to %s", point->name);
    if (point->hook == HOOK_KPROBE &&
        (number == ENOENT || number == EINVAL || number == EADDRNOTAVAIL))
        return error_advise(error,
                            "The function is not in this kernel, was inlined, or may not be "
                            "probed. sear bpf -l 'kprobe:*%s*' lists the nearest.",
                            point->function);
    if (point->origin->kind == PROBE_RAW_TRACEPOINT && number == EINVAL)
        return error_advise(error, "It has fewer arguments than the script uses.");
    if (point->origin->kind == PROBE_HARDWARE)
        return error_advise(error, "This machine cannot sample it; most virtual machines have no "
                                   "hardware counters. profile:hz:99 works everywhere.");
    return error;
}

static int first_cpu()
{
    uint32_t cpu = 0;
    while (cpu < CPU_SETSIZE && !procfs_is_cpu_online(cpu))
        cpu++;
    return (int)(cpu % CPU_SETSIZE);
}

/* Freeing a tracepoint's perf event waits for RCU, one event after another, and falls to whoever
 * lets go of it last. A map lets go from a worker of the kernel's, which others need too and so is
 * given only a few. */
static void hold_event(Attachments *all, int event)
{
    if (!all->held)
        all->holder = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "sear", sizeof all->held,
                                     sizeof event, MOST_HELD, nullptr);
    if (all->holder >= 0)
        bpf_map_update_elem(all->holder, &(uint32_t){all->held++}, &event, BPF_ANY);
}

/* Closing a link takes the program off at once, whoever holds its event. Linux 5.15 added them. */
static int attach_tracepoint(const Job *job, const Point *point)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_TRACEPOINT, .config = point->id, .disabled = true};
    int event = perf_event_open(&attr, -1, first_cpu(), -1, 0);
    if (event < 0 ||
        keep_link(job, bpf_link_create(job->descriptor, event, BPF_PERF_EVENT, nullptr)))
        return link_event(job, event, 0);
    hold_event(job->all, event);
    close(event);
    return 0;
}

static int attach_counter(const Job *job, const Point *point)
{
    AUTO_VECTOR IdList cpus = {};
    error_destroy(procfs_present_cpus(&cpus));
    struct perf_event_attr attr = {.type = point->counter_type,
                                   .config = point->id,
                                   .sample_period = point->period,
                                   .disabled = true};
    vector_each(cpu, &cpus) {
        if (!procfs_is_cpu_online(*cpu))
            continue;
        int event = perf_event_open(&attr, -1, (int)*cpu, -1, 0),
            number = link_event(job, event, 0);
        if (number)
            return number;
        vector_push(&job->all->timers, event);
        if (point->origin->kind == PROBE_INTERVAL)
            break;
    }
    return 0;
}

static int attach_breakpoint(const Job *job, const Point *point, uint32_t index)
{
    bool is_user = point->hook == HOOK_UPROBE;
    const char *unit = is_user ? "uprobe" : "kprobe";
    AUTO(pmus_deinit) PmuList units = {};
    if (!pmus_add(&units, PMU_DIRECTORY, unit))
        return EOPNOTSUPP;
    struct perf_event_attr attr = {.type = units.items[0].type,
                                   .config1 = (uintptr_t)(is_user ? point->path : point->function),
                                   .config2 = point->offset};
    error_destroy(pmu_apply_term(PMU_DIRECTORY, unit, "retprobe",
                                 probe_is_on_return(point->origin->kind), &attr));
    if (point->semaphore_offset)
        error_destroy(
            pmu_apply_term(PMU_DIRECTORY, unit, "ref_ctr_offset", point->semaphore_offset, &attr));
    bool is_filtered = is_user && job->all->pid;
    return link_event(job,
                      perf_event_open(&attr, is_filtered ? (int)job->all->pid : -1,
                                      is_filtered ? -1 : first_cpu(), -1, 0),
                      index);
}

static int load_dispatcher(const Job *job, Hook hook, int table)
{
    const Arch *arch = job->all->loader->script->world->arch;
    const struct bpf_insn keep_context = bpf_instruction(BPF_ALU64 | BPF_MOV | BPF_X, 6, 1, 0, 0),
                          load_table =
                              bpf_instruction(BPF_LD | BPF_DW, 2, BPF_PSEUDO_MAP_FD, 0, table);
    /* On the way out, the call's number is only in the saved registers. */
    const struct bpf_insn code[] = {
        keep_context,
        bpf_instruction(BPF_LDX | BPF_MEM | BPF_DW, 3, 6, 0, 0),
        bpf_instruction(BPF_ALU64 | BPF_ADD, 3, 0, 0, arch->saved.call * WORD),
        bpf_instruction(BPF_ALU64 | BPF_MOV | BPF_K, 2, 0, 0, sizeof(uint32_t)),
        bpf_instruction(BPF_ALU64 | BPF_MOV | BPF_X, 1, 10, 0, 0),
        bpf_instruction(BPF_ALU64 | BPF_ADD, 1, 0, 0, -WORD),
        bpf_instruction(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_probe_read_kernel),
        bpf_instruction(BPF_ALU64 | BPF_MOV | BPF_X, 1, 6, 0, 0),
        hook == HOOK_CALL_EXIT ? bpf_instruction(BPF_LDX | BPF_MEM | BPF_W, 3, 10, -WORD, 0)
                               : bpf_instruction(BPF_LDX | BPF_MEM | BPF_W, 3, 1, WORD, 0),
        load_table,
        {},
        bpf_instruction(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_tail_call),
        bpf_instruction(BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 0),
        bpf_instruction(BPF_JMP | BPF_EXIT, 0, 0, 0, 0),
    };
    size_t skipped = hook == HOOK_CALL_EXIT ? 0 : 8;
    return loader_load_plain(BPF_PROG_TYPE_RAW_TRACEPOINT, code + skipped, LENGTH(code) - skipped);
}

static int open_call_tracepoint(const Point *point, int program)
{
    return bpf_raw_tracepoint_open(point->hook == HOOK_CALL_EXIT ? "sys_exit" : "sys_enter",
                                   program);
}

/* A call that has a program already gets its next from a further dispatcher. */
static int attach_call(const Job *job, const Point *point)
{
    Attachments *all = job->all;
    uint32_t call = (uint32_t)point->id;
    Dispatcher *found = nullptr;
    vector_each(dispatcher, &all->dispatchers)
        if (!found && dispatcher->hook == point->hook &&
            !id_list_contains(&dispatcher->calls, call))
            found = dispatcher;
    if (!found) {
        int table = bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, "sear", sizeof call, sizeof(int),
                                   MOST_CALLS, nullptr);
        vector_push(&all->dispatchers, (Dispatcher){point->hook, .table = table});
        found = &vector_last(&all->dispatchers);
        int program = table < 0 ? -1 : load_dispatcher(job, point->hook, table);
        if (program < 0)
            return errno;
        vector_push(&all->programs, program);
        int number = keep_link(job, open_call_tracepoint(point, program));
        if (number)
            return number;
    }
    vector_push(&found->calls, call);
    return bpf_map_update_elem(found->table, &call, &job->descriptor, BPF_ANY) == 0 ? 0 : errno;
}

static int attach_point(const Job *job, const Point *point, uint32_t index)
{
    switch (point->hook) {
    case HOOK_NONE:
        vector_push(point->origin->kind == PROBE_BEGIN ? &job->all->begins : &job->all->ends,
                    job->descriptor);
        return 0;
    case HOOK_TRACEPOINT:
        return attach_tracepoint(job, point);
    case HOOK_RAW_TRACEPOINT:
    case HOOK_TRAMPOLINE:
        return keep_link(
            job, bpf_raw_tracepoint_open(point->hook == HOOK_TRAMPOLINE ? nullptr : point->function,
                                         job->descriptor));
    case HOOK_CALL_ENTRY:
    case HOOK_CALL_EXIT:
        return point->is_dispatched ? attach_call(job, point)
                                    : keep_link(job, open_call_tracepoint(point, job->descriptor));
    case HOOK_COUNTER:
        return attach_counter(job, point);
    default:
        return attach_breakpoint(job, point, index);
    }
}

/* All of a program's points with one link, which is far quicker to make and to close. */
static bool attach_together(const Job *job)
{
    const Program *program = job->program;
    const Point *first = program->points, *point = first;
    uint32_t count = program->point_count;
    AUTO_FREE uint64_t *columns = NEW_ARRAY(uint64_t, 3 * count);
    AUTO_FREE const char **names = NEW_ARRAY(const char *, count);
    for (uint32_t i = 0; i < count; i++, point = point->next) {
        if (point->path != first->path || (point->hook == HOOK_KPROBE && point->offset))
            return false;
        names[i] = point->function;
        columns[i] = program->first_cookie + i;
        columns[count + i] = point->offset;
        columns[2 * count + i] = point->semaphore_offset;
    }
    bool is_on_return = probe_is_on_return(first->origin->kind);
    LIBBPF_OPTS(bpf_link_create_opts, kprobes,
                .kprobe_multi = {is_on_return, count, names, .cookies = (const __u64 *)columns});
    ManyUprobes uprobes = {(uint32_t)job->descriptor,
                           .attach_type = ATTACH_MANY_UPROBES,
                           .path = (uintptr_t)first->path,
                           .offsets = (uintptr_t)(columns + count),
                           .semaphore_offsets = (uintptr_t)(columns + 2 * count),
                           .cookies = (uintptr_t)columns,
                           .count = count,
                           .is_on_return = is_on_return,
                           .pid = job->all->pid};
    return !keep_link(job,
                      first->hook == HOOK_KPROBE
                          ? bpf_link_create(job->descriptor, 0, BPF_TRACE_KPROBE_MULTI, &kprobes)
                          : (int)syscall(SYS_bpf, BPF_LINK_CREATE, &uprobes, sizeof uprobes));
}

static Purpose purpose_of(const Point *point)
{
    static const enum bpf_prog_type types[] = {[HOOK_NONE] = BPF_PROG_TYPE_RAW_TRACEPOINT,
                                               [HOOK_TRACEPOINT] = BPF_PROG_TYPE_TRACEPOINT,
                                               [HOOK_RAW_TRACEPOINT] = BPF_PROG_TYPE_RAW_TRACEPOINT,
                                               [HOOK_CALL_ENTRY] = BPF_PROG_TYPE_RAW_TRACEPOINT,
                                               [HOOK_CALL_EXIT] = BPF_PROG_TYPE_RAW_TRACEPOINT,
                                               [HOOK_KPROBE] = BPF_PROG_TYPE_KPROBE,
                                               [HOOK_TRAMPOLINE] = BPF_PROG_TYPE_TRACING,
                                               [HOOK_UPROBE] = BPF_PROG_TYPE_KPROBE,
                                               [HOOK_COUNTER] = BPF_PROG_TYPE_PERF_EVENT};
    if (point->hook != HOOK_TRAMPOLINE)
        return (Purpose){.type = types[point->hook]};
    return (Purpose){BPF_PROG_TYPE_TRACING,
                     probe_is_on_return(point->origin->kind) ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY,
                     (uint32_t)point->id};
}

/* A single kprobe stays classic, whose stacks start exactly at its function. Before Linux 6.10,
 * the other kind of uprobe took a process to mean its first thread. */
static bool try_together(Job *job)
{
    const Program *program = job->program;
    Hook hook = program->points->hook;
    if (hook == HOOK_KPROBE ? program->point_count == 1 : hook != HOOK_UPROBE || job->all->pid)
        return false;
    Error *error = load(job, (Purpose){BPF_PROG_TYPE_KPROBE,
                                       .attach_type = hook == HOOK_KPROBE ? BPF_TRACE_KPROBE_MULTI
                                                                          : ATTACH_MANY_UPROBES});
    error_destroy(error);
    return !error && attach_together(job);
}

/* What a probe's points came to. */
typedef struct Outcome {
    size_t count;
    Error *first_error;
    const Point *first_failure;
    size_t failures;
    const Probe *probe;
} Outcome;

static void note_failure(Outcome *outcome, const Point *point, Error *error)
{
    if (outcome->failures++) {
        error_destroy(error);
        return;
    }
    outcome->first_error = error;
    outcome->first_failure = point;
}

static Error *attach_program(Attachments *all, Program *program, Outcome *outcome)
{
    Job job = {all, program, -1};
    Point *point = program->points;
    if (try_together(&job)) {
        outcome->count += program->point_count;
        return nullptr;
    }
    Error *error = load(&job, purpose_of(point));
    /* A function that cannot have a trampoline is refused this early. */
    if (error && point->hook == HOOK_TRAMPOLINE &&
        has_wildcard(point->origin->parts[point->origin->part_count - 1])) {
        note_failure(outcome, point, refusal(point, error->number));
        error_destroy(error);
        return nullptr;
    }
    TRY(error);
    for (uint32_t i = 0; i < program->point_count; i++, point = point->next) {
        int number = attach_point(&job, point, i);
        if (number == ENOENT && point->hook == HOOK_RAW_TRACEPOINT &&
            point->origin->kind == PROBE_TRACEPOINT) {
            point->hook = HOOK_TRACEPOINT; /* It is a dynamic event, with no raw one under it. */
            return attach_program(all, program, outcome);
        }
        outcome->count += !number;
        if (number)
            note_failure(outcome, point, refusal(point, number));
    }
    return nullptr;
}

/* The kernel calls these in the reverse of the order that they were attached in. */
static bool is_last_in_first_out(const Program *program)
{
    Hook hook = program->points->hook;
    return hook == HOOK_KPROBE || hook == HOOK_UPROBE || hook == HOOK_TRAMPOLINE;
}

static Error *judge(Attachments *all, Outcome *outcome)
{
    Script *script = all->loader->script;
    MissingProbes missing = script->options.settings.missing_probes;
    Error *error = outcome->first_error;
    outcome->first_error = nullptr;
    if (!error)
        return nullptr;
    const ProbeName *name = outcome->first_failure->origin;
    if (missing == MISSING_FAIL || !all->count ||
        (!outcome->count && !script_can_do_without(script, outcome->probe)))
        return source_point_at(&script->source, name->span, error);
    if (outcome->failures > 1)
        error = error_prefix(error, "%zu points are left out; the first", outcome->failures);
    script_note_missing(script, name, error);
    return nullptr;
}

static size_t probe_index(const Script *script, const Program *program)
{
    size_t index = 0;
    for (const Probe *probe = script->syntax.probes; probe != program->probe; probe = probe->next)
        index++;
    return index;
}

Error *attachments_add_all(Attachments *attachments)
{
    Script *script = attachments->loader->script;
    size_t count = script->programs.count;
    AUTO_VECTOR VECTOR(Outcome) outcomes = {};
    Error *error = nullptr;
    for (size_t step = 0; step < 2 * count && !error; step++) {
        Program *program = &script->programs.items[step < count ? step : 2 * count - 1 - step];
        size_t index = probe_index(script, program);
        vector_cover(&outcomes, index);
        outcomes.items[index].probe = program->probe;
        if (is_last_in_first_out(program) == (step >= count))
            error = attach_program(attachments, program, &outcomes.items[index]);
    }
    vector_each(outcome, &outcomes)
        attachments->count += outcome->count;
    vector_each(outcome, &outcomes) {
        error = error ? error : judge(attachments, outcome);
        error_destroy(outcome->first_error);
    }
    return error;
}

void attachments_start(const Attachments *attachments)
{
    vector_each(timer, &attachments->timers)
        ioctl(*timer, PERF_EVENT_IOC_ENABLE, 0);
}

Error *attachments_run(const Attachments *attachments, ProbeKind kind)
{
    vector_each(program, kind == PROBE_BEGIN ? &attachments->begins : &attachments->ends) {
        LIBBPF_OPTS(bpf_test_run_opts, run);
        if (kind == PROBE_BEGIN && attachments->loader->globals->has_exited)
            break;
        if (bpf_prog_test_run_opts(*program, &run) != 0)
            return error_system(errno, "cannot run %s", probe_kind_name(kind));
    }
    return nullptr;
}

uint64_t attachments_missed(const Attachments *attachments)
{
    uint64_t total = 0;
    vector_each(program, &attachments->programs) {
        struct bpf_prog_info info = {};
        if (bpf_obj_get_info_by_fd(*program, &info, &(uint32_t){sizeof info}) == 0)
            total += info.recursion_misses;
    }
    return total;
}

typedef struct Closing {
    const BpfLinks *links;
    atomic_size_t next;
} Closing;

static void *close_some(void *context)
{
    Closing *closing = context;
    for (size_t at; (at = atomic_fetch_add(&closing->next, 1)) < closing->links->count;)
        close(closing->links->items[at]);
    return nullptr;
}

/* Each waits for RCU, and waits that overlap share their grace periods. */
static void close_side_by_side(BpfLinks *links)
{
    pthread_t threads[MOST_CLOSING_THREADS] = {};
    Closing closing = {links, 0};
    for (size_t i = 0; i + 1 < links->count && i < LENGTH(threads); i++)
        error_destroy(thread_start(&threads[i], "sear-close", close_some, &closing));
    close_some(&closing);
    array_each(thread, threads)
        thread_join(thread);
    vector_free(links);
}

void attachments_deinit(Attachments *attachments)
{
    close_side_by_side(&attachments->links);
    if (attachments->held)
        close(attachments->holder);
    attachments->held = 0;
    vector_each(dispatcher, &attachments->dispatchers) {
        close_at_scope_exit(&dispatcher->table);
        vector_free(&dispatcher->calls);
    }
    vector_each(program, &attachments->programs)
        close(*program);
    vector_free(&attachments->dispatchers);
    vector_free(&attachments->programs);
    vector_free(&attachments->timers);
    vector_free(&attachments->begins);
    vector_free(&attachments->ends);
}
