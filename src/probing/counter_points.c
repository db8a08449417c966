/* Points that fire every so often: profile, interval, software and hardware. */
#include "base/clock.h"
#include "kernel/event_names.h"
#include "probing/host.h"

#include <errno.h>

enum { SHORTEST_PERIOD_NS = 10000 };

/* 0 unless it starts with a number. */
static uint64_t leading_number(const char *text, char **rest)
{
    errno = 0;
    uint64_t number = strtoull(text, rest, 10);
    if (**rest == 'e' && (*rest)[1] >= '0' && (*rest)[1] <= '9')
        for (uint64_t power = strtoull(*rest + 1, rest, 10); power && number; power--)
            number = number > UINT64_MAX / 10 ? 0 : number * 10;
    return errno || *text == '-' ? 0 : number;
}

/* interval:ms:100, or interval:100ms. */
Error *find_timers(Search *search)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"hz", 0},
                 {"ns", 1},
                 {"us", 1000},
                 {"ms", NS_PER_MS},
                 {"s", NS_PER_SECOND},
                 {"m", 60 * NS_PER_SECOND},
                 {"h", 3600 * NS_PER_SECOND}};
    const ProbeName *name = search->name;
    char *rest;
    uint64_t count = leading_number(search_part(search, 0), &rest);
    bool is_apart = name->part_count == 2;
    array_each(unit, units) {
        if (!count || (is_apart && *rest) ||
            !string_equals(unit->name, is_apart ? name->parts[0] : rest))
            continue;
        uint64_t period_ns = unit->ns ? count * unit->ns : NS_PER_SECOND / count;
        if ((unit->ns && count > INT64_MAX / unit->ns) || period_ns < SHORTEST_PERIOD_NS)
            return error_new("a timer's period must be from 10 microseconds to 292 years");
        Point *point = search_add(search, HOOK_COUNTER, "%s%s%s", is_apart ? name->parts[0] : "",
                                  is_apart ? ":" : "", search_part(search, 0));
        point->counter_type = PERF_TYPE_SOFTWARE;
        point->id = PERF_COUNT_SW_CPU_CLOCK;
        point->period = period_ns;
        return nullptr;
    }
    return error_advise(error_new("this needs a unit, and a number above 0"),
                        "The units are hz, s, ms and us, as in %s:hz:99.", name->provider);
}

/* As bpftrace has them. */
static uint64_t usual_period(const struct perf_event_attr *attr)
{
    if (attr->type != PERF_TYPE_SOFTWARE)
        return attr->config == PERF_COUNT_HW_BRANCH_MISSES ||
                       attr->config == PERF_COUNT_HW_BUS_CYCLES
                   ? 100000
                   : 1000000;
    switch (attr->config) {
    case PERF_COUNT_SW_CPU_CLOCK:
        return 1000000;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return 1000;
    case PERF_COUNT_SW_PAGE_FAULTS:
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return 100;
    default:
        return 1;
    }
}

typedef struct CounterSearch {
    Search *search;
    const char *pattern, *count;
    uint64_t period;
} CounterSearch;

static void consider_counter(void *context, const EventEntry *entry)
{
    const CounterSearch *job = context;
    Search *search = job->search;
    if (search->name->kind == PROBE_SOFTWARE
            ? entry->kind != KIND_SOFTWARE
            : entry->kind != KIND_HARDWARE && entry->kind != KIND_CACHE)
        return;
    spelling_consider(&search->spelling, entry->name);
    if (!matches(job->pattern, entry->name) &&
        !(entry->alias && string_equals(job->pattern, entry->alias)))
        return;
    Point *point =
        search_add(search, HOOK_COUNTER, "%s:%s",
                   has_wildcard(job->pattern) ? entry->name : search->name->parts[0], job->count);
    point->counter_type = entry->attr.type;
    point->id = entry->attr.config;
    point->period = job->period ? job->period : usual_period(&entry->attr);
}

Error *find_counters(Search *search)
{
    static const char *const other_names[][2] = {{"cpu", "cpu-clock"},
                                                 {"frontend-stalls", "stalled-cycles-frontend"},
                                                 {"backend-stalls", "stalled-cycles-backend"}};
    const ProbeName *name = search->name;
    CounterSearch job = {search, name->parts[0], name->part_count > 1 ? name->parts[1] : "", 0};
    char *rest;
    job.count = string_equals(job.count, "*") ? "" : job.count;
    job.period = leading_number(job.count, &rest);
    if (*job.count && (!job.period || *rest || job.period > INT64_MAX))
        return error_new("the count of events between firings must be a number above 0");
    array_each(other, other_names)
        job.pattern = string_equals(job.pattern, (*other)[0]) ? (*other)[1] : job.pattern;
    search->spelling.word = job.pattern;
    event_names_each((EventVisitor){consider_counter, &job});
    return nullptr;
}
