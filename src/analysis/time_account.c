#include "analysis/time_account.h"

#include "analysis/blame.h"
#include "analysis/thread_times.h"
#include "base/map.h"
#include "profile/waits.h"

#include <math.h>

constexpr int MOMENTS = 1000;
constexpr int BUSY_PERCENT = 5;
constexpr int NS_PER_FAULT = 4000;
constexpr int LEAST_MOMENT_NS = 4000000;

/* How well a wait explains a moment at which no thread runs. */
typedef enum Claim {
    CLAIM_ON_THREAD,
    CLAIM_UNENDING,
    CLAIM_FOR_WORK,
    CLAIM_OUTSIDE,
    CLAIM_OF_MAIN,
    CLAIM_ON_DISK,
    CLAIM_IN_FULL
} Claim;

typedef struct Moment {
    Claim best;
    double claimed_ns; /* by the waits with that claim */
    double taken_ns;   /* by what counts in full */
} Moment;

/* Of one frame, or of a stack up to its wait. */
typedef struct StackFacts {
    LocationId own;
    FunctionId leaf; /* the innermost in user space, if it is not the program's own */
    bool in_kernel, in_fault, joins, awaits_work, is_wait;
    uint8_t class; /* a WaitClass; WAIT_CLASS_COUNT for none */
} StackFacts;

typedef struct Accounting {
    TimeAccount *account;
    const Profile *profile;
    StackFacts *stacks;
    Map busy; /* by tid */
    Map rows, by_place, by_thread;
    Moment moments[MOMENTS + 1];
    uint64_t start_ns, moment_ns;
    uint64_t most_active_ns; /* that any one thread ran or was ready to */
} Accounting;

static bool has_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

/* Inlined code from the system's headers is not the program's own either. */
static LocationId own_location(const Profile *profile, LocationId id)
{
    static const char *const systems[] = {"/usr/include/", "/include/c++/", "/rustc/", "/rustc-",
                                          nullptr};
    for (; id; id = profile->locations.items[id].inlined_into)
        if (!has_any(profile_string(profile, profile->locations.items[id].file), systems))
            return id;
    return 0;
}

static StackFacts learn_frame(const Profile *profile, LocationId location)
{
    static const char *const joins[] = {"pthread_join", "clockjoin", nullptr};
    static const char *const faults[] = {"page_fault", "do_mem_abort", nullptr};
    static const char *const for_work[] = {"cond_wait", "cond_timedwait", "cond_clockwait",
                                           "sem_wait",  "barrier",        "Condvar",
                                           "4park",     nullptr};
    FunctionId real = profile->locations.items[profile_outermost(profile, location)].function;
    const Function *function = &profile->functions.items[real];
    uint32_t kind = profile->modules.items[function->module].kind;
    const char *name = profile_string(profile, function->symbol);
    if (kind == BINARY_WAIT)
        return (StackFacts){.is_wait = true, .class = (uint8_t)wait_class_named(name)};
    if (kind == BINARY_KERNEL)
        return (StackFacts){
            .in_kernel = true, .in_fault = has_any(name, faults), .class = WAIT_CLASS_COUNT};
    return (StackFacts){
        function_is_programs_own(profile, function) ? own_location(profile, location) : 0, real,
        .joins = has_any(name, joins), .awaits_work = has_any(name, for_work),
        .class = WAIT_CLASS_COUNT};
}

static StackFacts *learn_stacks(const Profile *profile)
{
    AUTO_FREE StackFacts *frames = NEW_ARRAY(StackFacts, profile->frames.count);
    for (FrameId id = 0; id < profile->frames.count; id++)
        frames[id] = learn_frame(profile, profile->frames.items[id].location);
    StackFacts *all = NEW_ARRAY(StackFacts, profile->stacks.count);
    all[0].class = WAIT_CLASS_COUNT;
    for (StackId id = 1; id < profile->stacks.count; id++) {
        const StackFacts *top = &frames[profile->stacks.items[id].frame];
        StackFacts *facts = &all[id];
        *facts = all[profile->stacks.items[id].caller];
        facts->class = facts->class == WAIT_CLASS_COUNT ? top->class : facts->class;
        if ((facts->is_wait |= top->is_wait))
            continue;
        facts->in_kernel = top->in_kernel;
        facts->in_fault |= top->in_fault;
        facts->joins |= top->joins;
        facts->awaits_work |= top->awaits_work;
        facts->leaf = top->own ? 0 : facts->leaf ? facts->leaf : top->leaf;
        facts->own = top->own ? top->own : facts->own;
    }
    return all;
}

