#include "capture/wait_poller.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/thread.h"
#include "capture/glimpse.h"
#include "kernel/procfs.h"

#include <stdatomic.h>
#include <sys/prctl.h>

enum {
    GLIMPSES_PER_TICK = 8,
    LENGTH_CLASSES = 32, /* one for each doubling of microseconds */
    MOST_OWED_PERIODS = 100,
    IDLE_TICKS = 100,         /* after so many with no switch, it looks less often */
    LONGEST_TICK_MS = 8,      /* a ring must outlast it */
    WRITING_SLACK_NS = 20000, /* a record is stamped just before it is in its ring */
};

typedef struct Watched {
    uint32_t pid, tid;
    ThreadClock clock;
    bool is_alone, is_clipped, is_queued, has_glimpse;
    Glimpse glimpse;
    uint64_t owed_ns[LENGTH_CLASSES], owed_runnable_ns;
} Watched;

typedef struct Change {
    uint64_t time_ns;
    uint32_t type, pid, tid, cpu, parent_tid;
    uint16_t misc;
} Change;

typedef struct Poller {
    SideSource source;
    Rings *rings;
    uint64_t period_ns;
    pthread_t thread;
    atomic_bool is_stopping;
    _Atomic uint64_t complete_until_ns;

    pthread_mutex_t lock; /* for all that follows */
    Map by_tid;
    IdList unseen; /* threads that may be blocked, and have had no look */
    VECTOR(Change) changes;
    Buffer scratch;
} Poller;

static void post(Poller *poller, const Watched *thread, Wait wait, uint64_t *owed_ns, uint32_t cpu)
{
    bool has_stack = wait.class < WAIT_UNSEEN && !thread->glimpse.is_refused;
    wait.has_no_user_stack = !has_stack;
    wait.end = wait.class == WAIT_PREEMPTED ? STACK_OF_RUNNABLE
               : thread->glimpse.is_refused ? STACK_UNREADABLE
                                            : STACK_UNSEEN;
    Event event = side_source_wait(&poller->source, thread->pid, thread->tid, &wait, *owed_ns);
    event.sample.cpu = cpu;
    if (has_stack)
        glimpse_lend(&thread->glimpse, &event.sample);
    side_source_post(&poller->source, &event);
    *owed_ns = 0;
}

static void end_blocking(Poller *poller, Watched *thread, Wait wait, uint32_t cpu)
{
    size_t class = 63 - (size_t)__builtin_clzll(wait.length_ns / 1000 | 1);
    uint64_t *owed_ns = &thread->owed_ns[MIN(class, LENGTH_CLASSES - 1)];
    *owed_ns += wait.length_ns;
    bool is_seen =
        thread->has_glimpse && thread->glimpse.ended_ns && thread->glimpse.ended_ns < wait.ended_ns;
    wait.class = is_seen ? thread->glimpse.class : WAIT_UNSEEN;
    if (is_seen ||
        *owed_ns >= (thread->glimpse.is_refused ? 1 : MOST_OWED_PERIODS) * poller->period_ns)
        post(poller, thread, wait, owed_ns, cpu);
    if (thread->has_glimpse && !thread->glimpse.is_refused)
        glimpse_deinit(&thread->glimpse);
    thread->has_glimpse = false;
}

static void enter(Poller *poller, Watched *thread, ThreadState state, uint64_t now_ns, uint32_t cpu)
{
    ThreadState left = thread->clock.state;
    if (left == state)
        return; /* A thread with two probes reports everything twice. */
    Wait wait = {now_ns, thread_clock_enter(&thread->clock, state, now_ns), .class = WAIT_PREEMPTED,
                 .clipped = (thread->is_clipped ? CLIPPED_AT_START : 0) |
                            (state == THREAD_UNWATCHED ? CLIPPED_AT_END : 0)};
    thread->is_clipped = false;
    if (left == THREAD_BLOCKED)
        end_blocking(poller, thread, wait, cpu);
    if (left == THREAD_RUNNABLE &&
        (thread->owed_runnable_ns += wait.length_ns) >= poller->period_ns)
        post(poller, thread, wait, &thread->owed_runnable_ns, cpu);
    if (state == THREAD_BLOCKED && !thread->is_queued) {
        thread->is_queued = true;
        vector_push(&poller->unseen, thread->tid);
    }
}

