#include "view/verdict_text.h"

#include "view/access_text.h"
#include "view/json.h"

constexpr int MOST_FINDINGS = 5;
constexpr int LEAST_PERCENT = 3;
constexpr int ENOUGH_EVIDENCE = 200;

static const struct {
    const char *key, *word;
} spendings[SPENDING_COUNT] = {{"cpu", "computing"},
                               {"kernel", "in the kernel"},
                               {"memory", "stalled on memory"},
                               {"blocked", "blocked"},
                               {"starved", "waiting for a CPU"}};

static const char *const causes[WAIT_CLASS_COUNT] = {[WAIT_LOCK] = "blocked on a lock",
                                                     [WAIT_SLEEP] = "asleep",
                                                     [WAIT_GIL] = "waiting for the GIL",
                                                     [WAIT_DISK] = "waiting for the disk",
                                                     [WAIT_NETWORK] = "waiting for the network",
                                                     [WAIT_PIPE] = "waiting on a pipe",
                                                     [WAIT_POLL] = "waiting for input",
                                                     [WAIT_CHILD] = "waiting for a child",
                                                     [WAIT_PAGE_FAULT] = "waiting for pages",
                                                     [WAIT_OTHER] = "blocked",
                                                     [WAIT_UNSEEN] = "blocked"};

static double share_of(const Verdict *verdict, double ns)
{
    return verdict->account.total_ns > 0 ? ns / verdict->account.total_ns : 0;
}

static const char *doing(const Expense *expense)
{
    return expense->spending == SPENT_BLOCKED ? causes[expense->class]
                                              : spendings[expense->spending].word;
}

static void append_memory_cause(Buffer *text, const Verdict *verdict, Names *names)
{
    if (verdict->evidence != MEMORY_SHARED_LINE) {
        if (verdict->evidence == MEMORY_SCATTERED)
            buffer_append_string(text, "It waits at loads that are scattered over much memory, so "
                                       "most likely for cache misses.");
        else
            buffer_format(
                text,
                "It gets only %.2f instructions done in a cycle, which mostly means cache misses.",
                verdict->counts.instructions_per_cycle);
        return;
    }
    const SharedLine *line = verdict->lines.items;
    AUTO_FREE char *first = access_data_name(names, &line->uses.items[0].first, DATA_FIELD),
                   *second = nullptr;
    vector_each(use, &line->uses)
        second = !second && use->first.field != line->uses.items[0].first.field
                     ? access_data_name(names, &use->first, DATA_FIELD)
                     : second;
    buffer_format(text, "%s sharing: %zu threads fight over the cache line of %s%s%s.",
                  shared_line_is_false(line) ? "False" : "True", line->threads.count, first,
                  second ? " and " : "", second ? second : "");
}

static void append_child(Buffer *text, const Verdict *verdict, Names *names)
{
    const Expense *culprit = verdict_culprit(verdict), *wait = &verdict->account.child_wait;
    const Thread *threads = names->profile->threads.items;
    if (!culprit || wait->ns < (double)names->profile->totals.duration_ns / 4 ||
        threads[culprit->thread].pid == threads[wait->thread].pid)
        return;
    BUFFER_PUT(text, text->count ? " " : "", "That is in the child process ",
               names_string(names, threads[culprit->thread].name), ", which ",
               names_string(names, threads[wait->thread].name), " waits for");
    const char *function = wait->function ? names_function(names, wait->function) : "[";
    BUFFER_PUT(text, *function == '[' ? "" : " in ", *function == '[' ? "" : function, ".");
}

/* A sentence or two, as a new string; it may be empty. */
static char *cause_of(const Verdict *verdict, Names *names)
{
    const TimeAccount *account = &verdict->account;
    Buffer text = {};
    if (verdict->spending == SPENT_ON_MEMORY)
        append_memory_cause(&text, verdict, names);
    else if (verdict->spending == SPENT_IN_KERNEL &&
             account->fault_ns > account->ns[SPENT_IN_KERNEL] / 2)
        buffer_format(&text, "Mostly in page faults, of which there were about %s.",
                      figure_count((uint64_t)account->fault_count).text);
    else if (verdict->spending == SPENT_IN_KERNEL)
        buffer_append_string(&text, "Mostly in system calls.");
    else if (verdict->spending == SPENT_STARVED &&
             (double)verdict->counts.throttled_ns > account->ns[SPENT_STARVED] / 10)
        buffer_format(&text, "Its cgroup's limit on CPU time throttled it for %s; raise cpu.max.",
                      figure_duration(verdict->counts.throttled_ns).text);
    else if (verdict->spending == SPENT_STARVED && verdict->held_by)
        buffer_format(&text, "Meanwhile the CPU went most to %s.",
                      names_text(names, verdict->held_by));
    else if (verdict->held_by_function)
        buffer_format(&text, "It is held up by %s, in the thread %s.",
                      names_text(names, verdict->held_by_function),
                      names_text(names, verdict->held_by));
    else if (verdict->held_by && *names_text(names, verdict->held_by) != '[')
        buffer_format(&text, "It is held up by %s.", names_text(names, verdict->held_by));
    append_child(&text, verdict, names);
    return buffer_string(&text);
}

static const char *confidence_of(const Verdict *verdict, const Totals *totals)
{
    const TimeAccount *account = &verdict->account;
    double share = share_of(verdict, account->ns[verdict->spending]);
    if (verdict->trust.evidence < ENOUGH_EVIDENCE)
        return "unsure, as the run was so short";
    if (totals->lost > verdict->trust.samples / 10)
        return "unsure, as many samples were lost";
    if (verdict->spending == SPENT_BLOCKED && account->unseen_ns > account->ns[SPENT_BLOCKED] / 2)
        return "unsure of where, as most waits were not seen";
    if (share < 0.6)
        return "a mix, so look at the rest too";
    return verdict->spending == SPENT_ON_MEMORY ||
                   (verdict->spending == SPENT_IN_KERNEL && !account->sees_kernel)
               ? "fairly sure, from an estimate"
               : "sure";
}