static Expense expense_of(const Accounting *work, const Sample *sample, Spending spending,
                          WaitClass class)
{
    const Profile *profile = work->profile;
    const StackFacts *facts = &work->stacks[sample->stack];
    if (!facts->own)
        return (Expense){spending, class, facts->leaf, facts->leaf, .thread = sample->thread};
    const Location *places = profile->locations.items;
    return (Expense){spending,
                     class,
                     places[facts->own].function,
                     places[profile_outermost(profile, facts->own)].function,
                     .location = facts->own,
                     .leaf = facts->leaf,
                     .thread = sample->thread};
}

/* Adds to the weight of one part of an expense, and says whether it now leads. */
static bool takes_lead(Map *weights, uint32_t expense, uint32_t part, uint32_t leader, double ns)
{
    uint64_t weight = map_get(weights, map_pair(expense, part)) + (uint64_t)fmax(ns, 1);
    map_put(weights, map_pair(expense, part), weight);
    return weight >= map_get(weights, map_pair(expense, leader));
}

static uint64_t key_of(const Expense *expense)
{
    return map_pair(expense->function, expense->spending << 8 | expense->class);
}

static void spend(Accounting *work, Spending spending, WaitClass class, const Sample *sample,
                  double ns)
{
    Expense part = expense_of(work, sample, spending, class);
    if (!map_get(&work->rows, key_of(&part))) {
        vector_push(&work->account->expenses, part);
        map_put(&work->rows, key_of(&part), work->account->expenses.count);
    }
    uint32_t position = (uint32_t)map_get(&work->rows, key_of(&part));
    Expense *expense = &work->account->expenses.items[position - 1];
    expense->ns += ns;
    work->account->ns[spending] += ns;
    if (takes_lead(&work->by_place, position, part.location, expense->location, ns)) {
        part.ns = expense->ns;
        part.thread = expense->thread;
        *expense = part;
    }
    if (takes_lead(&work->by_thread, position, sample->thread, expense->thread, ns))
        expense->thread = sample->thread;
}

/* Gives the time that all threads ran. Many threads behind one lock each run little, but alike. */
static double find_busy_threads(Accounting *work)
{
    AUTO_VECTOR ThreadTimesList threads;
    thread_times_list(&threads, work->profile);
    uint64_t running_ns = 0, most_ns = 0;
    vector_each(times, &threads) {
        running_ns += times->total_ns[THREAD_RUNNING];
        most_ns = MAX(most_ns, times->total_ns[THREAD_RUNNING]);
    }
    bool does_work = percent(running_ns, work->profile->totals.duration_ns) >= BUSY_PERCENT;
    vector_each(times, &threads) {
        uint64_t life_ns = thread_times_life_ns(times);
        work->most_active_ns = MAX(work->most_active_ns, life_ns - times->total_ns[THREAD_BLOCKED]);
        if (percent(times->total_ns[THREAD_RUNNING], life_ns - times->total_ns[THREAD_RUNNABLE]) >=
                BUSY_PERCENT ||
            (does_work && times->total_ns[THREAD_RUNNING] >= most_ns / 4))
            map_put(&work->busy, work->profile->threads.items[times->thread].tid + 1ULL, true);
    }
    return (double)running_ns;
}

static Claim claim_of(const Accounting *work, const Sample *sample, WaitClass class)
{
    const Thread *thread = &work->profile->threads.items[sample->thread];
    const StackFacts *facts = &work->stacks[sample->stack];
    bool is_for_work = class == WAIT_POLL || class == WAIT_PIPE || class == WAIT_OTHER ||
                       class == WAIT_UNSEEN || (class == WAIT_LOCK && facts->awaits_work);
    if (class == WAIT_CHILD || facts->joins)
        return CLAIM_ON_THREAD;
    if (class >= WAIT_FOR_CPU || (map_get(&work->busy, thread->tid + 1ULL) && !is_for_work))
        return CLAIM_IN_FULL;
    if (class == WAIT_DISK || class == WAIT_PAGE_FAULT)
        return CLAIM_ON_DISK;
    if (class == WAIT_UNSEEN && sample->end == STACK_UNSEEN)
        return CLAIM_ON_DISK; /* So many short waits are a sign of work. */
    if (sample->period > work->profile->totals.duration_ns / 10 * 9 && thread->tid != thread->pid &&
        class != WAIT_SLEEP && class != WAIT_NETWORK)
        return CLAIM_UNENDING;
    return is_for_work || class == WAIT_LOCK ? CLAIM_FOR_WORK
           : thread->tid == thread->pid      ? CLAIM_OF_MAIN
                                             : CLAIM_OUTSIDE;
}