static void close_thread(Poller *poller, Watched *thread, uint64_t now_ns)
{
    bool has_run = thread->clock.state != THREAD_UNWATCHED;
    enter(poller, thread, THREAD_UNWATCHED, now_ns, 0);
    uint64_t owed_ns = 0;
    array_each(owed, thread->owed_ns)
        owed_ns += *owed;
    if (owed_ns >= poller->period_ns)
        post(poller, thread, (Wait){now_ns, .class = WAIT_UNSEEN}, &owed_ns, 0);
    if (has_run)
        side_source_post(&poller->source, &(Event){EVENT_THREAD_TIMES, thread->pid, thread->tid,
                                                   .time_ns = now_ns, .times = &thread->clock});
    glimpse_deinit(&thread->glimpse);
    free(thread);
}

static Watched *watch(Poller *poller, uint32_t pid, uint32_t tid)
{
    if (map_get(&poller->by_tid, tid))
        return nullptr;
    Watched *thread = NEW(Watched);
    *thread = (Watched){pid, tid, .clock.state = THREAD_UNWATCHED};
    map_put_pointer(&poller->by_tid, tid, thread);
    return thread;
}

/* A thread that execs takes the main thread's id. */
static Watched *renumber(Poller *poller, uint32_t pid)
{
    map_each(entry, &poller->by_tid) {
        Watched *thread = entry->pointer;
        if (thread->pid != pid)
            continue;
        map_remove(&poller->by_tid, thread->tid);
        map_put_pointer(&poller->by_tid, thread->tid = pid, thread);
        thread->is_queued = false; /* It was, if at all, under its former id. */
        return thread;
    }
    return nullptr;
}

static void apply(Poller *poller, const Change *change)
{
    Watched *thread = map_get_pointer(
        &poller->by_tid, change->type == PERF_RECORD_FORK ? change->parent_tid : change->tid);
    if (!thread && change->type == PERF_RECORD_COMM && change->misc & PERF_RECORD_MISC_COMM_EXEC)
        thread = renumber(poller, change->pid);
    if (!thread || change->time_ns < thread->clock.since_ns)
        return;
    if (change->type == PERF_RECORD_FORK) {
        if (!thread->is_alone && (thread = watch(poller, change->pid, change->tid)))
            enter(poller, thread, THREAD_RUNNABLE, change->time_ns, change->cpu);
    } else if (change->type == PERF_RECORD_EXIT) {
        map_remove(&poller->by_tid, change->tid);
        close_thread(poller, thread, change->time_ns);
    } else if (change->type == PERF_RECORD_COMM) {
        if (change->misc & PERF_RECORD_MISC_COMM_EXEC)
            enter(poller, thread, THREAD_RUNNING, change->time_ns, change->cpu);
    } else if (change->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        enter(poller, thread,
              change->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_RUNNABLE : THREAD_BLOCKED,
              change->time_ns, change->cpu);
    } else {
        if (thread->is_clipped && thread->clock.state == THREAD_RUNNING)
            thread->clock.state = THREAD_RUNNABLE; /* /proc does not tell those apart. */
        enter(poller, thread, THREAD_RUNNING, change->time_ns, change->cpu);
    }
}

/* Every record ends with the ids, the time and the CPU. */
static void take_record(void *context, Bytes record)
{
    enum { TRAILER_SIZE = 24 };
    Poller *poller = context;
    Cursor head = cursor_over(record), trailer = cursor_at(record, record.size - TRAILER_SIZE);
    Change change = {.type = cursor_u32(&head)};
    change.misc = cursor_u16(&head);
    cursor_u16(&head);
    change.pid = cursor_u32(&trailer);
    change.tid = cursor_u32(&trailer);
    change.time_ns = cursor_u64(&trailer);
    change.cpu = cursor_u32(&trailer);
    if (change.type == PERF_RECORD_LOST) {
        cursor_u64(&head);
        side_source_post(&poller->source, &(Event){EVENT_LOST, .lost_count = cursor_u64(&head)});
        return;
    }
    if (change.type == PERF_RECORD_FORK) {
        change.pid = cursor_u32(&head);
        cursor_u32(&head);
        change.tid = cursor_u32(&head);
        change.parent_tid = cursor_u32(&head);
    }
    vector_push(&poller->changes, change);
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const Change *)left)->time_ns, ((const Change *)right)->time_ns);
}

/* Gives the number of changes. */
static size_t catch_up(Poller *poller, uint64_t until_ns)
{
    vector_each(rings, poller->rings)
        ring_drain(&rings->switches, &poller->scratch, take_record, poller);
    Change *changes = poller->changes.items;
    size_t done = 1, count = poller->changes.count;
    while (done < count && changes[done - 1].time_ns <= changes[done].time_ns)
        done++;
    if (done < count)
        vector_sort(&poller->changes, by_time);
    for (done = 0; done < count && changes[done].time_ns <= until_ns; done++)
        apply(poller, &changes[done]);
    if (done)
        memmove(changes, changes + done, (poller->changes.count -= done) * sizeof *changes);
    poller->complete_until_ns = until_ns;
    return done;
}

