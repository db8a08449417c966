/* Times the system calls of the threads that are followed, and tallies or sends those that pass.
 *
 * What an argument points to is read as the call returns, by when the kernel has paged it in. But
 * exec leaves no memory to read, and a timeout is overwritten with what is left of it, so those are
 * read first and kept. */
#include "capture/stack_copy.bpf.h"
#include "syscalls/copies.bpf.h"

char licence_text[] SEC("license") = "Dual MIT/GPL";

#ifdef TARGET_aarch64
enum { NUMBER_INDEX = 35 };
#define IS_32_BIT(task) ((task)->thread_info.flags >> 22 & 1)
#define ARGUMENTS_OF(saved, is_32_bit)                                                             \
    {(saved)[34], (saved)[1], (saved)[2], (saved)[3], (saved)[4], (saved)[5]}
#else
enum { NUMBER_INDEX = 15 };
/* This goes by the call, since any program may make 32-bit ones with int 0x80. */
#define IS_32_BIT(task) ((task)->thread_info.status >> 1 & 1)
#define EITHER(saved, is_32_bit, wide, narrow)                                                     \
    ((is_32_bit) ? (__u32)(saved)[narrow] : (saved)[wide])
#define ARGUMENTS_OF(saved, is)                                                                    \
    {EITHER(saved, is, 14, 5), EITHER(saved, is, 13, 11), EITHER(saved, is, 12, 12),               \
     EITHER(saved, is, 7, 13), EITHER(saved, is, 9, 14),  EITHER(saved, is, 8, 4)}
#endif

enum { MOST_TALLIES = 1 << 17, ANNOUNCED_AFTER_NS = 200000000 };

typedef struct Followed {
    SystemCall call;
    enum { OUTSIDE, INSIDE, INSIDE_UNWANTED } state;
    __u8 is_alone, awaits_exec, has_time;
    __u64 time[2];
} Followed;

#define STORAGE(name, value_type)                                                                  \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_TASK_STORAGE);                                                   \
        __uint(map_flags, BPF_F_NO_PREALLOC);                                                      \
        __type(key, int);                                                                          \
        __type(value, value_type);                                                                 \
    } name SEC(".maps")

#define TALLIES(name, value_type)                                                                  \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_HASH);                                                           \
        __uint(map_flags, BPF_F_NO_PREALLOC);                                                      \
        __uint(max_entries, MOST_TALLIES);                                                         \
        __uint(key_size, sizeof(TallyKey));                                                        \
        __uint(value_size, sizeof(value_type));                                                    \
    } name SEC(".maps")

STORAGE(followed, Followed);
STORAGE(execs, CallRecord);
TALLIES(tallies, CallTally);
TALLIES(error_counts, __u64);

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(CallSettings));
} settings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} output SEC(".maps");

static const CallTally empty_tally;

static __always_inline const CallRule *rule_of(const CallSettings *chosen, const SystemCall *call)
{
    __u64 index = rule_index(call->number, call->flags & CALL_IS_32_BIT);
    BOUNDED(index);
    return &chosen->rules[index < 2 * RULES_PER_WIDTH ? index : 0];
}

static __always_inline void name_thread(const CallSettings *chosen, Followed *thread,
                                        struct task_struct *task)
{
    thread->call.pid = pid_of(chosen->pid_level, task);
    thread->call.tid = id_of(chosen->pid_level, task->thread_pid);
}

static __always_inline void take_arguments(SystemCall *call, const __u64 *saved)
{
    const __u64 arguments[] = ARGUMENTS_OF(saved, call->flags & CALL_IS_32_BIT);
    __builtin_memcpy(call->arguments, arguments, sizeof arguments);
}

static __always_inline const CallRule *begin_call(const CallSettings *chosen, Followed *thread,
                                                  struct task_struct *task, __u32 number)
{
    thread->call.number = number;
    thread->has_time = 0;
    thread->call.flags = IS_32_BIT(task) ? CALL_IS_32_BIT : 0;
    const CallRule *rule = rule_of(chosen, &thread->call);
    thread->state = rule->is_wanted && (!thread->awaits_exec || rule->fate == REPLACES_PROGRAM)
                        ? INSIDE
                        : INSIDE_UNWANTED;
    return rule;
}

