/* Times every switch of the threads that are followed, and takes stacks for a sample of the waits.
 *
 * Whether a wait is sampled is decided when its length is known, as the thread gets a CPU again.
 * But the tracepoint for that runs in the old thread, which cannot read the new one's memory. So
 * the record is parked, and sear knocks: it queues work for an interrupt, which arrives in the new
 * thread as soon as the switch is over, and completes the record. Linux 6.16 has a tracepoint at
 * that place, but it would add an eighth to the cost of every switch. */
#include "capture/stack_copy.bpf.h"
#include "capture/tasks.bpf.h"
#include "capture/wait_record.h"

char licence_text[] SEC("license") = "Dual MIT/GPL";

enum { TASK_UNINTERRUPTIBLE = 2, TASK_IS_IDLE = 0x400 };
enum { SMALLEST_SHARE = 16, RAMP = 4, PERIODS_OWED = 2 };

/* Short waits add up until enough is owed. The one that tips it over stands for them all, so each
 * is chosen in proportion to its length, and the sum stays exact. */
typedef struct Debt {
    __u64 owed_ns, due_ns;
} Debt;

typedef struct Followed {
    ThreadClock clock;
    Debt blocked, runnable;
    WaitFacts facts;
    __u8 is_alone, awaits_exec, was_woken_early;
} Followed;

typedef struct Parked {
    struct task_struct *task; /* null if there is none */
    WaitRecord record;
} Parked;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, Followed);
} followed SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(WaitSettings));
} settings SEC(".maps");

/* A program that can be interrupted by another has a place of its own to build its record in. */
enum { FOR_SWITCH, FOR_WAKER, FOR_EXIT, FOR_WALK, PLACE_COUNT };

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, PLACE_COUNT);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(Parked));
} places SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} knocker SEC(".maps");

static __always_inline Followed *followed_of(struct task_struct *task)
{
    return bpf_task_storage_get(&followed, task, nullptr, 0);
}

static __always_inline void name_other(const WaitSettings *chosen, WaitFacts *facts,
                                       struct task_struct *other)
{
    facts->other_pid = pid_of(chosen->pid_level, other);
    __builtin_memcpy(facts->other_name, __builtin_assume_aligned(other->comm, 8),
                     sizeof facts->other_name);
}

static __always_inline __u64 weigh(const WaitSettings *chosen, Debt *debt, __u64 length_ns,
                                   __u64 total_ns)
{
    __u64 period_ns = chosen->period_ns;
    if (length_ns >= period_ns)
        return length_ns;
    if ((debt->owed_ns += length_ns) < debt->due_ns)
        return 0;
    __u64 weight_ns = debt->owed_ns;
    /* A young thread pays sooner, as it may not live long. Chance keeps clear of any rhythm. */
    __u64 usual_ns = period_ns / SMALLEST_SHARE + total_ns / RAMP;
    usual_ns = usual_ns < PERIODS_OWED * period_ns ? usual_ns : PERIODS_OWED * period_ns;
    *debt = (Debt){0, usual_ns / 2 + (usual_ns * (bpf_get_prandom_u32() & 0xff) >> 8)};
    return weight_ns;
}

static __always_inline void end_part(const WaitSettings *chosen, Followed *thread, ThreadState next,
                                     __u64 now_ns)
{
    __u32 state = thread->clock.state;
    __u64 length_ns = thread_clock_enter(&thread->clock, next, now_ns);
    if (state == THREAD_BLOCKED)
        thread->facts.blocked = (WaitPart){
            length_ns, now_ns,
            weigh(chosen, &thread->blocked, length_ns, thread->clock.total_ns[THREAD_BLOCKED])};
    else if (state == THREAD_RUNNABLE)
        thread->facts.runnable = (WaitPart){
            length_ns, now_ns,
            weigh(chosen, &thread->runnable, length_ns, thread->clock.total_ns[THREAD_RUNNABLE])};
}