static void list_blind_spots(const Verdict *verdict, const Profile *profile, StringList *spots)
{
    if (!verdict->account.sees_kernel)
        vector_push(spots, string_copy("inside the kernel (needs root)"));
    if (!strstr(profile_note(profile, "recorder"), "BPF"))
        vector_push(spots, string_copy("who ended each wait (needs root)"));
    if (100 * share_of(verdict, verdict->account.unseen_ns) >= LEAST_PERCENT)
        vector_push(spots, string_format("where it was blocked for %.0f%% of the time (needs root)",
                                         100 * share_of(verdict, verdict->account.unseen_ns)));
    if (verdict->counts.instructions_per_cycle <= 0)
        vector_push(spots, string_copy("cache misses (needs hardware counters)"));
}

/* The culprit comes first. */
static size_t list_findings(const Verdict *verdict, const Expense **findings)
{
    size_t count = (findings[0] = verdict_culprit(verdict)) != nullptr;
    vector_each(expense, &verdict->account.expenses)
        if (count < MOST_FINDINGS && expense != findings[0] &&
            100 * share_of(verdict, expense->ns) >= LEAST_PERCENT)
            findings[count++] = expense;
    return count;
}

static char *line_of(Names *names, const Expense *expense)
{
    const Location *place = &names->profile->locations.items[expense->location];
    return place->file
               ? string_format("%s:%u", basename(names_string(names, place->file)), place->line)
               : nullptr;
}

static const char *host_of(Names *names, const Expense *expense)
{
    return expense->real_function != expense->function
               ? names_function(names, expense->real_function)
               : nullptr;
}

char *verdict_text(const Verdict *verdict, Names *names, const char *next)
{
    const TimeAccount *account = &verdict->account;
    const Expense *findings[MOST_FINDINGS];
    size_t count = list_findings(verdict, findings);
    AUTO_FREE char *cause = cause_of(verdict, names);
    Buffer text = {};
    buffer_format(&text, "It is %s, for %.0f%% of the time that matters (%s).\n%s%s\n",
                  verdict->spending == SPENT_BLOCKED && count ? doing(findings[0])
                                                              : spendings[verdict->spending].word,
                  100 * share_of(verdict, account->ns[verdict->spending]),
                  confidence_of(verdict, &names->profile->totals), cause, *cause ? "\n" : "");
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *line = line_of(names, findings[i]);
        buffer_format(&text, "%5.0f%%  %s", 100 * share_of(verdict, findings[i]->ns),
                      names_function(names, findings[i]->function));
        const char *host = host_of(names, findings[i]);
        BUFFER_PUT(&text, line ? " (" : "", line ? line : "", line ? ")" : "",
                   host ? " inlined into " : "", host ? host : "", ", ", doing(findings[i]),
                   findings[i]->leaf ? ", through " : "",
                   findings[i]->leaf ? names_function(names, findings[i]->leaf) : "", "\n");
    }
    buffer_format(&text, "\nIn %s:", figure_duration(names->profile->totals.duration_ns).text);
    const char *lead = " ";
    for (Spending spending = 0; spending < SPENDING_COUNT; spending++) {
        if (share_of(verdict, account->ns[spending]) >= 0.005) {
            buffer_format(&text, "%s%.0f%% %s", lead,
                          100 * share_of(verdict, account->ns[spending]), spendings[spending].word);
            lead = ", ";
        }
    }
    AUTO(string_list_deinit) StringList spots = {};
    list_blind_spots(verdict, names->profile, &spots);
    vector_each(spot, &spots)
        BUFFER_PUT(&text, spot == spots.items ? ".\nNot seen: " : "; ", *spot);
    BUFFER_PUT(&text, ".\nNext:  ", next, "\n");
    return buffer_string(&text);
}

json_t *verdict_json(const Verdict *verdict, Names *names, const char *next)
{
    const Expense *findings[MOST_FINDINGS];
    json_t *rows = json_array(), *shares = json_object();
    for (size_t i = 0, count = list_findings(verdict, findings); i < count; i++) {
        AUTO_FREE char *line = line_of(names, findings[i]);
        json_array_append_new(
            rows,
            json_pack("{ss sf ss* ss* ss ss ss*}", "function",
                      names_function(names, findings[i]->function), "share",
                      share_of(verdict, findings[i]->ns), "line", line, "inlined_into",
                      host_of(names, findings[i]), "kind", spendings[findings[i]->spending].key,
                      "doing", doing(findings[i]), "through",
                      findings[i]->leaf ? names_function(names, findings[i]->leaf) : nullptr));
    }
    for (Spending spending = 0; spending < SPENDING_COUNT; spending++)
        json_object_set_new(shares, spendings[spending].key,
                            json_real(share_of(verdict, verdict->account.ns[spending])));
    AUTO_FREE char *cause = cause_of(verdict, names);
    AUTO(string_list_deinit) StringList spots = {};
    list_blind_spots(verdict, names->profile, &spots);
    return json_pack("{ss ss ss so so so ss}", "verdict", spendings[verdict->spending].key,
                     "confidence", confidence_of(verdict, &names->profile->totals), "cause", cause,
                     "findings", rows, "shares", shares, "not_seen", json_strings(&spots), "next",
                     next);
}
