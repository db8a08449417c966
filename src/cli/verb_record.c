#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "cli/verbs.h"

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0,
     "Where to write (" DEFAULT_RECORDING
     "); the one before is kept as FILE.old. A name that ends in .data gets perf's format",
     0},
    {"quiet", 'q', NULL, 0, "Print nothing but errors", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    RecordOptions *record = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = record;
        return 0;
    case 'o':
        record->output = text;
        return 0;
    case 'q':
        record->is_quiet = true;
        return 0;
    case ARGP_KEY_ARG:
        record->command = arguments_take_command(state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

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
    TRY(export_find("perf", NULL, &format));
    TRY(reading_open(&reading));
    return reading_export(&reading, format, true);
}

int verb_record(int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &record_argp}, {0}};
    static const struct argp argp = {
        options, parse_option,
        "[--] COMMAND [ARGUMENT...]\n-p PID|-t TID|-G CGROUP|-a [-- sleep SECONDS]",
        "Sample a command and all that it starts, or running processes, with whole stacks.\v"
        "The exit status is the command's, or 125 if sear itself fails.",
        .children = children};
    AUTO(record_options_deinit) RecordOptions record = {.output = DEFAULT_RECORDING};
    arguments_parse(&argp, argc, argv, &record);
    if (!record.command && !record_options_have_target(&record))
        arguments_check(
            error_advise(error_new("nothing to record"),
                         "Give a command, as in  sear record -- ./app,  or -p PID, or -a."));
    RecordingResult result = recording_run(&record, false);
    if (result.is_written && string_ends_with(record.output, ".data") &&
        say_error(convert_to_perf_data(record.output), EXIT_OWN_FAILURE))
        return EXIT_OWN_FAILURE;
    return result.exit_status;
}