static __always_inline void begin_wait(Followed *thread, struct task_struct *task, int is_blocked)
{
    thread->facts = (WaitFacts){};
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): libbpf gives the field a size. */
    if (is_blocked && BPF_CORE_READ_BITFIELD(task, in_iowait))
        thread->facts.flags |= RECORD_AWAITS_DEVICE;
    if ((task->__state & (TASK_UNINTERRUPTIBLE | TASK_IS_IDLE)) == TASK_UNINTERRUPTIBLE)
        thread->facts.flags |= RECORD_UNINTERRUPTIBLE;
}

static __always_inline __u32 mode_of_file(struct task_struct *task, __u32 descriptor)
{
    struct file *file = file_of(task, descriptor);
    return file ? BPF_CORE_READ(file, f_inode, i_mode) : 0;
}

static __always_inline void describe(const WaitSettings *chosen, WaitRecord *record,
                                     struct task_struct *task, const WaitFacts *facts, __u64 now_ns)
{
    record->facts = *facts;
    record->time_ns = now_ns;
    record->cpu = bpf_get_smp_processor_id();
    record->pid = pid_of(chosen->pid_level, task);
    record->tid = id_of(chosen->pid_level, task->thread_pid);
    record->kernel_size =
        (__s32)bpf_get_task_stack(task, record->kernel_frames, sizeof record->kernel_frames, 0);
    bpf_probe_read_kernel(record->registers, SAVED_WORDS * sizeof(__u64),
                          (void *)bpf_task_pt_regs(task));
    record->file_mode = mode_of_file(task, (__u32)record->registers[FIRST_ARGUMENT_INDEX]);
    if (task->mm && !(task->flags & PF_KTHREAD) && record->registers[PC_INDEX] &&
        !(facts->flags & RECORD_IS_NEW))
        record->facts.flags |= RECORD_HAS_USER_STACK;
}

/* With `has_stack`, the record is about the current thread. Gives whether there was room. */
__noinline int submit(__u32 place, int has_stack)
{
    StackRing *ring = own_ring();
    Parked *parked = entry_of(&places, place);
    if (!ring || !parked)
        return 0;
    parked->task = nullptr;
    CopyHead *head = copy_begin(ring, parked->record.registers[SP_INDEX]);
    void *slot = head ? next_page_slot(ring, head) : nullptr;
    if (slot) {
        bpf_probe_read_kernel(slot, sizeof parked->record, &parked->record);
        keep_page(head, 0, sizeof parked->record);
        if (has_stack && parked->record.facts.flags & RECORD_HAS_USER_STACK)
            copy_user_stack(ring, head, bpf_get_current_task_btf());
        else
            head->is_cut_at_limit = 1;
    } else {
        ring->dropped += place != FOR_WAKER; /* Its wait is kept all the same. */
    }
    if (head)
        copy_end(ring, head);
    return slot != nullptr;
}

static __always_inline void switch_out(const WaitSettings *chosen, Followed *thread, __u64 *context,
                                       __u64 now_ns)
{
    struct task_struct *task = (void *)context[1], *next = (void *)context[2];
    int is_blocked = !(__u8)context[0] && task->__state;
    begin_wait(thread, task, is_blocked);
    if (!is_blocked && next->pid)
        name_other(chosen, &thread->facts, next);
    thread_clock_enter(&thread->clock, is_blocked ? THREAD_BLOCKED : THREAD_RUNNABLE, now_ns);
}

static __always_inline void switch_in(const WaitSettings *chosen, Parked *parked, Followed *thread,
                                      __u64 *context, __u64 now_ns)
{
    struct task_struct *previous = (void *)context[1], *task = (void *)context[2];
    /* The tracepoint for waking can fire just before the one for going to sleep. */
    if (thread->clock.state == THREAD_BLOCKED && thread->was_woken_early)
        thread->clock.state = THREAD_RUNNABLE;
    thread->was_woken_early = 0;
    end_part(chosen, thread, THREAD_RUNNING, now_ns);
    if (!thread->facts.blocked.weight_ns && !thread->facts.runnable.weight_ns)
        return;
    if (!thread->facts.other_name[0] && previous->pid)
        name_other(chosen, &thread->facts, previous);
    describe(chosen, &parked->record, task, &thread->facts, now_ns);
    thread->facts = (WaitFacts){};
    parked->task = task;
    bpf_perf_event_output(context, &knocker, BPF_F_CURRENT_CPU, &(__u32){}, sizeof(__u32));
}

