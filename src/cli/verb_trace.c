#include "base/clock.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/recording.h"
#include "cli/search_options.h"
#include "cli/target_options.h"
#include "cli/verbs.h"
#include "kernel/bpf_object.h"
#include "view/call_lines.h"
#include "view/call_summary.h"

#include <errno.h>

enum { USUAL_BUFFER_SIZE = 64 };

typedef struct Tracing {
    RecordOptions record;
    Catalog *catalog;
    CallSettings settings;
    CallLines lines;
    CallSummary summary;
    const char *output;
    bool has_absolute_times;
} Tracing;

enum {
    OPTION_DURATION = 0x300,
    OPTION_FAILURE,
    OPTION_HISTOGRAM,
    OPTION_JSON,
    OPTION_CALL_GRAPH,
    OPTION_MAX_STACK,
    OPTION_BUFFERS,
    OPTION_ERRNO
};

static const struct argp_option options[] = {
    {"event", 'e', "CALL,...", 0,
     "Only these: names, patterns, classes such as %file and %network, or tracepoints. After a !, "
     "all but these",
     0},
    {"expr", 0, nullptr, OPTION_ALIAS | OPTION_HIDDEN, nullptr, 0},
    {"duration", OPTION_DURATION, "MS", 0, "Only calls that take at least so long", 0},
    {"failure", OPTION_FAILURE, nullptr, 0, "Only calls that fail", 0},
    {"summary", 's', nullptr, 0, "Print only a summary for each thread", 0},
    {"with-summary", 'S', nullptr, 0, "Print the calls, and then the summary", 0},
    {"errno-summary", OPTION_ERRNO, nullptr, OPTION_HIDDEN, nullptr, 0},
    {"histogram", OPTION_HISTOGRAM, nullptr, 0,
     "Add a histogram of each call's times to the summary", 0},
    {"call-graph", OPTION_CALL_GRAPH, "dwarf", OPTION_ARG_OPTIONAL, "Print each call's whole stack",
     0},
    {nullptr, 'g', nullptr, OPTION_HIDDEN, nullptr, 0},
    {"max-stack", OPTION_MAX_STACK, "N", 0, "The same, with at most N frames", 0},
    {"buffers", OPTION_BUFFERS, "BYTES", OPTION_ARG_OPTIONAL,
     "Print the start of what is read and written (64)", 0},
    {"json", OPTION_JSON, nullptr, 0, "Print a JSON object on each line", 0},
    {"time", 'T', nullptr, 0, "Times by the monotonic clock, and not from the start", 0},
    {"output", 'o', "FILE", 0,
     "Where to print, in place of standard error. A name that ends in .sear gets a profile of the "
     "time in calls",
     0},
    {"delay", 'D', "MS", 0, "Start after so many milliseconds", 0},
    {"mmap-pages", 'm', "PAGES", 0, "The buffer of each CPU, in pages or as a size such as 8M", 0},
    {},
};

static void parse_events(Tracing *trace, const char *text)
{
    AUTO(string_list_deinit) StringList tracepoints = {};
    arguments_check(catalog_choose(trace->catalog, text, &tracepoints));
    vector_each(name, &tracepoints)
        arguments_events(*name, &trace->record.recorder.capture.events);
}

