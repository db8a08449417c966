#include "analysis/verdict.h"

#include "base/map.h"
#include "profile/waits.h"

enum { PAGE_BITS = 12, LEAST_SCATTERED_PAGES = 200 };

/* One rival for a lock or a CPU takes only half the time, yet doubles it. */
constexpr double TELLING_SHARE = 0.35;
constexpr double SHARED_LINE_SHARE = 0.2;
constexpr double STALLED_RATE = 0.5;

static bool is_on_a_line(const Verdict *verdict, const Access *access)
{
    for (size_t i = 0; i < MIN(verdict->lines.count, 64); i++)
        if (access->address - verdict->lines.items[i].address < LINE_SIZE)
            return true;
    return false;
}

/* Without counters, loads are slow for sure only if hardly two of them are to the same page. */
static MemoryEvidence find_stalls(const Verdict *verdict, const Profile *profile, IdList *samples)
{
    double computing_ns = verdict->account.ns[SPENT_COMPUTING], shared_ns = 0, stalled_ns = 0,
           rate = verdict->counts.instructions_per_cycle;
    vector_each(line, &verdict->lines)
        shared_ns += (double)line->weight;
    bool is_shared = shared_ns > SHARED_LINE_SHARE * computing_ns;
    AUTO(map_deinit) Map pages = {};
    vector_each(access, &verdict->accesses.items) {
        if (is_shared ? !is_on_a_line(verdict, access) : !access->stalled_ns)
            continue;
        vector_push(samples, (uint32_t)(access->sample - profile->samples.items));
        map_put(&pages, access->address >> PAGE_BITS, true);
        stalled_ns += (double)access->stalled_ns;
    }
    if (is_shared || (rate <= 0 && stalled_ns > computing_ns / 2 &&
                      pages.count > MAX(samples->count / 2, LEAST_SCATTERED_PAGES)))
        return is_shared ? MEMORY_SHARED_LINE : MEMORY_SCATTERED;
    samples->count = 0;
    vector_each(index, &verdict->account.running)
        vector_push(samples, *index);
    return rate > 0 && rate < STALLED_RATE ? MEMORY_LOW_RATE : MEMORY_NONE;
}

static Spending choose(const TimeAccount *account)
{
    const double *ns = account->ns;
    if (account->contention_ns > TELLING_SHARE * account->total_ns &&
        account->contention_ns > ns[SPENT_STARVED])
        return SPENT_BLOCKED;
    if (ns[SPENT_STARVED] > TELLING_SHARE * account->total_ns &&
        ns[SPENT_STARVED] > ns[SPENT_BLOCKED])
        return SPENT_STARVED;
    Spending most = SPENT_COMPUTING;
    for (Spending spending = 0; spending < SPENDING_COUNT; spending++)
        most = ns[spending] > ns[most] ? spending : most;
    return most;
}

const Expense *verdict_culprit(const Verdict *verdict)
{
    vector_each(expense, &verdict->account.expenses)
        if (verdict->spending == SPENT_STARVED ? expense->spending != SPENT_BLOCKED
                                               : expense->spending == verdict->spending)
            return expense;
    return nullptr;
}

static Error *find_holder(Verdict *verdict, Names *names)
{
    AUTO(selection_deinit) Selection waits = {};
    const Filter everything = {};
    TRY(selection_init(&waits, names, &everything, profile_wait_event(names->profile),
                       MATCH_NO_FRAME));
    AUTO_VECTOR Blame blame = {};
    const Expense *culprit = verdict_culprit(verdict);
    if (verdict->spending == SPENT_STARVED)
        blame_cpu_holders(&blame, &waits);
    else if (verdict->spending == SPENT_BLOCKED && culprit && culprit->class != WAIT_SLEEP &&
             culprit->class != WAIT_DISK)
        blame_wakers(&blame, &waits);
    vector_each(row, &blame) {
        if (!verdict->held_by &&
            (verdict->spending == SPENT_STARVED ||
             row->key.function == names->of_function[culprit->real_function])) {
            verdict->held_by = row->key.other;
            verdict->held_by_function = row->key.other_function;
        }
    }
    return nullptr;
}

Error *verdict_init(Verdict *verdict, Names *names, RunCounts counts)
{
    const Profile *profile = names->profile;
    *verdict = (Verdict){.counts = counts};
    if (profile_wait_event(profile) < 0)
        return error_advise(
            error_new("the recording has no waits, so it cannot say where the time went"),
            "Run  sear why -- COMMAND,  or record with --off-cpu.");
    time_account_init(&verdict->account, profile);
    trust_add_all(&verdict->trust, profile);
    TRY(access_list_init(&verdict->accesses, profile, &verdict->account.running,
                         ACCESS_READS | ACCESS_WRITES));
    shared_lines_find(&verdict->lines, profile, &verdict->accesses);
    AUTO_VECTOR IdList stalled = {};
    if ((verdict->evidence = find_stalls(verdict, profile, &stalled)))
        time_account_blame_memory(&verdict->account, profile, &stalled);
    verdict->spending = choose(&verdict->account);
    return find_holder(verdict, names);
}

void verdict_deinit(Verdict *verdict)
{
    time_account_deinit(&verdict->account);
    shared_lines_deinit(&verdict->lines);
    access_list_deinit(&verdict->accesses);
}
