#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/verbs.h"
#include "profile/merge.h"

#define DEFAULT_OUTPUT "merged.sear"

typedef struct Merge {
    Reading reading;
    VECTOR(const char *) inputs;
} Merge;

static const struct argp_option options[] = {
    {"input", 'i', "FILE", 0, "A profile to join", 0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Merge *merge = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &merge->reading;
    else if (key == ARGP_KEY_ARG || key == 'i')
        vector_push(&merge->inputs, text);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static Error *run(Merge *merge, const ExportFormat *format)
{
    Reading *reading = &merge->reading;
    TRY(reading_open_output(reading));
    profile_init(&reading->profile);
    vector_each(path, &merge->inputs) {
        AUTO(profile_deinit) Profile one;
        TRY(reading_load(reading, *path, &one));
        TRY(profile_merge(&reading->profile, &one, *path, true));
    }
    profile_sort_samples(&reading->profile);
    reading->views.is_optional = format->keeps_waits;
    TRY(reading_settle(reading));
    TRY(reading_export(reading, format, false));
    if (!reading->file.is_standard_output)
        say("wrote %s", reading->output);
    return nullptr;
}

int verb_merge(int argc, char **argv)
{
    static const struct argp argp = {
        options, parse_option, "FILE...",
        "Join profiles of any format into one, by default " DEFAULT_OUTPUT
        ".\vEach sample is labelled with its "
        "host and its run, which is its file's name: see report --sort host,run, and --label.",
        .children = reading_children};
    Merge merge = {.reading = {.output = DEFAULT_OUTPUT, .is_private = true}};
    arguments_parse(&argp, argc, argv, &merge);
    if (!merge.inputs.count)
        arguments_check(error_new("nothing to merge: name the files"));
    const ExportFormat *format;
    Error *unknown = export_find(nullptr, merge.reading.output, &format);
    arguments_check(unknown ? export_find("sear", nullptr, &format) : nullptr);
    error_destroy(unknown);
    Error *error = run(&merge, format);
    vector_free(&merge.inputs);
    reading_deinit(&merge.reading);
    return say_error(error, EXIT_FAILURE);
}
