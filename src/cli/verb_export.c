#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/verbs.h"

typedef struct Export {
    Reading reading;
    const char *format;
} Export;

enum { OPTION_FORMAT = 0x300 };

static const struct argp_option options[] = {
    {"format", OPTION_FORMAT, "NAME", 0, "pprof, perf, folded, speedscope, chrome, firefox or sear",
     0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Export *export = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &export->reading;
    else if (key == OPTION_FORMAT)
        export->format = text;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static Error *run(Reading *reading, const ExportFormat *format)
{
    TRY(reading_open(reading));
    return reading_export(reading, format, false);
}

int verb_export(int argc, char **argv)
{
    static const struct argp argp = {options, parse_option, "[FILE] -o OUTPUT",
                                     "Write a profile in another tool's format.\vThe output's name "
                                     "says which: .pb.gz for pprof, .data for "
                                     "perf, .folded, .speedscope.json, .trace.json for Perfetto, "
                                     ".json.gz for the Firefox Profiler, or .sear.",
                                     .children = reading_children};
    Export export = {};
    arguments_parse(&argp, argc, argv, &export);
    const ExportFormat *format;
    arguments_check(export_find(export.format, export.reading.output, &format));
    export.reading.is_private = true;
    export.reading.views.is_optional = format->keeps_waits;
    Error *error = run(&export.reading, format);
    reading_deinit(&export.reading);
    return say_error(error, EXIT_FAILURE);
}