/* For a call whose start was not seen. */
static __always_inline void join_call(const CallSettings *chosen, Followed *thread,
                                      struct task_struct *task, CallRecord *scratch)
{
    bpf_probe_read_kernel(scratch->registers, SAVED_WORDS * sizeof(__u64),
                          (void *)bpf_task_pt_regs(task));
    begin_call(chosen, thread, task, (__u32)scratch->registers[NUMBER_INDEX]);
    take_arguments(&thread->call, scratch->registers);
    thread->call.flags |= CALL_LACKS_START;
    thread->call.started_ns = bpf_ktime_get_ns();
    thread->state = (__s32)thread->call.number < 0 ? OUTSIDE : thread->state;
}

/* False if none was kept. */
__noinline int copy_kept_time(__u32 which, __u32 argument)
{
    Place *place = entry_of(&places, which);
    const Followed *thread =
        bpf_task_storage_get(&followed, bpf_get_current_task_btf(), nullptr, 0);
    if (!place || !thread || !thread->has_time)
        return 0;
    Copy *copy = begin_copy(place, argument, sizeof thread->time);
    return copy && !bpf_probe_read_kernel(copy + 1, sizeof thread->time, thread->time) &&
           end_copy(place, copy, sizeof thread->time, 0);
}

__noinline int copy_arguments(__u32 which)
{
    Place *place = entry_of(&places, which);
    const CallSettings *chosen = entry_of(&settings, 0);
    if (!place || !chosen)
        return 0;
    SystemCall *call = &place->record.call;
    const CallRule *rule = rule_of(chosen, call);
    call->copies_size = 0;
    for (__u32 i = 0, files = 0; i < ARGUMENT_COUNT; i++) {
        if (rule->copies[i] == COPY_FILE)
            copy_name(which, i, (__u32)call->arguments[i], files++);
        else if (rule->copies[i] && !(rule->copies[i] == COPY_TIME && copy_kept_time(which, i)))
            copy_argument(which, i, rule->copies[i],
                          i + 1 < ARGUMENT_COUNT ? call->arguments[i + 1] : 0, chosen->buffer_size);
    }
    return 0;
}

__noinline int send_with_stack(__u32 which)
{
    Place *place = entry_of(&places, which);
    StackRing *ring = own_ring();
    if (!place || !ring)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    CallRecord *record = &place->record;
    bpf_probe_read_kernel(record->registers, SAVED_WORDS * sizeof(__u64),
                          (void *)bpf_task_pt_regs(task));
    __u64 size = __builtin_offsetof(CallRecord, copies) + record->call.copies_size;
    BOUNDED(size);
    CopyHead *head = copy_begin(ring, record->registers[SP_INDEX]);
    void *slot = head && size <= sizeof *record ? next_page_slot(ring, head) : nullptr;
    if (slot && size <= sizeof *record) {
        bpf_probe_read_kernel(slot, (__u32)size, record);
        keep_page(head, 0, size);
        copy_user_stack(ring, head, task);
    }
    if (head)
        copy_end(ring, head);
    return slot != nullptr;
}

static __always_inline void send(void *context, CallSettings *chosen, Place *place, __u32 which)
{
    __u64 size = sizeof(SystemCall) + place->record.call.copies_size;
    BOUNDED(size);
    if (chosen->takes_stacks ? !send_with_stack(which)
                             : size > sizeof(SystemCall) + ROOM_FOR_COPIES ||
                                   bpf_perf_event_output(context, &output, BPF_F_CURRENT_CPU,
                                                         &place->record.call, size))
        __sync_fetch_and_add(&chosen->lost, 1);
}

static __always_inline void tally(CallSettings *chosen, const SystemCall *call)
{
    TallyKey key = {call->tid, call->number, call->flags & CALL_IS_32_BIT, 0};
    CallTally *sums = bpf_map_lookup_elem(&tallies, &key);
    if (!sums) {
        bpf_map_update_elem(&tallies, &key, &empty_tally, BPF_NOEXIST);
        if (!(sums = bpf_map_lookup_elem(&tallies, &key))) {
            __sync_fetch_and_add(&chosen->uncounted, 1);
            return;
        }
        sums->first_ns = call->ended_ns;
        bpf_get_current_comm(sums->thread_name, sizeof sums->thread_name);
    }
    call_tally_add(sums, call);
    if (!(key.error = (__u16)errno_of(call->result)))
        return;
    __u64 *count = bpf_map_lookup_elem(&error_counts, &key);
    if (count)
        ++*count;
    else
        bpf_map_update_elem(&error_counts, &key, &(__u64){1}, BPF_NOEXIST);
}

