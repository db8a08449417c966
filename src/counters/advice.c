#include "counters/advice.h"

#include "base/buffer.h"
#include "counters/formula.h"

#include <math.h>

enum { MOST_LINES = 4 };

/* Of the rules on one topic, only the first that holds speaks. */
typedef enum Topic { TOPIC_TIME, TOPIC_KERNEL, TOPIC_PIPELINE, TOPIC_BRANCHES, TOPIC_CLOCK } Topic;

#define IPC "(instructions / cycles)"
#define LLC "(100 * LLC-load-misses / LLC-loads)"
#define CACHE "(100 * cache-misses / cache-references)"
#define BRANCH "(100 * branch-misses / branches)"
#define SYSTEM "(100 * system_time / (user_time + system_time))"
#define BUSY "(100 * own_clock / duration_time)"

/* In the text, {0 formula} stands for its value, to that many decimal places. */
static const struct {
    Topic topic;
    const char *condition, *text;
} rules[] = {
    {TOPIC_TIME, "duration_time < 1e7",
     "Under 10 ms is mostly start-up and noise; repeat it with -r, or give it more work"},
    {TOPIC_TIME, BUSY " < 50",
     "On a CPU for only {0 " BUSY "}% of the elapsed time: it mostly waits; "
     "next, sear flame --off-cpu"},
    {TOPIC_KERNEL, SYSTEM " > 30 & own_clock > 1e7 & 1e9 * page-faults / own_clock > 50000",
     "{0 " SYSTEM "}% of its CPU time is in the kernel, with {0 page-faults} page faults; "
     "next, sear record -e page-faults"},
    {TOPIC_KERNEL, SYSTEM " > 30 & own_clock > 1e7",
     "{0 " SYSTEM "}% of its CPU time is in the kernel; next, sudo sear flame"},
    {TOPIC_PIPELINE, IPC " < 1 & " LLC " > 10",
     "{1 " IPC "} instructions per cycle and {0 " LLC "}% of last-level loads miss: memory-bound; "
     "next, sear record -e cache-misses"},
    {TOPIC_PIPELINE, IPC " < 1 & " CACHE " > 10",
     "{1 " IPC "} instructions per cycle and {0 " CACHE "}% of cache references miss: "
     "memory-bound; next, sear record -e cache-misses"},
    {TOPIC_PIPELINE, "frontend > 0.3 & frontend > backend",
     "Front-end stalls are {0 100 * frontend}% against the back end's {0 100 * backend}%: it waits "
     "for instructions, as large code does; next, sear record -e iTLB-load-misses"},
    {TOPIC_PIPELINE, "backend > 0.4 & backend > frontend",
     "Back-end stalls are {0 100 * backend}% against the front end's {0 100 * frontend}%: it waits "
     "for data or for slow instructions; next, sear record -e cache-misses"},
    {TOPIC_PIPELINE, IPC " < 1",
     "{1 " IPC "} instructions per cycle: it is stalling; next, sear stat -d --topdown"},
    {TOPIC_PIPELINE, IPC " > 2",
     "{1 " IPC
     "} instructions per cycle: it is computing, so it needs to do less; next, sear flame"},
    {TOPIC_PIPELINE, LLC " > 10",
     "{0 " LLC "}% of last-level loads miss; next, sear record -e cache-misses"},
    {TOPIC_PIPELINE, BUSY " > 80 & " SYSTEM " < 30",
     "It keeps {1 own_clock / duration_time} CPUs busy in its own code; next, sear flame"},
    {TOPIC_BRANCHES, BRANCH " > 5",
     "{1 " BRANCH "}% of branches are missed; next, sear record -e branch-misses"},
    {TOPIC_CLOCK, "cycles / own_clock < 0.7 * nominal & " SYSTEM " < 10",
     "The clock ran at {2 cycles / own_clock} GHz, far under its nominal {2 nominal}: look for "
     "power saving or heat; next, sear doctor"},
};

typedef struct Facts {
    const Tally *tally;
    const TopDown *topdown;
    const CpuModel *cpu;
    bool counts_whole_cpus;
} Facts;

static double stalled_share(const Facts *facts, const char *end)
{
    vector_each(core, &facts->topdown->cores) {
        double share = topdown_share(core, facts->tally, 0, end);
        if (facts->topdown->cores.count == 1 && facts->tally->places.count == 1 && !isnan(share))
            return share;
    }
    AUTO_FREE char *event = string_format("stalled-cycles-%s", end);
    return tally_total(facts->tally, event) / tally_total(facts->tally, "cycles");
}

static double value_of(void *context, const char *name)
{
    const Facts *facts = context;
    if (string_equals(name, "nominal"))
        return facts->cpu->nominal_ghz;
    if (string_equals(name, "own_clock")) /* That of a whole CPU runs while it idles too. */
        return facts->counts_whole_cpus ? NAN : tally_total(facts->tally, "clock");
    if (string_equals(name, "frontend") || string_equals(name, "backend"))
        return stalled_share(facts, name);
    return tally_total(facts->tally, name);
}

static char *fill_in(const char *text, Variables variables)
{
    Buffer line = {};
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy; rest;) {
        BUFFER_PUT(&line, strsep(&rest, "{"));
        const char *field = strsep(&rest, "}");
        if (field)
            buffer_format(&line, "%.*f", *field - '0', formula_evaluate(field + 2, variables));
    }
    return buffer_string(&line);
}

void advice_give(const Tally *tally, const TopDown *topdown, const CpuModel *cpu,
                 bool counts_whole_cpus, StringList *lines)
{
    Variables variables = {value_of, &(Facts){tally, topdown, cpu, counts_whole_cpus}};
    unsigned covered = 0;
    array_each(rule, rules) {
        if (covered >> rule->topic & 1 || formula_evaluate(rule->condition, variables) != 1)
            continue;
        covered |= 1U << rule->topic;
        vector_push(lines, fill_in(rule->text, variables));
        if (rule == rules || lines->count == MOST_LINES)
            return;
    }
}
