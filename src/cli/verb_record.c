#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/recording.h"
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
    TRY(export_find("perf", NULL, &format));
    TRY(reading_open(&reading));
    return reading_export(&reading, format, true);
}

int verb_record(int argc, char **argv)
{
    struct argp argp = record_verb_argp;
    argp.doc = "Sample a command and all that it starts, or running processes, with whole stacks.\v"
               "An output whose name ends in .data gets perf's format. The exit status is the "
               "command's, or 125 if sear itself fails.";
    AUTO(record_options_deinit) RecordOptions record = {.output = DEFAULT_RECORDING};
    arguments_parse(&argp, argc, argv, &record);
    RecordingResult result = recording_run(&record, false);
    if (result.is_written && string_ends_with(record.output, ".data") &&
        say_error(convert_to_perf_data(record.output), EXIT_OWN_FAILURE))
        return EXIT_OWN_FAILURE;
    return result.exit_status;
}