/* Stakes a claim on each moment of a span; or once all have, gives what it gets of them. */
static double claim_span(Accounting *work, uint64_t end_ns, uint64_t length_ns, Claim claim,
                         bool is_settled)
{
    uint64_t to = end_ns - MIN(work->start_ns, end_ns), from = to - MIN(length_ns, to);
    double granted_ns = 0;
    for (uint64_t index = from / work->moment_ns; index <= MIN(to / work->moment_ns, MOMENTS);
         index++) {
        Moment *moment = &work->moments[index];
        double ns =
            (double)(MIN(to, (index + 1) * work->moment_ns) - MAX(from, index * work->moment_ns));
        /* What counts in full takes only its own length, and leaves the rest to be explained. */
        if (claim == CLAIM_IN_FULL)
            moment->taken_ns += is_settled ? 0 : ns;
        else if (!is_settled && claim >= moment->best)
            *moment = (Moment){claim, (claim == moment->best ? moment->claimed_ns : 0) + ns,
                               moment->taken_ns};
        else if (is_settled && claim == moment->best && ns > 0)
            granted_ns +=
                ns *
                fmin(fmax((double)work->moment_ns - moment->taken_ns, 0) / moment->claimed_ns, 1);
    }
    return claim == CLAIM_IN_FULL ? (double)length_ns : granted_ns;
}

static void settle(Accounting *work, const Sample *sample, WaitClass class, Claim claim, double ns)
{
    TimeAccount *account = work->account;
    if (class >= WAIT_UNSEEN)
        account->ns[class == WAIT_UNSEEN ? SPENT_BLOCKED : SPENT_STARVED] += ns;
    else if (ns > 0)
        spend(work, SPENT_BLOCKED, class, sample, ns);
    account->unseen_ns += class == WAIT_UNSEEN ? ns : 0;
    account->contention_ns +=
        (class == WAIT_LOCK || class == WAIT_GIL) && claim == CLAIM_IN_FULL ? ns : 0;
    if (class == WAIT_CHILD && (double)sample->period > account->child_wait.ns) {
        account->child_wait = expense_of(work, sample, SPENT_BLOCKED, class);
        account->child_wait.ns = (double)sample->period;
    }
}

/* `stretch` makes up for the running time that has no samples. Those may be too few to show that
 * a thread ran at each moment, so the idle waits together get no more than the busiest left. */
static void account_for_waits(Accounting *work, double stretch)
{
    enum { STAKING, SUMMING, SETTLING };
    const Profile *profile = work->profile;
    int waits = profile_wait_event(profile);
    double idle_ns = 0,
           left_ns = fmax((double)profile->totals.duration_ns - (double)work->most_active_ns, 0);
    for (int pass = STAKING; pass <= SETTLING; pass++) {
        vector_each(sample, &profile->samples) {
            if (sample->event != waits) {
                uint64_t ns = (uint64_t)((double)trust_running_ns(profile, sample) * stretch);
                claim_span(work, sample->time_ns, ns, CLAIM_IN_FULL, pass > STAKING);
                continue;
            }
            WaitClass class = work->stacks[sample->stack].class;
            class = class == WAIT_CLASS_COUNT ? WAIT_OTHER : class;
            Claim claim = claim_of(work, sample, class);
            double ns = claim_span(work, sample->time_ns, sample->period, claim, pass > STAKING);
            idle_ns += pass == SUMMING && claim != CLAIM_IN_FULL ? ns : 0;
            if (pass == SETTLING)
                settle(work, sample, class, claim,
                       claim != CLAIM_IN_FULL && idle_ns > left_ns ? ns * left_ns / idle_ns : ns);
        }
    }
}

