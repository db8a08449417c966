#include "cli/arguments.h"
#include "cli/drawing.h"
#include "cli/messages.h"
#include "cli/verbs.h"
#include "profile/merge.h"
#include "view/caption.h"
#include "view/diff_table.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

typedef struct Run {
    int side;
    size_t first, end; /* its samples in the joined profile */
    double weight;
} Run;

typedef struct Comparison {
    Reading reading;
    Drawing drawing;
    VECTOR(char *) inputs; /* files, or with --run commands */
    size_t before_count;
    unsigned repeats;
    double fail_above, least_percent;
    bool runs_commands, compares_shares, prints_json;
    VECTOR(Run) runs;
} Comparison;

enum { OPTION_VS = 0x400, OPTION_RUN, OPTION_SHARES, OPTION_FAIL, OPTION_JSON, OPTION_LIMIT };

static const struct argp_option options[] = {
    {"vs", OPTION_VS, nullptr, 0, "Parts the recordings before from those after", 0},
    {"run", OPTION_RUN, nullptr, 0, "The two are shell commands: record them, in turns", 0},
    {"repeat", 'r', "N", 0, "How many times to record each (5)", 0},
    {"shares", OPTION_SHARES, nullptr, 0, "Compare shares of each run, and not absolute weights",
     0},
    {"fail-above", OPTION_FAIL, "PERCENT", 0,
     "Exit with 3 if the total or one function really grew by more than this share of the total "
     "before",
     0},
    {"percent-limit", OPTION_LIMIT, "PERCENT", 0,
     "Leave out smaller changes that may be noise (0.5)", 0},
    {"json", OPTION_JSON, nullptr, 0, "Print JSON", 0},
    {"input", 'i', "FILE", OPTION_HIDDEN, nullptr, 0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Comparison *comparison = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &comparison->reading;
        state->child_inputs[1] = &comparison->drawing;
    } else if (key == ARGP_KEY_ARG || key == 'i') {
        vector_push(&comparison->inputs, text);
    } else if (key == OPTION_VS) {
        comparison->before_count = comparison->inputs.count;
    } else if (key == 'r') {
        comparison->repeats = (unsigned)arguments_number("--repeat", text, 1, 1000);
    } else if (key == OPTION_FAIL) {
        comparison->fail_above = arguments_decimal("--fail-above", text, 1000000);
    } else if (key == OPTION_LIMIT) {
        comparison->least_percent = arguments_decimal("--percent-limit", text, 100);
    } else if (key == OPTION_RUN || key == OPTION_SHARES || key == OPTION_JSON) {
        *(key == OPTION_RUN    ? &comparison->runs_commands
          : key == OPTION_JSON ? &comparison->prints_json
                               : &comparison->compares_shares) = true;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

/* Keeps what the filters keep, as event 0 and with no thread: programs' names may differ. */
static Error *keep_chosen(Reading *reading, Profile *profile, const char *name, double *weight)
{
    Filter filter = reading->filter;
    const char *chosen = reading->event;
    TRY(view_options_apply(&reading->views, profile, &filter, &chosen));
    AUTO(names_deinit) Names names;
    names_init(&names, profile);
    int event;
    const Profile *joined = &reading->profile;
    bool is_later = joined->events.count && !chosen;
    /* A later run that lacks the first one's event is refused once it has been joined. */
    Error *missing = selection_find_event(
        profile, is_later ? profile_string(joined, joined->events.items[0].name) : chosen, &event);
    if (missing) {
        error_destroy(missing);
        TRY(selection_find_event(profile, chosen, &event));
    }
    AUTO(selection_deinit) Selection selection = {};
    TRY(selection_init(&selection, &names, &filter, event, MATCH_ANY_FRAME));
    if (!selection.samples.count)
        return error_new("it has no samples, or none that the filters keep");
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, &selection);
    say("%s: %s", name, caption.summary);
    say_all("warning: ", &caption.warnings);
    profile->events.items[0] = profile->events.items[event];
    profile->events.count = 1;
    if (reading->event) /* Their modifiers may differ. */
        profile->events.items[0].name = profile_intern(profile, reading->event);
    *weight = event_value(profile->events.items, selection.weight.period);
    for (size_t i = 0; i < selection.samples.count; i++) {
        profile->samples.items[i] = profile->samples.items[selection.samples.items[i]];
        profile->samples.items[i].thread = profile->samples.items[i].event = 0;
    }
    profile->samples.count = selection.samples.count;
    return nullptr;
}

static Error *add_run(Comparison *comparison, int side, const char *path, const char *name)
{
    Reading *reading = &comparison->reading;
    AUTO(profile_deinit) Profile one;
    TRY(reading_load(reading, path, &one));
    Run run = {side, .first = reading->profile.samples.count};
    Error *error = keep_chosen(reading, &one, name, &run.weight);
    if (error) {
        say("cannot compare %s", name);
        return error;
    }
    TRY(profile_merge(&reading->profile, &one, name, false));
    if (reading->profile.events.count > 1)
        return error_advise(error_new("%s is of another event or unit than the first profile: %s",
                                      name, profile_string(&one, one.events.items[0].name)),
                            "If only the modifiers differ, name the event with --event.");
    reading->profile.events.items[0].flags |= one.events.items[0].flags & EVENT_IS_SUMMED;
    run.end = reading->profile.samples.count;
    vector_push(&comparison->runs, run);
    return nullptr;
}

/* Each is recorded by a process of its own, and reads no input, so that no run differs from the
 * first. That process stops if sear does. */
static Error *record(char *command, int output, bool with_waits)
{
    signal(SIGCHLD, SIG_DFL); /* Were it ignored, the kernel would discard the exit status. */
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(output, STDOUT_FILENO);
        if (freopen("/dev/null", "r", stdin))
            execl("/proc/self/exe", "sear", "record", "-qo-", with_waits ? "--off-cpu" : "-g", "--",
                  "sh", "-c", command, nullptr);
        _exit(say_error(error_system(errno, "cannot start a recording"), EXIT_FAILURE));
    }
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return error_system(errno, "cannot start a recording");
    return status ? error_new("'%s' failed, so there is nothing to compare", command) : nullptr;
}