SEC("tp_btf/sys_enter")
int sear_enter(__u64 *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    Followed *thread = bpf_task_storage_get(&followed, task, nullptr, 0);
    CallSettings *chosen = thread ? entry_of(&settings, 0) : nullptr;
    if (!thread || !chosen)
        return 0;
    const CallRule *rule = begin_call(chosen, thread, task, (__u32)context[1]);
    if (thread->state != INSIDE)
        return 0;
    Place *place = chosen->shows ? entry_of(&places, FOR_ENTRY) : nullptr;
    if (place) {
        bpf_probe_read_kernel(place->record.registers, SAVED_WORDS * sizeof(__u64),
                              (void *)context[0]);
        take_arguments(&thread->call, place->record.registers);
        for (__u32 i = 0, files = 0; i < ARGUMENT_COUNT; i++) {
            __u64 argument = thread->call.arguments[i];
            if (rule->copies[i] == COPY_FILE)
                hold_name((__u32)argument, files++);
            else if (rule->copies[i] == COPY_TIME && argument)
                thread->has_time =
                    !bpf_probe_read_user(thread->time, sizeof thread->time, (void *)argument);
        }
    }
    thread->call.started_ns = thread->call.ended_ns = bpf_ktime_get_ns();
    if (!place || rule->fate == RETURNS)
        return 0;
    thread->call.result = 0;
    place->record.call = thread->call;
    copy_arguments(FOR_ENTRY);
    if (rule->fate == NEVER_RETURNS) {
        thread->state = OUTSIDE;
        place->record.call.flags |= CALL_IS_OPEN | CALL_IS_LAST;
        if (call_passes(chosen, &thread->call))
            send(context, chosen, place, FOR_ENTRY);
        return 0;
    }
    CallRecord *kept = bpf_task_storage_get(&execs, task, nullptr, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (kept)
        bpf_probe_read_kernel(kept, sizeof *kept, &place->record);
    return 0;
}

SEC("tp_btf/sys_exit")
int sear_return(__u64 *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    Followed *thread = bpf_task_storage_get(&followed, task, nullptr, 0);
    CallSettings *chosen = thread ? entry_of(&settings, 0) : nullptr;
    if (!thread || !chosen)
        return 0;
    Place *place =
        chosen->shows || thread->state == OUTSIDE ? entry_of(&places, FOR_RETURN) : nullptr;
    if (thread->state == OUTSIDE && place)
        join_call(chosen, thread, task, &place->record);
    int is_wanted = thread->state == INSIDE && !thread->awaits_exec;
    thread->state = OUTSIDE;
    if (!is_wanted)
        return 0;
    SystemCall *call = &thread->call;
    call->ended_ns = bpf_ktime_get_ns();
    call->result = call->flags & CALL_IS_32_BIT && errno_of((__s32)context[1]) ? (__s32)context[1]
                                                                               : (__s64)context[1];
    if (!call_passes(chosen, call))
        return 0;
    if (chosen->tallies)
        tally(chosen, call);
    if (!place || !chosen->shows)
        return 0;
    CallRecord *kept = rule_of(chosen, call)->fate == REPLACES_PROGRAM
                           ? bpf_task_storage_get(&execs, task, nullptr, 0)
                           : nullptr;
    if (kept && !call->result) {
        bpf_probe_read_kernel(&place->record, sizeof *kept, kept);
        place->record.call = *call;
        place->record.call.copies_size = kept->call.copies_size;
    } else {
        place->record.call = *call;
        copy_arguments(FOR_RETURN);
    }
    if (kept)
        bpf_task_storage_delete(&execs, task);
    send(context, chosen, place, FOR_RETURN);
    return 0;
}

SEC("tp_btf/sched_process_fork")
int sear_fork(__u64 *context)
{
    const Followed *parent = bpf_task_storage_get(&followed, (void *)context[0], nullptr, 0);
    const CallSettings *chosen = entry_of(&settings, 0);
    if (!parent || parent->is_alone || !chosen)
        return 0;
    Followed *child = bpf_task_storage_get(&followed, (void *)context[1], nullptr,
                                           BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (child) {
        child->state = INSIDE_UNWANTED; /* It returns from its parent's call. */
        name_thread(chosen, child, (void *)context[1]);
    }
    return 0;
}

/* The kernel's own copy of the path is added, in case the program's was not paged in. */
SEC("tp_btf/sched_process_exec")
int sear_exec(__u64 *context)
{
    struct task_struct *task = (void *)context[0];
    Followed *thread = bpf_task_storage_get(&followed, task, nullptr, 0);
    const CallSettings *chosen = entry_of(&settings, 0);
    Place *place = entry_of(&places, FOR_EXEC);
    if (!thread || !chosen || !place)
        return 0;
    thread->awaits_exec = 0;
    name_thread(chosen, thread, task);
    CallRecord *kept = bpf_task_storage_get(&execs, task, nullptr, 0);
    if (kept) {
        bpf_probe_read_kernel(&place->record, sizeof *kept, kept);
        const char *path = BPF_CORE_READ((struct linux_binprm *)context[2], filename);
        copy_memory(FOR_EXEC, rule_of(chosen, &thread->call)->copies[0] != COPY_STRING, (__u64)path,
                    0, LONGEST_STRING);
        bpf_probe_read_kernel(kept, sizeof *kept, &place->record);
    }
    return 0;
}

SEC("iter/task")
int sear_adopt(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    CallSettings *chosen = entry_of(&settings, 0);
    Place *place = entry_of(&places, FOR_WALK);
    if (!task || !chosen || !place || task->flags & (PF_EXITING | PF_KTHREAD) ||
        bpf_task_storage_get(&followed, task, nullptr, 0))
        return 0;
    chosen->pid_level = bpf_get_current_task_btf()->thread_pid->level;
    Followed fresh = {.is_alone = (__u8)chosen->adopts_alone,
                      .awaits_exec = (__u8)chosen->adopts_at_exec};
    name_thread(chosen, &fresh, task);
    if (task->__state)
        join_call(chosen, &fresh, task, &place->record);
    if (fresh.call.pid != chosen->own_pid)
        bpf_task_storage_get(&followed, task, &fresh, BPF_LOCAL_STORAGE_GET_F_CREATE);
    return 0;
}

/* Tells once of each call that has been open for a while; and when closing, of all that are. */
SEC("iter/task")
int sear_survey(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    Followed *thread = task ? bpf_task_storage_get(&followed, task, nullptr, 0) : nullptr;
    const CallSettings *chosen = entry_of(&settings, 0);
    Place *place = entry_of(&places, FOR_WALK);
    if (!task || !thread || !chosen || !place || thread->state != INSIDE || thread->awaits_exec)
        return 0;
    CallRecord *record = &place->record;
    record->call = thread->call;
    record->call.ended_ns = bpf_ktime_get_ns();
    record->call.result = record->call.copies_size = 0;
    int is_due = !(record->call.flags & CALL_WAS_ANNOUNCED) &&
                 record->call.ended_ns - record->call.started_ns > ANNOUNCED_AFTER_NS;
    if (!(is_due || chosen->is_closing) || !task->__state || !call_passes(chosen, &record->call))
        return 0;
    record->call.flags |= CALL_IS_OPEN | (chosen->is_closing ? CALL_IS_LAST : 0);
    bpf_probe_read_kernel(record->registers, SAVED_WORDS * sizeof(__u64),
                          (void *)bpf_task_pt_regs(task));
    record->stack_top = task->mm ? stack_top(task, record->registers[SP_INDEX]) : 0;
    /* When the reader's buffer is full, this runs again for the same task. */
    if (bpf_seq_write(context->meta->seq, record, __builtin_offsetof(CallRecord, copies)) == 0)
        thread->call.flags |= CALL_WAS_ANNOUNCED;
    return 0;
}