static bool is_fault(const Profile *profile, const Sample *sample)
{
    return string_starts_with(profile_string(profile, profile->events.items[sample->event].name),
                              "page-faults");
}

/* Where the kernel cannot be sampled, its time is shared out over the page faults, if they can
 * explain it, and else over the samples in the C library, from where system calls are made. */
static void share_out_kernel_time(Accounting *work, double kernel_ns)
{
    const Profile *profile = work->profile;
    bool is_faults = work->account->fault_count * NS_PER_FAULT > kernel_ns;
    work->account->fault_ns = is_faults ? kernel_ns : 0;
    double total = 0;
    for (int pass = 0; pass < 2; pass++) {
        vector_each(sample, &profile->samples) {
            bool counts = is_faults ? is_fault(profile, sample)
                                    : trust_running_ns(profile, sample) &&
                                          work->stacks[sample->stack].leaf &&
                                          work->stacks[sample->stack].own;
            if (counts && pass)
                spend(work, SPENT_IN_KERNEL, 0, sample, kernel_ns * (double)sample->period / total);
            total += counts && !pass ? (double)sample->period : 0;
        }
    }
    work->account->ns[SPENT_IN_KERNEL] = kernel_ns;
}

static int heaviest_first(const void *left, const void *right)
{
    return COMPARE(((const Expense *)right)->ns, ((const Expense *)left)->ns);
}

static void finish(Accounting *work)
{
    vector_sort(&work->account->expenses, heaviest_first);
    free(work->stacks);
    map_deinit(&work->busy);
    map_deinit(&work->rows);
    map_deinit(&work->by_place);
    map_deinit(&work->by_thread);
}

void time_account_init(TimeAccount *account, const Profile *profile)
{
    const SampledEvent *timing = trust_timing_event(profile);
    *account = (TimeAccount){.sees_kernel = timing && !(timing->flags & EVENT_SKIPS_KERNEL)};
    Accounting work = {account, profile, learn_stacks(profile), .start_ns = UINT64_MAX};
    double running_ns = find_busy_threads(&work), sampled_ns = 0;
    uint64_t end_ns = 0;
    vector_each(sample, &profile->samples) {
        double ns = (double)trust_running_ns(profile, sample);
        const StackFacts *facts = &work.stacks[sample->stack];
        work.start_ns =
            MIN(work.start_ns,
                sample->time_ns - (profile->events.items[sample->event].flags & EVENT_HOLDS_WAITS
                                       ? MIN(sample->period, sample->time_ns)
                                       : 0));
        end_ns = MAX(end_ns, sample->time_ns);
        account->fault_count += is_fault(profile, sample) ? (double)sample->period : 0;
        if (ns <= 0)
            continue;
        vector_push(&account->running, (uint32_t)(sample - profile->samples.items));
        spend(&work, facts->in_kernel ? SPENT_IN_KERNEL : SPENT_COMPUTING, 0, sample, ns);
        account->fault_ns += facts->in_fault ? ns : 0;
        sampled_ns += ns;
    }
    if (!account->sees_kernel && running_ns > sampled_ns)
        share_out_kernel_time(&work, running_ns - sampled_ns);
    work.moment_ns = MAX((end_ns - MIN(work.start_ns, end_ns)) / MOMENTS + 1, LEAST_MOMENT_NS);
    account_for_waits(&work, sampled_ns > 0 ? fmax(running_ns / sampled_ns, 1) : 1);
    array_each(ns, account->ns)
        account->total_ns += *ns;
    finish(&work);
}

void time_account_deinit(TimeAccount *account)
{
    vector_free(&account->expenses);
    vector_free(&account->running);
}

void time_account_blame_memory(TimeAccount *account, const Profile *profile, const IdList *samples)
{
    Accounting work = {account, profile, .stacks = learn_stacks(profile)};
    for (size_t i = 0; i < account->expenses.count; i++)
        map_put(&work.rows, key_of(&account->expenses.items[i]), i + 1);
    vector_each(index, samples) {
        const Sample *sample = &profile->samples.items[*index];
        double ns =
            work.stacks[sample->stack].in_kernel ? 0 : (double)trust_running_ns(profile, sample);
        spend(&work, SPENT_COMPUTING, 0, sample, -ns);
        spend(&work, SPENT_ON_MEMORY, 0, sample, ns);
    }
    finish(&work);
}