SEC("tp_btf/sched_switch")
int sear_switch(__u64 *context)
{
    const WaitSettings *chosen = entry_of(&settings, 0);
    Parked *parked = entry_of(&places, FOR_SWITCH);
    if (!chosen || !parked)
        return 0;
    if (parked->task)
        submit(FOR_SWITCH, 0);
    __u64 now_ns = 0;
    Followed *thread = followed_of((void *)context[1]);
    if (thread && thread->clock.state != THREAD_UNWATCHED)
        switch_out(chosen, thread, context, now_ns = bpf_ktime_get_ns());
    thread = followed_of((void *)context[2]);
    if (thread && thread->clock.state != THREAD_UNWATCHED)
        switch_in(chosen, parked, thread, context, now_ns ? now_ns : bpf_ktime_get_ns());
    return 0;
}

/* On the interrupt, whose tracepoint differs between architectures. */
SEC("raw_tp")
int sear_arrive()
{
    Parked *parked = entry_of(&places, FOR_SWITCH);
    if (!parked || !parked->task)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    if (parked->task != task)
        return 0;
    /* Had it been back in user space, its stack could have changed. */
    submit(FOR_SWITCH, saved_register(task, SP_INDEX) == parked->record.registers[SP_INDEX] &&
                           saved_register(task, PC_INDEX) == parked->record.registers[PC_INDEX]);
    /* Until now the thread has been kept from running, though by sear. */
    Followed *thread = followed_of(task);
    __u64 now_ns = bpf_ktime_get_ns();
    if (thread && thread->clock.state == THREAD_RUNNING && now_ns > thread->clock.since_ns) {
        thread->clock.total_ns[THREAD_RUNNABLE] += now_ns - thread->clock.since_ns;
        thread->runnable.owed_ns += now_ns - thread->clock.since_ns;
        thread->clock.since_ns = now_ns;
    }
    return 0;
}

SEC("tp_btf/sched_waking")
int sear_waking(__u64 *context)
{
    struct task_struct *task = (void *)context[0];
    Followed *thread = followed_of(task);
    if (!thread)
        return 0;
    if (thread->clock.state != THREAD_BLOCKED) {
        thread->was_woken_early = 1;
        return 0;
    }
    const WaitSettings *chosen = entry_of(&settings, 0);
    Parked *parked = entry_of(&places, FOR_WAKER);
    if (!chosen || !parked)
        return 0;
    __u64 now_ns = bpf_ktime_get_ns();
    end_part(chosen, thread, THREAD_RUNNABLE, now_ns);
    if (!thread->facts.blocked.weight_ns)
        return 0;
    struct task_struct *waker = bpf_get_current_task_btf();
    WaitRecord *record = &parked->record;
    describe(chosen, record, waker, &(WaitFacts){.flags = RECORD_IS_WAKER}, now_ns);
    name_other(chosen, &record->facts, waker);
    record->woken_tid = id_of(chosen->pid_level, task->thread_pid);
    /* The memory of a process that is not the target's is none of sear's business. */
    if (!followed_of(waker)) {
        record->facts.flags &= ~RECORD_HAS_USER_STACK;
        record->pid = pid_of(chosen->pid_level, task);
        record->tid = record->woken_tid;
    }
    /* The thread does not get its CPU before this returns. */
    thread->facts.flags |= submit(FOR_WAKER, 1) ? RECORD_HAS_WAKER : 0;
    return 0;
}

