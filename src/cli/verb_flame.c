#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "cli/verbs.h"
#include "view/flame_svg.h"

#define DEFAULT_PICTURE "flame.svg"

typedef struct Flame {
    RecordOptions record;
    Reading reading;
    FlameOptions view;
} Flame;

enum { OPTION_TITLE = 0x300, OPTION_SUBTITLE, OPTION_WIDTH, OPTION_MINWIDTH, OPTION_COUNT };

static const struct argp_option options[] = {
    {"title", OPTION_TITLE, "TEXT", 0, "The heading (the recorded command)", 0},
    {"subtitle", OPTION_SUBTITLE, "TEXT", 0, "A second line under it", 0},
    {"width", OPTION_WIDTH, "PIXELS", 0, "The picture's width (1200)", 0},
    {"minwidth", OPTION_MINWIDTH, "PIXELS", 0, "Leave out narrower boxes (0.1)", 0},
    {"count", OPTION_COUNT, NULL, 0, "Weigh by samples, and not by nanoseconds or events", 0},
    {"quiet", 'q', NULL, 0, "Print nothing but errors", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Flame *flame = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &flame->record;
        state->child_inputs[1] = &flame->reading;
        return 0;
    case OPTION_TITLE:
        flame->view.title = text;
        return 0;
    case OPTION_SUBTITLE:
        flame->view.subtitle = text;
        return 0;
    case OPTION_WIDTH:
        flame->view.width = (unsigned)arguments_number("--width", text, 100, 1000000);
        return 0;
    case OPTION_MINWIDTH:
        flame->view.least_width = arguments_decimal("--minwidth", text, 1000000);
        return 0;
    case OPTION_COUNT:
        flame->view.counts_samples = true;
        return 0;
    case 'q':
        flame->record.is_quiet = true;
        return 0;
    case ARGP_KEY_ARG:
        if (!state->quoted)
            return ARGP_ERR_UNKNOWN; /* Before --, a word names the input. */
        record_options_take_command(&flame->record, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static Error *draw(Flame *flame)
{
    Reading *reading = &flame->reading;
    TRY(reading_open(reading));
    AUTO(selection_deinit) Selection selection = {0};
    TRY(reading_select_one_event(reading, MATCH_ANY_FRAME, &selection));
    flame_svg_print(reading->file.stream, &selection, &flame->view);
    TRY(reading_finish(reading));
    if (flame->record.is_quiet)
        return NULL;
    reading_say_caption(&selection);
    if (!reading->file.is_standard_output)
        say("wrote %s; open it in a browser", reading->output);
    return NULL;
}

static int record_and_draw(Flame *flame)
{
    int failure = flame->record.command ? EXIT_OWN_FAILURE : EXIT_FAILURE;
    if (say_error(reading_open_output(&flame->reading), failure))
        return failure;
    flame->record.keeps_stdout_clean = flame->reading.file.is_standard_output;
    RecordingResult result = recording_run(&flame->record, true);
    flame->reading.input = flame->record.output;
    return result.is_written && say_error(draw(flame), failure) ? failure : result.exit_status;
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
    if (output && (string_ends_with(output, ".html") || string_ends_with(output, ".sear")))
        arguments_check(error_new("flame draws an SVG, so %s is the wrong name for it", output));
}

int verb_flame(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&record_argp, .header = "When recording:", .group = 9}, {.argp = &reading_argp}, {0}};
    static const struct argp argp = {
        options, parse_option, "-- COMMAND [ARGUMENT...]\n-p PID [-- sleep SECONDS]\n[FILE]",
        "Draw a flame graph as an SVG. Given a command or a process, record it first, "
        "into " DEFAULT_RECORDING ".\v"
        "Without -o the picture goes to standard output, or to " DEFAULT_PICTURE
        " if that is a terminal.",
        .children = children};
    Flame flame = {.record.output = DEFAULT_RECORDING,
                   .reading.prefers_pipe = true,
                   .view = {.width = 1200, .least_width = 0.1}};
    arguments_parse(&argp, argc, argv, &flame);
    bool records = flame.record.command || record_options_have_target(&flame.record);
    check_choices(&flame, records);
    if (!records) { /* Of two options with one name, argp gives the first parser both. */
        flame.reading.search = flame.record.recorder.search;
        flame.record.recorder.search = (DebugSearch){0};
    }
    if (!flame.reading.output && isatty(STDOUT_FILENO))
        flame.reading.output = DEFAULT_PICTURE;
    int status = records ? record_and_draw(&flame) : say_error(draw(&flame), EXIT_FAILURE);
    reading_deinit(&flame.reading);
    record_options_deinit(&flame.record);
    return status;
}