static Error *record_runs(Comparison *comparison)
{
    const ViewOptions *views = &comparison->reading.views;
    for (unsigned turn = 0; turn < 2 * comparison->repeats; turn++) {
        int side = side_of_turn(turn);
        char *command = comparison->inputs.items[side];
        AUTO_CLOSE int file = memfd_create("recording", MFD_CLOEXEC);
        if (file < 0)
            return error_system(errno, "cannot hold a recording");
        TRY(record(command, file, view_options_need_waits(views)));
        AUTO_FREE char *path = string_format("/proc/self/fd/%d", file);
        TRY(add_run(comparison, side, path, command));
    }
    return nullptr;
}

static double scale_of(const Comparison *comparison, const Run *run)
{
    return comparison->compares_shares && run->weight > 0
               ? comparison->runs.items[0].weight / run->weight
               : 1;
}

static void compare(Comparison *comparison, Diff *diff)
{
    Reading *reading = &comparison->reading;
    vector_each(run, &comparison->runs) {
        AUTO(selection_deinit)
        Selection selection = {&reading->profile, &reading->names, .filter = &reading->filter};
        for (size_t i = run->first; i < run->end; i++)
            vector_push(&selection.samples, (uint32_t)i);
        diff_add_run(diff, run->side, &selection, scale_of(comparison, run));
    }
    diff_finish(diff, !(reading->profile.events.items[0].flags & EVENT_IS_SUMMED));
}

