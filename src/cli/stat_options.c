#include "cli/stat_options.h"

#include "cli/arguments.h"
#include "cli/target_options.h"
#include "kernel/perf_event.h"

#include <math.h>

enum { USUAL_COMPARED_RUNS = 10 };

enum {
    OPTION_FILTER = 0x100,
    OPTION_TOPDOWN,
    OPTION_LEVEL,
    OPTION_INTERVAL_COUNT,
    OPTION_TIMEOUT,
    OPTION_PER_THREAD,
    OPTION_APPEND,
    OPTION_NO_COMMAS,
    OPTION_PRE,
    OPTION_POST,
    OPTION_COMPARE,
    OPTION_FAIL,
};

static const struct argp_option options[] = {
    {"event", 'e', "EVENT,...", 0,
     "What to count; sear list names the events, and {a,b} is a group", 0},
    {"filter", OPTION_FILTER, "TEST", 0, "Count only what passes, of the tracepoints just named",
     0},
    {"detailed", 'd', nullptr, 0, "Add cache events; twice for TLBs, three times for prefetches",
     0},
    {"null", 'n', nullptr, 0, "Count nothing but time and memory", 0},
    {"metrics", 'M', "NAME", 0, "TopDownL1 or TopDownL2: where the core's issue slots go", 0},
    {"topdown", OPTION_TOPDOWN, nullptr, 0, "The same as -M TopDownL1", 0},
    {"td-level", OPTION_LEVEL, "N", OPTION_HIDDEN, nullptr, 0},
    {"repeat", 'r', "N", 0, "Run it N times, for the mean and its error; 0 goes on until Ctrl-C",
     0},
    {"interval-print", 'I', "MS", 0, "Print the counts of each interval", 0},
    {"interval-count", OPTION_INTERVAL_COUNT, "N", 0, "Stop after so many intervals", 0},
    {"timeout", OPTION_TIMEOUT, "MS", 0, "Stop after so many milliseconds", 0},
    {"delay", 'D', "MS", 0, "Start counting after so many milliseconds", 0},
    {"no-aggr", 'A', nullptr, 0, "A row for each CPU, with -a, -C or -G", 0},
    {"per-thread", OPTION_PER_THREAD, nullptr, 0,
     "A row for each thread that is there at the start", 0},
    {"no-inherit", 'i', nullptr, 0, "Leave out the threads and processes that the target starts",
     0},
    {"field-separator", 'x', "TEXT", 0, "Print separated values, in perf's order", 0},
    {"json-output", 'j', nullptr, 0, "Print a line of JSON for each row", 0},
    {"json", 0, nullptr, OPTION_ALIAS, nullptr, 0},
    {"output", 'o', "FILE", 0, "Print there, and not on standard error", 0},
    {"append", OPTION_APPEND, nullptr, 0, "Add to that file", 0},
    {"big-num", 'B', nullptr, OPTION_HIDDEN, nullptr, 0},
    {"no-big-num", OPTION_NO_COMMAS, nullptr, 0, "No commas in numbers", 0},
    {"pre", OPTION_PRE, "COMMAND", 0, "Run this before each run, uncounted", 0},
    {"post", OPTION_POST, "COMMAND", 0, "And this after", 0},
    {"compare", OPTION_COMPARE, nullptr, 0, "Run two shell commands in turns, and say what differs",
     0},
    {"fail-above", OPTION_FAIL, "PERCENT", 0,
     "Exit with 3 if time, memory or an event named with -e really grew by more than this", 0},
    {},
};

typedef struct Parsing {
    StatOptions *stat;
    size_t latest_events;
    unsigned detail;
    bool is_null, compares, has_repeats;
} Parsing;

static void parse_metrics(TopDown *topdown, const char *text)
{
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        int level = !strcasecmp(name, "TopDownL1") || !strcasecmp(name, "PipelineL1")   ? 1
                    : !strcasecmp(name, "TopDownL2") || !strcasecmp(name, "PipelineL2") ? 2
                                                                                        : 0;
        if (!level)
            arguments_check(error_new("-M takes TopDownL1 or TopDownL2, not '%s'", name));
        topdown->level = MAX(topdown->level, level);
    }
}

