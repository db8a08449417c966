#include "cli/arguments.h"
#include "cli/drawing.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "cli/verbs.h"

#include <fnmatch.h>

#define DEFAULT_PICTURE "flame.svg"

typedef struct Flame {
    RecordOptions record;
    Reading reading;
    Drawing drawing;
    bool means_to_record;
} Flame;

static const struct argp_option options[] = {
    {"quiet", 'q', nullptr, 0, "Print nothing but errors", 0},
    {},
};

static error_t parse_option(int key, char *, struct argp_state *state)
{
    Flame *flame = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &flame->drawing;
        state->child_inputs[flame->means_to_record ? 1 : 2] = &flame->record;
        state->child_inputs[flame->means_to_record ? 2 : 1] = &flame->reading;
        return 0;
    case 'q':
        flame->record.is_quiet = true;
        return 0;
    case ARGP_KEY_ARG:
        if (!state->quoted)
            return ARGP_ERR_UNKNOWN; /* Before --, a word names the input. */
        flame->record.command = arguments_take_command(state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static Error *draw(Flame *flame)
{
    Reading *reading = &flame->reading;
    if ((reading->keeps_all_events = drawing_is_page(reading->output)))
        reading->views.other_views = ~0U;
    TRY(reading_open(reading));
    flame->drawing.view.is_diff =
        reading->is_differential && !reading->event && reading->profile.events.count == 2;
    return drawing_run(&flame->drawing, reading, flame->record.is_quiet);
}

static int record_and_draw(Flame *flame)
{
    int failure = record_options_failure_status(&flame->record);
    if (say_error(reading_open_output(&flame->reading), failure))
        return failure;
    flame->record.keeps_stdout_clean = flame->reading.file.is_standard_output;
    RecordingResult result = recording_run(&flame->record, true);
    flame->reading.input = flame->record.output;
    Error *error = result.is_written ? draw(flame) : nullptr;
    return error ? say_printing_error(error, failure) : result.exit_status;
}

static void check_choices(const Flame *flame, bool records)
{
    const char *output = flame->reading.output;
    if (records && flame->reading.input)
        arguments_check(error_advise(error_new("give a recording or something to record, not both"),
                                     "To pick processes from a recording, use --pids."));
    if (!records && flame->record.was_used)
        arguments_check(error_advise(error_new("options for recording, but nothing to record"),
                                     "Put the command after --, or give -p PID."));
    if (output && string_ends_with(output, ".sear"))
        arguments_check(
            error_new("flame draws an SVG or a page, so %s is the wrong name for it", output));
}

/* Some options, such as --event and -C, say either what to record or what to keep of a recording.
 * argp gives each to the first parser that has it, so this must be known before parsing. */
static bool means_to_record(char *const *words)
{
    static const char *const signs[] = {
        "--", "-*([bgq])[aGpt]*", "--@(pid|tid|cgroup|container|duration)?(=*)", "--all-cpus"};
    for (; *words; words++)
        array_each(sign, signs)
            if (fnmatch(*sign, *words, FNM_EXTMATCH) == 0)
                return true;
    return false;
}

int verb_flame(int argc, char **argv)
{
    Flame flame = {.record.output = DEFAULT_RECORDING,
                   .reading.prefers_pipe = true,
                   .drawing.view = FLAME_DEFAULTS,
                   .means_to_record = means_to_record(argv)};
    struct argp_child children[4] = {{.argp = &drawing_argp}};
    children[flame.means_to_record ? 1 : 2] =
        (struct argp_child){&record_argp, .header = "When recording:", .group = 9};
    children[flame.means_to_record ? 2 : 1].argp = &reading_argp;
    const struct argp argp = {
        options, parse_option, "-- COMMAND [ARGUMENT...]\n-p PID [-- sleep SECONDS]\n[FILE]",
        "Draw a flame graph as an SVG, or as an interactive page if the name after -o ends in "
        ".html. Given a command or a process, record it first, "
        "into " DEFAULT_RECORDING ".\v"
        "Without -o the picture goes to standard output, or to " DEFAULT_PICTURE
        " if that is a terminal. With something to record, -c, -C, --cpu and --event are record's. "
        "--count is always the picture's.",
        .children = children};
    arguments_parse(&argp, argc, argv, &flame);
    bool records = flame.record.command || record_options_have_target(&flame.record);
    check_choices(&flame, records);
    if (!flame.reading.output && flame.drawing.opens)
        flame.reading.output = "flame.html";
    if (!flame.reading.output && isatty(STDOUT_FILENO))
        flame.reading.output = DEFAULT_PICTURE;
    int status = records ? record_and_draw(&flame) : say_error(draw(&flame), EXIT_FAILURE);
    reading_deinit(&flame.reading);
    record_options_deinit(&flame.record);
    return status;
}