/* Turns the joined profile into two events, each the mean of its side's runs. */
static Error *draw(Comparison *comparison, const Diff *diff)
{
    Reading *reading = &comparison->reading;
    Profile *profile = &reading->profile;
    SampledEvent *event = profile->events.items;
    bool needs_places = event->unit == UNIT_EVENTS && !event->decimal_places &&
                        diff->whole.before < 1e9 &&
                        (comparison->runs.count > 2 || comparison->compares_shares);
    event->decimal_places += needs_places ? 3 : 0;
    vector_push(&profile->events, profile->events.items[0]);
    vector_each(run, &comparison->runs) {
        double scale =
            scale_of(comparison, run) * (needs_places ? 1000 : 1) / (double)diff->runs[run->side];
        for (Sample *sample = profile->samples.items + run->first;
             sample < profile->samples.items + run->end; sample++) {
            sample->period = (uint64_t)fmin(round((double)sample->period * scale), 0x1.fp63);
            sample->event = run->side == BEFORE;
        }
    }
    bool hides_inlined = reading->filter.hides_inlined;
    filter_deinit(&reading->filter); /* It has done its work. */
    reading->filter = (Filter){.hides_inlined = hides_inlined};
    reading->event = nullptr;
    profile->totals.target_cpu_ns = 0; /* The weights no longer add up to it. */
    FlameOptions *view = &comparison->drawing.view;
    AUTO_FREE char *title = string_format("From %s to %s", comparison->inputs.items[0],
                                          comparison->inputs.items[comparison->before_count]);
    view->is_diff = true;
    view->diff = diff;
    view->title = view->title ? view->title : title;
    return drawing_run(&comparison->drawing, reading, false);
}

static Error *run(Comparison *comparison, int *status)
{
    Reading *reading = &comparison->reading;
    TRY(reading_open_output(reading));
    profile_init(&reading->profile);
    if (comparison->runs_commands)
        TRY(record_runs(comparison));
    for (size_t i = 0; i < comparison->inputs.count && !comparison->runs_commands; i++)
        TRY(add_run(comparison, i >= comparison->before_count, comparison->inputs.items[i],
                    comparison->inputs.items[i]));
    diff_match_builds(&reading->profile);
    names_init(&reading->names, &reading->profile);
    AUTO(diff_deinit) Diff diff = {};
    compare(comparison, &diff);
    DiffTable table = {&diff, &reading->names, reading->profile.events.items,
                       comparison->least_percent};
    const char *output = reading->output ? reading->output : "";
    bool draws = string_ends_with(output, ".svg") || drawing_is_page(output);
    if (draws)
        survive_closed_pipes();
    (comparison->prints_json ? diff_table_print_json
                             : diff_table_print)(draws ? stdout : reading->file.stream, &table);
    Error *unprinted = draws ? output_file_flush_standard() : reading_finish(reading);
    *status = say_printing_error(unprinted, EXIT_FAILURE);
    const DiffRow *increase = diff_find_increase(&diff, comparison->fail_above);
    if (increase) {
        *status = EXIT_GATE;
        say("%s grew by %.2f%% of the total before, which is over %g%%",
            diff_table_name(&table, increase), diff_table_change(&table, increase),
            comparison->fail_above);
    }
    return draws ? draw(comparison, &diff) : nullptr;
}

int verb_diff(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {.argp = &reading_argp}, {.argp = &drawing_argp}, {}};
    static const struct argp argp = {
        options, parse_option,
        "BEFORE AFTER\nBEFORE... --vs AFTER...\n--run 'OLD COMMAND' 'NEW COMMAND'",
        "Say which functions really changed, and which differ only by noise.\vWith -o NAME.svg or "
        "NAME.html it also draws a differential flame graph.",
        .children = children};
    Comparison comparison = {
        .drawing.view = FLAME_DEFAULTS, .repeats = 5, .fail_above = INFINITY, .least_percent = 0.5};
    arguments_parse(&argp, argc, argv, &comparison);
    size_t count = comparison.inputs.count;
    if (!comparison.before_count && count == 2)
        comparison.before_count = 1;
    if (!comparison.before_count || comparison.before_count == count ||
        (comparison.runs_commands && count != 2))
        arguments_check(
            error_new("give two profiles or commands, or several profiles on each side of --vs"));
    if (comparison.drawing.opens && !comparison.reading.output)
        comparison.reading.output = "diff.html";
    int status = 0;
    Error *error = run(&comparison, &status);
    vector_free(&comparison.inputs);
    vector_free(&comparison.runs);
    reading_deinit(&comparison.reading);
    return error ? say_error(error, EXIT_FAILURE) : status;
}