static void look_at_blocked(Poller *poller, size_t most)
{
    IdList *unseen = &poller->unseen;
    while (unseen->count && most) {
        uint32_t *chosen = &unseen->items[(size_t)random() % unseen->count];
        Watched *thread = map_get_pointer(&poller->by_tid, *chosen);
        *chosen = unseen->items[--unseen->count];
        if (!thread)
            continue;
        thread->is_queued = false;
        if (thread->clock.state != THREAD_BLOCKED || thread->has_glimpse)
            continue;
        glimpse_deinit(&thread->glimpse);
        thread->has_glimpse =
            glimpse_take(&thread->glimpse, &poller->source, thread->pid, thread->tid);
        most--;
    }
}

static void *poll_threads(void *context)
{
    Poller *poller = context;
    thread_ask_for_prompt_wakeups();
    prctl(PR_SET_TIMERSLACK, 1); /* Or it would wake together with the target's own timers. */
    for (unsigned idle_ticks = 0; !poller->is_stopping;) {
        pthread_mutex_lock(&poller->lock);
        bool is_idle = !catch_up(poller, clock_ns(CLOCK_MONOTONIC) - WRITING_SLACK_NS) &&
                       !poller->unseen.count;
        look_at_blocked(poller, GLIMPSES_PER_TICK);
        pthread_mutex_unlock(&poller->lock);
        idle_ticks = is_idle ? idle_ticks + 1 : 0;
        uint64_t tick_ns =
            MIN(poller->period_ns * (1 + idle_ticks / IDLE_TICKS), LONGEST_TICK_MS * NS_PER_MS);
        nanosleep(&(struct timespec){.tv_nsec = (long)(tick_ns / 2) + random() % (long)tick_ns},
                  nullptr);
    }
    return nullptr;
}

static void adopt(SideSource *source, uint32_t id, Adoption how)
{
    Poller *poller = (Poller *)source;
    AUTO_VECTOR IdList tids = {};
    TaskStatus status;
    if (!procfs_status(id, &status) || status.pid == (uint32_t)getpid())
        return;
    if (how == ADOPT_PROCESS)
        procfs_threads(id, &tids);
    else
        vector_push(&tids, id);
    vector_each(tid, &tids) {
        /* While this is held, no switch of the thread's can be passed over as a stranger's. */
        pthread_mutex_lock(&poller->lock);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        char state = procfs_state(*tid);
        Watched *thread = state && state != 'Z' ? watch(poller, status.pid, *tid) : nullptr;
        if (thread && how != ADOPT_AT_EXEC) {
            enter(poller, thread, state == 'R' ? THREAD_RUNNING : THREAD_BLOCKED, now_ns, 0);
            thread->is_alone = how == ADOPT_THREAD;
            thread->is_clipped = true;
        }
        pthread_mutex_unlock(&poller->lock);
    }
}

static void finish(SideSource *source)
{
    Poller *poller = (Poller *)source;
    poller->is_stopping = true;
    thread_join(&poller->thread);
    catch_up(poller, clock_ns(CLOCK_MONOTONIC));
    look_at_blocked(poller, SIZE_MAX);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    catch_up(poller, now_ns);
    map_each(entry, &poller->by_tid)
        close_thread(poller, entry->pointer, now_ns);
    map_deinit(&poller->by_tid);
}

static uint64_t collect(SideSource *source, EventSink sink)
{
    uint64_t complete_until_ns = ((Poller *)source)->complete_until_ns;
    side_source_send_posted(source, sink);
    return complete_until_ns;
}

static void destroy(SideSource *source)
{
    Poller *poller = (Poller *)source;
    if (poller->thread)
        finish(source);
    vector_free(&poller->unseen);
    vector_free(&poller->changes);
    vector_free(&poller->scratch);
    side_source_deinit(source);
    free(poller);
}

Error *wait_poller_create(Rings *rings, uint64_t period_ns, Interpreters *interpreters,
                          SideSource **source)
{
    Poller *poller = NEW(Poller);
    *poller = (Poller){{adopt, finish, destroy, collect, -1, .interpreters = interpreters,
                        .lock = PTHREAD_MUTEX_INITIALIZER},
                       rings,
                       period_ns,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    *source = &poller->source;
    return thread_start(&poller->thread, "sear-waits", poll_threads, poller);
}
