#include "base/clock.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "cli/series.h"
#include "cli/verbs.h"

/* Until this has replaced it, the file is a .sear recording, which survives whatever happens. */
static Error *convert_to_perf_data(const char *path)
{
    AUTO(reading_deinit)
    Reading reading = {path,
                       path,
                       .views.view = VIEW_CPU,
                       .views.other_views = 1 << VIEW_OFF_CPU,
                       .keeps_all_events = true,
                       .replaces_input = true,
                       .is_private = true};
    const ExportFormat *format;
    TRY(export_find("perf", nullptr, &format));
    TRY(reading_open(&reading));
    return reading_export(&reading, format, true);
}

typedef struct RecordVerb {
    RecordOptions record;
    SeriesOptions series;
} RecordVerb;

enum { OPTION_EVERY = 0x300, OPTION_KEEP, OPTION_PUSH, OPTION_LABEL, USUAL_SECONDS = 10 };

static const struct argp_option options[] = {
    {nullptr, 0, nullptr, 0, "Recording continuously:", 8},
    {"every", OPTION_EVERY, "TIME", 0,
     "Write a file this often, as in 10s, named after -o and its time", 0},
    {"keep", OPTION_KEEP, "N", 0, "Delete all but the newest N of those", 0},
    {"push", OPTION_PUSH, "URL", 0, "Send each to a Grafana Pyroscope server too", 0},
    {"label", OPTION_LABEL, "NAME=VALUE", 0, "With this label; service_name names the application",
     0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    RecordVerb *verb = state->input;
    SeriesOptions *series = &verb->series;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &verb->record;
    else if (key == OPTION_EVERY)
        series->period_ns = MAX(arguments_duration("--every", text), NS_PER_SECOND / 10);
    else if (key == OPTION_KEEP)
        series->kept_count = arguments_number("--keep", text, 1, INT32_MAX);
    else if (key == OPTION_PUSH)
        series->server = text;
    else if (key == OPTION_LABEL)
        vector_push(&series->labels, string_copy(text));
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static int run(RecordOptions *record, SeriesOptions *series)
{
    bool is_perfs = string_ends_with(record->output, ".data");
    series->period_ns =
        series->period_ns || !series->server ? series->period_ns : USUAL_SECONDS * NS_PER_SECOND;
    if ((series->kept_count && !series->period_ns) || (series->labels.count && !series->server))
        arguments_check(error_new("--keep goes with --every, and --label with --push"));
    if (series->period_ns &&
        (is_perfs || string_equals(record->output, "-") || record->recorder.search.uses_debuginfod))
        arguments_check(error_new("--every writes .sear files, and cannot wait for --debuginfod"));
    if (series->period_ns)
        return series_run(record, series);
    RecordingResult result = recording_run(record, false);
    Error *error = result.is_written && is_perfs ? convert_to_perf_data(record->output) : nullptr;
    return error ? say_error(error, record_options_failure_status(record)) : result.exit_status;
}

int verb_record(int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &record_verb_argp}, {}};
    static const struct argp argp = {
        options, parse_option, nullptr,
        "Sample a command and all that it starts, or running processes, with whole stacks.\v"
        "An output whose name ends in .data gets perf's format. The exit status is the command's, "
        "or 125 if sear itself fails.",
        .children = children};
    RecordVerb verb = {.record.output = DEFAULT_RECORDING};
    arguments_parse(&argp, argc, argv, &verb);
    int status = run(&verb.record, &verb.series);
    record_options_deinit(&verb.record);
    string_list_deinit(&verb.series.labels);
    return status;
}
