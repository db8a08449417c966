#include "cli/arguments.h"
#include "cli/browsing.h"
#include "cli/messages.h"
#include "cli/verbs.h"
#include "view/json.h"
#include "view/report.h"
#include "view/wait_tables.h"

#include <ctype.h>

typedef struct ReportVerb {
    Reading reading;
    ReportOptions view;
    Buffer sort;
    bool is_text, is_json, has_graph_limit, shows_branches, shows_only_waits;
} ReportVerb;

enum {
    OPTION_STDIO = 0x300,
    OPTION_JSON,
    OPTION_CHILDREN,
    OPTION_NO_CHILDREN,
    OPTION_PERCENT_LIMIT,
    OPTION_PERCENTAGE,
    OPTION_SHOW_PERIOD,
    OPTION_WAITS,
};

enum { WAIT_ROWS_IN_HEADING = 8 };

static const struct argp_option options[] = {
    {"stdio", OPTION_STDIO, nullptr, 0, "Print text, even on a terminal", 0},
    {"json", OPTION_JSON, nullptr, 0, "Print JSON", 0},
    {"sort", 's', "KEY,...", 0,
     "Group by comm, pid, tid, tgid, cpu, dso, symbol, srcline, srcfile or a tracepoint's field "
     "(comm,dso,symbol)",
     0},
    {"no-children", OPTION_NO_CHILDREN, nullptr, 0, "Rank by each function's own samples", 0},
    {"children", OPTION_CHILDREN, nullptr, OPTION_HIDDEN, nullptr, 0},
    {"call-graph", 'g', "HOW,...", OPTION_ARG_OPTIONAL,
     "caller to read from callers down, callee to read up to them, none, and the least "
     "percentage of a branch (0.5)",
     0},
    {"waits", OPTION_WAITS, nullptr, 0,
     "Print only each thread's times, and who kept whom waiting, in full", 0},
    {"threads", 'T', nullptr, OPTION_ALIAS, nullptr, 0},
    {"branch-stack", 'b', nullptr, 0, "Count recorded branches, by their source and target", 0},
    {"inverted", 'G', nullptr, 0, "The same as -g caller", 0},
    {"percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", 0, "Leave out lighter rows and branches", 0},
    {"percentage", OPTION_PERCENTAGE, "OF", 0,
     "absolute for shares of all samples, which is the default, or relative to what the filters "
     "keep",
     0},
    {"show-nr-samples", 'n', nullptr, 0, "Add a column of sample counts", 0},
    {"show-total-period", OPTION_SHOW_PERIOD, nullptr, 0, "Add a column of summed periods", 0},
    {"field-separator", 't', "TEXT", 0, "Separate columns with this, unpadded", 0},
    {"quiet", 'q', nullptr, 0, "Leave out the heading", 0},
    {},
};

static bool parse_graph_word(ReportVerb *report, const char *word)
{
    ReportOptions *view = &report->view;
    if (isdigit((unsigned char)*word) && !word[strspn(word, "0123456789.")]) {
        view->graph_percent_limit = arguments_decimal("-g", word, 100);
        report->has_graph_limit = true;
    } else if (string_equals(word, "caller") || string_equals(word, "callee")) {
        view->caller_first = string_equals(word, "caller") ? CHOICE_YES : CHOICE_NO;
    } else if (string_equals(word, "none")) {
        view->graphs = CHOICE_NO;
    } else {
        return string_equals(word, "graph") || string_equals(word, "function") ||
               string_equals(word, "percent");
    }
    return true;
}

/* perf lets the value stand as a word of its own, which could also be a file's name. */
static void parse_graph(ReportVerb *report, const char *text, struct argp_state *state)
{
    const char *next = state->argv[state->next];
    if (!text && next && *next != '-' && access(next, F_OK) != 0)
        text = state->argv[state->next++];
    report->view.graphs = CHOICE_YES;
    AUTO_FREE char *copy = text ? string_copy(text) : nullptr;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));)
        if (!parse_graph_word(report, word))
            arguments_check(
                error_new("-g takes graph, caller, callee, none or a percentage, not '%s'", word));
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    ReportVerb *report = state->input;
    ReportOptions *view = &report->view;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &report->reading;
        return 0;
    case OPTION_STDIO:
    case OPTION_JSON:
        report->is_json |= key == OPTION_JSON;
        report->is_text = true;
        return 0;
    case 's':
        buffer_format(&report->sort, "%s%s", report->sort.count ? "," : "", text);
        return 0;
    case OPTION_CHILDREN:
    case OPTION_NO_CHILDREN:
        view->children = key == OPTION_CHILDREN ? CHOICE_YES : CHOICE_NO;
        return 0;
    case 'g':
        parse_graph(report, text, state);
        return 0;
    case OPTION_WAITS:
    case 'T':
        report->shows_only_waits = true;
        return 0;
    case 'b':
        report->shows_branches = true;
        return 0;
    case 'G':
        view->caller_first = CHOICE_YES;
        return 0;
    case OPTION_PERCENT_LIMIT:
        view->percent_limit = arguments_decimal("--percent-limit", text, 100);
        return 0;
    case OPTION_PERCENTAGE:
        view->is_relative = string_equals(text, "relative");
        if (!view->is_relative && !string_equals(text, "absolute"))
            arguments_check(error_new("--percentage takes absolute or relative, not '%s'", text));
        return 0;
    case 'n':
        view->shows_count = true;
        return 0;
    case OPTION_SHOW_PERIOD:
        view->shows_period = true;
        return 0;
    case 't':
        view->separator = text;
        return 0;
    case 'q':
        view->is_quiet = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static Error *report_event(ReportVerb *report, int event, json_t *events)
{
    Reading *reading = &report->reading;
    AUTO(selection_deinit) Selection selection = {};
    TRY(selection_init(&selection, &reading->names, &reading->filter, event, MATCH_NO_FRAME));
    if (report->is_json)
        json_array_append_new(events, report_json(&selection, &report->view));
    else
        report_print(reading->file.stream, &selection, &report->view);
    if (report->view.is_quiet)
        reading_say_caption(&selection);
    return nullptr;
}