/* perf lets the mode stand as a word of its own. Every mode but none gives whole stacks. */
static void parse_call_graph(Tracing *trace, const char *text, struct argp_state *state)
{
    const char *mode = text ? text : state->argv[state->next] ? state->argv[state->next] : "";
    bool is_none = string_equals(mode, "none") || string_equals(mode, "no");
    bool is_mode = is_none || string_equals(mode, "dwarf") || string_starts_with(mode, "dwarf,") ||
                   string_equals(mode, "fp") || string_equals(mode, "lbr");
    if (text && !is_mode)
        arguments_check(error_new("--call-graph takes dwarf, or nothing, not '%s'", text));
    state->next += !text && is_mode;
    trace->lines.most_frames = is_none                    ? 0
                               : trace->lines.most_frames ? trace->lines.most_frames
                                                          : SIZE_MAX;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Tracing *trace = state->input;
    CallSettings *settings = &trace->settings;
    CaptureOptions *capture = &trace->record.recorder.capture;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &capture->target;
        state->child_inputs[1] = &trace->record.recorder.search;
        return 0;
    case ARGP_KEY_ARG:
        trace->record.command = arguments_take_command(state);
        return 0;
    case 'e':
        parse_events(trace, text);
        return 0;
    case OPTION_DURATION:
        settings->least_ns = text[strspn(text, "0123456789.")]
                                 ? arguments_duration("--duration", text)
                                 : (uint64_t)(arguments_decimal("--duration", text, 1e9) * 1e6);
        return 0;
    case OPTION_FAILURE:
        settings->keeps_only_failures = true;
        return 0;
    case 's':
    case 'S':
    case OPTION_ERRNO:
    case OPTION_HISTOGRAM:
        settings->shows = key == 'S' || (settings->shows && settings->tallies);
        settings->tallies = true;
        trace->summary.has_histograms |= key == OPTION_HISTOGRAM;
        return 0;
    case 'g':
    case OPTION_CALL_GRAPH:
        parse_call_graph(trace, key == 'g' ? "dwarf" : text, state);
        return 0;
    case OPTION_MAX_STACK:
        trace->lines.most_frames = arguments_number("--max-stack", text, 1, INT32_MAX);
        return 0;
    case OPTION_BUFFERS:
        settings->buffer_size =
            text ? (uint32_t)arguments_number("--buffers", text, 1, LONGEST_STRING)
                 : USUAL_BUFFER_SIZE;
        return 0;
    case OPTION_JSON:
        trace->lines.is_json = trace->summary.is_json = true;
        return 0;
    case 'T':
        trace->has_absolute_times = true;
        return 0;
    case 'o':
        trace->output = text;
        return 0;
    case 'D':
        capture->delay_ms = arguments_number("-D", text, 0, INT32_MAX);
        return 0;
    case 'm':
        capture->ring_size = arguments_ring_size(text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void settle(Tracing *trace)
{
    RecordOptions *record = &trace->record;
    CaptureOptions *capture = &record->recorder.capture;
    if (!record->command && !record_options_have_target(record))
        arguments_check(
            error_advise(error_new("nothing to trace"),
                         "Give a command, as in  sear trace -- ./app,  or -p PID, or -a."));
    if (capture->target.cpus.count)
        arguments_check(error_new(
            "a call can start on one CPU and end on another, so trace cannot go with -C"));
    record->output =
        trace->output && string_ends_with(trace->output, ".sear") ? trace->output : nullptr;
    record->is_quiet = !record->output;
    trace->settings.shows |= record->output != nullptr;
    trace->settings.takes_stacks =
        record->output || (trace->settings.shows && trace->lines.most_frames);
    capture->stacks = trace->settings.takes_stacks ? STACKS_WHOLE : STACKS_NONE;
    capture->traces_calls = true;
    catalog_fill_rules(trace->catalog, trace->settings.buffer_size, trace->settings.rules);
}

static Error *open_source(Tracing *trace, CallSource **source)
{
    RecorderOptions *recorder = &trace->record.recorder;
    Error *refusal = bpf_is_permitted()
                         ? call_tracer_create(trace->catalog, &trace->settings, recorder, source)
                         : error_new("it needs CAP_BPF and CAP_PERFMON");
    if (!refusal)
        return nullptr;
    Error *error = call_pairer_create(trace->catalog, &trace->settings, recorder, source);
    if (!error)
        say("not using BPF, so strings and paths are not shown, and calls cost more: %s",
            refusal->message);
    Error *result =
        !error ? nullptr
               : error_advise(error_new("cannot trace system calls with BPF (%s), or without (%s)",
                                        refusal->message, error->message),
                              "Run it with sudo, or allow it once:  sudo setcap "
                              "cap_bpf,cap_perfmon+ep \"$(command -v sear)\"");
    error_destroy(refusal);
    error_destroy(error);
    return result;
}

static Error *sum_up(Tracing *trace, CallSource *source, FILE *out)
{
    AUTO(call_totals_deinit) CallTotals totals;
    source->take_totals(source, &totals);
    if (trace->settings.tallies)
        call_summary_print(out, &trace->summary, &totals);
    if (trace->settings.tallies && totals.uncounted)
        say("warning: up to %s calls are missing from the summary, for want of room",
            figure_count(totals.uncounted).text);
    if (trace->lines.lost && trace->settings.shows)
        say("warning: %s events were lost; narrow the trace with -e, sum it up with -s, or raise "
            "-m",
            figure_count(trace->lines.lost).text);
    return fflush(out) ? error_system(errno, "cannot write the trace") : nullptr;
}

static Error *run(Tracing *trace, CallSource **source, int *status)
{
    RecordOptions *record = &trace->record;
    AUTO(output_file_close) OutputFile file = {};
    bool has_file = trace->output && !record->output;
    if (has_file)
        TRY(output_file_open(&file, trace->output, 0600));
    TRY(open_source(trace, source));
    if (has_file) /* So that it can be followed as it grows. */
        TRY(output_file_publish(&file, true));
    FILE *out = trace->lines.out = has_file ? file.stream : stderr;
    record->keeps_stdout_clean = file.is_standard_output && trace->lines.is_json;
    trace->lines.origin_ns = trace->has_absolute_times ? 0 : clock_ns(CLOCK_MONOTONIC);
    if (!record->output)
        record->recorder.diversion = call_lines_diversion(&trace->lines);
    RecordingResult result = recording_run(record, false);
    if (result.is_written && *source)
        TRY(sum_up(trace, *source, out));
    *status = result.exit_status;
    return nullptr;
}

int verb_trace(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {.argp = &target_argp}, {.argp = &search_argp}, {}};
    static const struct argp argp = {
        options, parse_option,
        "[--] COMMAND [ARGUMENT...]\n-p PID|-t TID|-G CGROUP|-a [-- sleep SECONDS]",
        "Print the system calls of a command and all that it starts, or of running processes.",
        .children = children};
    AUTO_FREE Tracing *trace = NEW(Tracing);
    trace->lines.catalog = trace->summary.catalog = trace->catalog = catalog_create();
    trace->settings.shows = true;
    arguments_parse(&argp, argc, argv, trace);
    settle(trace);
    CallSource *source = nullptr;
    int status = trace->record.command ? EXIT_OWN_FAILURE : EXIT_FAILURE;
    Error *error = run(trace, &source, &status);
    say_error(error, status);
    if (source)
        source->destroy(source);
    call_lines_deinit(&trace->lines);
    record_options_deinit(&trace->record);
    catalog_destroy(trace->catalog);
    return status;
}
