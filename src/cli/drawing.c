#include "cli/drawing.h"

#include "cli/arguments.h"
#include "cli/messages.h"
#include "kernel/child.h"
#include "view/flame_svg.h"
#include "view/page.h"

#include <errno.h>
#include <math.h>

enum {
    OPTION_TITLE = 0x300,
    OPTION_SUBTITLE,
    OPTION_WIDTH,
    OPTION_HEIGHT,
    OPTION_MINWIDTH,
    OPTION_COUNT,
    OPTION_COLOURS,
    OPTION_BACKGROUND,
    OPTION_HASH,
    OPTION_REVERSE,
    OPTION_INVERTED,
    OPTION_CHART,
    OPTION_NEGATE,
    OPTION_COUNT_NAME,
    OPTION_NAME_TYPE,
    OPTION_FONT,
    OPTION_FONT_SIZE,
    OPTION_FONT_WIDTH,
    OPTION_SOURCE,
    OPTION_OPEN
};

static const struct argp_option options[] = {
    {nullptr, 0, nullptr, 0, "The picture:", 2},
    {"title", OPTION_TITLE, "TEXT", 0, "The heading (the recorded command)", 0},
    {"subtitle", OPTION_SUBTITLE, "TEXT", 0, "A second line under it", 0},
    {"count", OPTION_COUNT, nullptr, 0, "Weigh by samples, and not by nanoseconds or events", 0},
    {"reverse", OPTION_REVERSE, nullptr, 0, "Merge stacks from their leaves", 0},
    {"inverted", OPTION_INVERTED, nullptr, 0, "Grow downwards, as an icicle", 0},
    {"flamechart", OPTION_CHART, nullptr, 0, "Keep each thread's samples in time order", 0},
    {"source", OPTION_SOURCE, nullptr, 0, "Put the text of sampled source lines into the page", 0},
    {"open", OPTION_OPEN, nullptr, 0, "Show the result in a browser", 0},
    {nullptr, 0, nullptr, 0, "For an SVG, as in flamegraph.pl:", 3},
    {"width", OPTION_WIDTH, "PIXELS", 0, "The picture's width (1200)", 0},
    {"height", OPTION_HEIGHT, "PIXELS", 0, "Each box's height (17)", 0},
    {"minwidth", OPTION_MINWIDTH, "PIXELS", 0, "Leave out narrower boxes (0.1); or a share, as 1%",
     0},
    {"colors", OPTION_COLOURS, "NAME", 0,
     "hot, mem, io, java and so on, in place of a colour for each kind of code", 0},
    {"bgcolors", OPTION_BACKGROUND, "NAME", 0, "yellow, blue, green, grey or #RRGGBB", 0},
    {"hash", OPTION_HASH, nullptr, 0, "Colour by name, as is always done", 0},
    {"negate", OPTION_NEGATE, nullptr, 0, "Swap red and blue in a differential graph", 0},
    {"countname", OPTION_COUNT_NAME, "TEXT", 0, "What is counted (samples)", 0},
    {"nametype", OPTION_NAME_TYPE, "TEXT", 0, "What goes before a name in the line of details", 0},
    {"fonttype", OPTION_FONT, "FAMILY", 0, "The boxes' font (monospace)", 0},
    {"fontsize", OPTION_FONT_SIZE, "PIXELS", 0, "Its size (12)", 0},
    {"fontwidth", OPTION_FONT_WIDTH, "FRACTION", 0, "A letter's width over that size (0.6)", 0},
    {},
};