static Error *report_waits(ReportVerb *report, json_t *result)
{
    Reading *reading = &report->reading;
    if (report->shows_only_waits && !reading->profile.measures.count)
        return error_advise(error_new("this recording has no threads' times"),
                            "Record with --off-cpu.");
    if (!reading->profile.measures.count)
        return nullptr;
    AUTO(wait_tables_deinit) WaitTables tables;
    TRY(wait_tables_init(&tables, &reading->names, &reading->filter,
                         reading->views.waits.hides_idle));
    if (report->is_json)
        json_object_update_new(result, wait_tables_json(&tables));
    else if (report->shows_only_waits)
        wait_tables_print(reading->file.stream, &tables, "", SIZE_MAX);
    else if (!report->view.is_quiet && !report->view.separator && reading->views.view != VIEW_CPU)
        wait_tables_print(reading->file.stream, &tables, "# ", WAIT_ROWS_IN_HEADING);
    return nullptr;
}

static Error *browse(ReportVerb *report, const char *sort)
{
    AUTO(code_finder_deinit) CodeFinder finder = {.search = &report->reading.search};
    Browser browser = {
        "report", .sort = sort, .code.finder = &finder,
        .table = {report->view.children == CHOICE_YES ? RANK_BY_CHILDREN : RANK_BY_OVERHEAD,
                  report->view.caller_first == CHOICE_YES,
                  .percent_limit = report->view.percent_limit}};
    return browsing_run(&browser, &report->reading, 0);
}

/* Events have different units, so each gets a table of its own. */
static Error *run(ReportVerb *report)
{
    Reading *reading = &report->reading;
    bool browses = !report->is_text && !report->shows_only_waits && !report->view.separator &&
                   browsing_is_possible(reading);
    if (browses)
        browsing_prepare(reading);
    TRY(reading_open(reading));
    const char *sort = report->sort.count       ? buffer_string(&report->sort)
                       : report->shows_branches ? "comm,dso_from,symbol_from,symbol_to"
                                                : "comm,dso,symbol";
    Error *error = sort_keys_parse(&report->view.keys, sort, &reading->names);
    if (error)
        output_file_close(&reading->file);
    arguments_check(error);
    if (browses)
        return browse(report, sort);
    int first = 0;
    if (reading->event)
        TRY(selection_find_event(&reading->profile, reading->event, &first));
    int end = reading->event ? first + 1 : (int)reading->profile.events.count;
    json_t *events = json_array();
    json_auto_t *result = json_pack("{so}", "events", events);
    TRY(report_waits(report, result));
    AUTO_FREE bool *has_samples = NEW_ARRAY(bool, reading->profile.events.count);
    vector_each(sample, &reading->profile.samples)
        has_samples[sample->event] = true;
    has_samples[first] |= reading->event || !reading->profile.samples.count;
    for (int event = first; event < end; event++)
        if (has_samples[event] && !report->shows_only_waits)
            TRY(report_event(report, event, events));
    if (report->is_json)
        json_print(reading->file.stream, json_incref(result));
    return reading_finish(reading);
}

int verb_report(int argc, char **argv)
{
    static const struct argp argp = {
        options, parse_option, "[FILE]",
        "Show where the samples fell. Children is the share in a function or anything that it "
        "called; Self is the share in the function itself.",
        .children = reading_children};
    ReportVerb report = {.reading.views.other_views = 1 << VIEW_OFF_CPU | 1 << VIEW_WAKER};
    arguments_parse(&argp, argc, argv, &report);
    if (!report.has_graph_limit)
        report.view.graph_percent_limit = MAX(report.view.percent_limit, 0.5);
    Error *error = run(&report);
    vector_free(&report.view.keys);
    vector_free(&report.sort);
    reading_deinit(&report.reading);
    return say_error(error, EXIT_FAILURE);
}