SEC("tp_btf/sched_process_fork")
int sear_fork(__u64 *context)
{
    const Followed *parent = followed_of((void *)context[0]);
    if (!parent || parent->is_alone)
        return 0;
    Followed *child = bpf_task_storage_get(&followed, (void *)context[1], nullptr,
                                           BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (child) {
        child->clock.since_ns = bpf_ktime_get_ns();
        child->clock.state = THREAD_RUNNABLE;
        child->facts.flags = RECORD_IS_NEW;
    }
    return 0;
}

SEC("tp_btf/sched_process_exec")
int sear_exec(__u64 *context)
{
    Followed *thread = followed_of((void *)context[0]);
    if (thread && thread->awaits_exec) {
        thread->awaits_exec = 0;
        thread_clock_enter(&thread->clock, THREAD_RUNNING, bpf_ktime_get_ns());
    }
    return 0;
}

static __always_inline void close_clock(const WaitSettings *chosen, WaitRecord *record,
                                        struct task_struct *task, Followed *thread)
{
    __u64 now_ns = bpf_ktime_get_ns();
    if (thread->clock.state == THREAD_RUNNING)
        thread->facts = (WaitFacts){};
    thread->facts.flags |=
        RECORD_IS_LAST | (thread->clock.state == THREAD_BLOCKED ? RECORD_STILL_BLOCKED : 0);
    end_part(chosen, thread, THREAD_UNWATCHED, now_ns);
    describe(chosen, record, task, &thread->facts, now_ns);
    bpf_probe_read_kernel(&record->clock, sizeof record->clock, &thread->clock);
}

SEC("tp_btf/sched_process_exit")
int sear_exit(__u64 *context)
{
    struct task_struct *task = (void *)context[0];
    Followed *thread = followed_of(task);
    const WaitSettings *chosen = entry_of(&settings, 0);
    Parked *parked = entry_of(&places, FOR_EXIT);
    if (thread && chosen && parked && thread->clock.state != THREAD_UNWATCHED) {
        close_clock(chosen, &parked->record, task, thread);
        submit(FOR_EXIT, 0);
    }
    return 0;
}

SEC("iter/task")
int sear_adopt(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    WaitSettings *chosen = entry_of(&settings, 0);
    if (!task || !chosen || task->flags & PF_EXITING || followed_of(task))
        return 0;
    chosen->pid_level = bpf_get_current_task_btf()->thread_pid->level;
    if (pid_of(chosen->pid_level, task) == chosen->own_pid)
        return 0;
    Followed *thread =
        bpf_task_storage_get(&followed, task, nullptr, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!thread)
        return 0;
    thread->clock.since_ns = bpf_ktime_get_ns();
    thread->clock.state = chosen->adopts_at_exec                        ? THREAD_UNWATCHED
                          : BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ? THREAD_RUNNING
                          : task->__state                               ? THREAD_BLOCKED
                                                                        : THREAD_RUNNABLE;
    begin_wait(thread, task, thread->clock.state == THREAD_BLOCKED);
    thread->facts.flags |= RECORD_CLIPPED;
    thread->is_alone = (__u8)chosen->adopts_alone;
    thread->awaits_exec = (__u8)chosen->adopts_at_exec;
    return 0;
}

/* Describes the waits that are still open; and when closing, ends them. */
SEC("iter/task")
int sear_survey(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    Followed *thread = task ? followed_of(task) : nullptr;
    const WaitSettings *chosen = entry_of(&settings, 0);
    Parked *parked = entry_of(&places, FOR_WALK);
    if (!task || !thread || !chosen || !parked || thread->clock.state == THREAD_UNWATCHED)
        return 0;
    WaitRecord *record = &parked->record;
    record->since_ns = thread->clock.since_ns;
    if (chosen->is_closing)
        close_clock(chosen, record, task, thread);
    else if (thread->clock.state != THREAD_RUNNING)
        describe(chosen, record, task, &thread->facts, 0);
    else
        return 0;
    record->stack_top = task->mm ? stack_top(task, record->registers[SP_INDEX]) : 0;
    bpf_seq_write(context->meta->seq, record, sizeof *record);
    return 0;
}