static error_t parse_size(int key, char *text, Drawing *drawing)
{
    FlameOptions *view = &drawing->view;
    if (key == OPTION_WIDTH) {
        view->width = (unsigned)arguments_number("--width", text, 100, 1000000);
    } else if (key == OPTION_HEIGHT) {
        view->row_height = (unsigned)arguments_number("--height", text, 2, 1000);
    } else if (key == OPTION_MINWIDTH) {
        bool is_share = string_ends_with(text, "%");
        AUTO_FREE char *number = allocated(strndup(text, strlen(text) - is_share));
        *(is_share ? &drawing->least_percent : &view->least_width) =
            arguments_decimal("--minwidth", number, 1000000);
    } else if (key == OPTION_FONT_SIZE) {
        view->font_size = fmax(arguments_decimal("--fontsize", text, 1000), 1);
    } else if (key == OPTION_FONT_WIDTH) {
        view->font_width = fmax(arguments_decimal("--fontwidth", text, 10), 0.1);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Drawing *drawing = state->input;
    FlameOptions *view = &drawing->view;
    const char **words = key == OPTION_TITLE        ? &view->title
                         : key == OPTION_SUBTITLE   ? &view->subtitle
                         : key == OPTION_COUNT_NAME ? &view->count_name
                         : key == OPTION_NAME_TYPE  ? &view->name_type
                         : key == OPTION_FONT       ? &view->font
                                                    : nullptr;
    bool *flag = key == OPTION_COUNT      ? &view->counts_samples
                 : key == OPTION_INVERTED ? &view->grows_down
                 : key == OPTION_NEGATE   ? &view->negates
                 : key == OPTION_SOURCE   ? &view->embeds_source
                 : key == OPTION_OPEN     ? &drawing->opens
                                          : nullptr;
    if (words)
        *words = text;
    else if (flag)
        *flag = true;
    else if (key == OPTION_REVERSE || key == OPTION_CHART)
        view->shape = key == OPTION_CHART ? FLAME_IN_TIME_ORDER : FLAME_REVERSED;
    else if (key == OPTION_COLOURS)
        arguments_check(palette_find_scheme(text, &view->scheme));
    else if (key == OPTION_BACKGROUND)
        arguments_check(palette_find_background(text, &view->background));
    else if (key != OPTION_HASH)
        return parse_size(key, text, drawing);
    return 0;
}

const struct argp drawing_argp = {options, .parser = parse_option};

static Error *open_in_browser(const char *path)
{
    if (geteuid() == 0 && getenv("SUDO_UID"))
        return error_new("under sudo the browser would run as root, so open %s yourself", path);
    AUTO_FREE char *absolute =
        realpath(path, nullptr); /* A name like "-x" must not be an option. */
    if (!absolute)
        return error_system(errno, "cannot open %s", path);
    sigset_t none; /* After a recording, sear's own interrupts are blocked. */
    sigemptyset(&none);
    Child opener;
    TRY(child_prepare(&opener, (char *[]){"xdg-open", absolute, nullptr}, &none,
                      STREAMS_OUTPUT_TO_STDERR));
    return child_release(&opener);
}

bool drawing_is_page(const char *output)
{
    return output && (string_ends_with(output, ".html") || string_ends_with(output, ".htm"));
}

Error *drawing_run(Drawing *drawing, Reading *reading, bool is_quiet)
{
    FlameOptions *view = &drawing->view;
    bool is_page = drawing_is_page(reading->output);
    view->counts_samples &= !view->is_diff;
    view->least_width = fmax(view->least_width, drawing->least_percent * view->width / 100);
    AUTO(selection_deinit) Selection selection = {};
    TRY((is_page || view->is_diff ? reading_select : reading_select_one_event)(
        reading, MATCH_ANY_FRAME, &selection));
    int first_event = 0;
    if (is_page && !view->is_diff)
        TRY(selection_find_event(&reading->profile, reading->event, &first_event));
    if (is_page)
        page_print(reading->file.stream, &selection, first_event, view);
    else
        flame_svg_print(reading->file.stream, &selection, view);
    TRY(reading_finish(reading));
    if (reading->keeps_all_events && reading->event) { /* Its views repeat each other's samples. */
        selection_deinit(&selection);
        TRY(reading_select_one_event(reading, MATCH_ANY_FRAME, &selection));
    }
    if (!is_quiet)
        reading_say_caption(&selection);
    if (reading->file.is_standard_output)
        return nullptr;
    if (!is_quiet)
        say("wrote %s%s", reading->output, drawing->opens ? "" : "; open it in a browser");
    if (drawing->opens)
        say_error(error_prefix(open_in_browser(reading->output), "warning"), 0);
    return nullptr;
}