static bool parse_flag(Parsing *parsing, int key)
{
    Counting *counting = &parsing->stat->counting;
    const struct {
        int key;
        bool *flag;
    } flags[] = {{'n', &parsing->is_null},
                 {'i', &counting->options.skips_children},
                 {'j', &counting->view.is_json},
                 {OPTION_APPEND, &parsing->stat->appends},
                 {OPTION_NO_COMMAS, &counting->view.omits_commas},
                 {OPTION_COMPARE, &parsing->compares}};
    array_each(flag, flags)
        if (flag->key == key)
            return *flag->flag = true;
    return key == 'B';
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Parsing *parsing = state->input;
    StatOptions *stat = parsing->stat;
    Counting *counting = &stat->counting;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &counting->options.target;
    else if (key == ARGP_KEY_ARG && !parsing->compares)
        stat->command = arguments_take_command(state);
    else if (key == ARGP_KEY_ARG && !stat->compared[AFTER])
        stat->compared[stat->compared[BEFORE] != nullptr] = text;
    else if (key == 'e')
        parsing->latest_events = arguments_events(text, &counting->options.events);
    else if (key == OPTION_FILTER)
        arguments_filter(text, &counting->options.events, parsing->latest_events);
    else if (key == 'd')
        parsing->detail++;
    else if (key == 'M' || key == OPTION_TOPDOWN)
        parse_metrics(&stat->topdown, text ? text : "TopDownL1");
    else if (key == OPTION_LEVEL)
        stat->topdown.level = (int)arguments_number("--td-level", text, 1, 2);
    else if (key == 'r')
        stat->repeats = arguments_number("-r", text, 0, INT32_MAX), parsing->has_repeats = true;
    else if (key == 'I')
        counting->interval_ms = arguments_number("-I", text, 1, INT32_MAX);
    else if (key == OPTION_INTERVAL_COUNT)
        counting->interval_count = arguments_number("--interval-count", text, 1, INT32_MAX);
    else if (key == OPTION_TIMEOUT)
        counting->timeout_ms = arguments_number("--timeout", text, 1, INT32_MAX);
    else if (key == 'D')
        counting->delay_ms = arguments_number("-D", text, 0, INT32_MAX);
    else if (key == 'A' || key == OPTION_PER_THREAD)
        counting->options.breakdown = key == 'A' ? BY_CPU : BY_THREAD;
    else if (key == 'x')
        counting->view.separator = string_equals(text, "\\t") ? "\t" : text;
    else if (key == 'o')
        stat->output = text;
    else if (key == OPTION_PRE || key == OPTION_POST)
        *(key == OPTION_PRE ? &counting->before : &counting->after) = text;
    else if (key == OPTION_FAIL)
        stat->fail_above = arguments_decimal("--fail-above", text, 1000000);
    else if (!parse_flag(parsing, key))
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void check_combination(const Parsing *parsing)
{
    const StatOptions *stat = parsing->stat;
    const Counting *counting = &stat->counting;
    const Target *target = &counting->options.target;
    bool has_target = target_options_given(target), repeats = stat->repeats != 1;
    Breakdown breakdown = counting->options.breakdown;
    const struct {
        bool is_wrong;
        const char *complaint;
    } checks[] = {
        {!stat->command && !has_target && !parsing->compares,
         "nothing to count: give a command, as in  sear stat ./app,  or -p PID, or -a"},
        {parsing->compares && (!stat->compared[AFTER] || stat->command),
         "--compare takes two commands, each in quotes"},
        {parsing->compares && stat->repeats < 2, "--compare needs at least -r 2"},
        {parsing->compares && (has_target || counting->view.separator || stat->topdown.level),
         "--compare goes with no other target, nor with -x or -M"},
        {!parsing->compares && stat->fail_above != INFINITY, "--fail-above needs --compare"},
        {repeats && !stat->command && !parsing->compares, "-r needs a command"},
        {repeats && (counting->interval_ms || breakdown == BY_THREAD),
         "-r and --compare go with neither -I nor --per-thread"},
        {counting->interval_count && !counting->interval_ms, "--interval-count needs -I"},
        {breakdown == BY_CPU && !target->is_everything && !target->cgroups.count,
         "-A needs -a, -C or -G"},
        {breakdown == BY_THREAD && !has_target, "--per-thread needs -p, -t, -G or -a"},
        {counting->view.separator && counting->view.is_json, "give -x or -j, but not both"},
        {counting->view.separator && !*counting->view.separator, "-x needs a separator"},
        {stat->appends && !stat->output, "--append needs -o"},
    };
    array_each(check, checks)
        if (check->is_wrong)
            arguments_check(error_new("%s", check->complaint));
}

/* Few machines have these, so they are left out where they would only say so. */
static void add_if_supported(EventSpecList *events, const char *name)
{
    arguments_events(name, events);
    struct perf_event_attr attr = vector_last(events).attr;
    attr.exclude_kernel = attr.disabled = true;
    if (perf_event_try(&attr) != 0)
        event_spec_deinit(&events->items[--events->count]);
}

static void add_events(const Parsing *parsing)
{
    static const char *const details[] = {
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        ("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-"
         "misses"),
        "L1-dcache-prefetches,L1-dcache-prefetch-misses"};
    StatOptions *stat = parsing->stat;
    EventSpecList *events = &stat->counting.options.events;
    const Target *target = &stat->counting.options.target;
    stat->named_count = events->count;
    if (!events->count && !parsing->is_null)
        arguments_events(target->is_everything ? "cpu-clock" : "task-clock", events);
    if (!stat->named_count && !parsing->is_null && !stat->topdown.level) {
        arguments_events("context-switches,cpu-migrations,page-faults,cycles", events);
        add_if_supported(events, "stalled-cycles-frontend");
        add_if_supported(events, "stalled-cycles-backend");
        arguments_events("instructions,branches,branch-misses", events);
    }
    for (size_t level = 0; level < MIN(parsing->detail, LENGTH(details)); level++)
        arguments_events(details[level], events);
    if (stat->topdown.level) {
        CpuModel cpu = cpu_model_read();
        topdown_choose(&stat->topdown, &cpu, target->is_everything);
        arguments_check(topdown_add_events(&stat->topdown, &cpu, events, &stat->notices));
    }
    stat->shown_count = events->count;
    arguments_events("duration_time,user_time,system_time,peak_memory", events);
}

void stat_options_parse(StatOptions *stat, int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &target_argp}, {}};
    static const struct argp argp = {
        options, parse_option,
        "[--] COMMAND [ARGUMENT...]\n-p PID|-t TID|-G CGROUP|-a [-- sleep SECONDS]\n"
        "--compare 'OLD COMMAND' 'NEW COMMAND'",
        "Count events for a command and all that it starts, or for running processes.\v"
        "The exit status is the command's, or 125 if sear itself fails.",
        .children = children};
    *stat = (StatOptions){.fail_above = INFINITY};
    Parsing parsing = {.stat = stat};
    arguments_parse(&argp, argc, argv, &parsing);
    if (!parsing.has_repeats)
        stat->repeats = parsing.compares ? USUAL_COMPARED_RUNS : 1;
    check_combination(&parsing);
    add_events(&parsing);
    Counting *counting = &stat->counting;
    if (counting->options.target.cgroups.count && !counting->options.breakdown)
        counting->options.breakdown = BY_CGROUP;
    counting->view.breakdown = counting->options.breakdown;
    counting->view.has_intervals = counting->interval_ms;
    counting->view.omits_idle =
        counting->options.target.is_everything && counting->options.breakdown == BY_THREAD;
    counting->view.topdown = &stat->topdown;
}

void stat_options_deinit(StatOptions *stat)
{
    target_deinit(&stat->counting.options.target);
    event_specs_deinit(&stat->counting.options.events);
    topdown_deinit(&stat->topdown);
    string_list_deinit(&stat->notices);
}
