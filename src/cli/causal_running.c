#include "cli/causal_running.h"

#include "base/clock.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/thread.h"
#include "causal/diagnosis.h"
#include "causal/launch.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/search_options.h"
#include "cli/supervisor.h"
#include "view/causal_report.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { DIAGNOSIS_SECONDS = 2, PROGRESS_MS = 500, USUAL_MOST_RUNS = 200 };

typedef struct Causal {
    RunOptions options;
    char **command;
    const char *output, *begin, *end;
    uint64_t most_runs, most_ns;
    bool starts_afresh, stops_when_settled, is_quiet;

    Supervisor supervisor;
    OutputFile file;
    Results results;
    Run run;
    size_t earlier_experiments;
    uint64_t progress_due_ns;
    bool has_diagnosed, has_said_enough, was_cut_short;
} Causal;

enum {
    OPTION_BEGIN = 0x300,
    OPTION_END,
    OPTION_POINT,
    OPTION_LINES,
    OPTION_FIXED_LINE,
    OPTION_FIXED_FUNCTION,
    OPTION_FIXED_SPEEDUP,
    OPTION_END_TO_END,
    OPTION_DURATION,
    OPTION_UNTIL_SURE,
    OPTION_FRESH,
    OPTION_SYMBOLS
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0,
     "The file that experiments are added to (" DEFAULT_EXPERIMENTS "); Coz's viewer reads it too",
     0},
    {"fresh", OPTION_FRESH, nullptr, 0, "Start it afresh, as for another workload", 0},
    {"progress", 'p', "WHERE", 0,
     "Count progress at a FUNCTION or a FILE:LINE, with no change to the program", 0},
    {"begin", OPTION_BEGIN, "WHERE", 0, "Measure the latency from here", 0},
    {"end", OPTION_END, "WHERE", 0, "To here", 0},
    {"point", OPTION_POINT, "NAME", 0,
     "Of several points, settle the ranking for this one (the busiest)", 0},
    {"end-to-end", OPTION_END_TO_END, nullptr, 0,
     "Time whole runs, and repeat the command until the ranking is settled", 0},
    {"repeat", 'r', "N", 0, "With that, at most N times (200)", 0},
    {"lines", OPTION_LINES, nullptr, 0, "Sites are lines, and not functions", 0},
    {"source-scope", 's', "PATTERN", 0, "Only sites in these files; % stands for anything", 0},
    {"binary-scope", 'b', "PATTERN", 0,
     "Only sites in these programs and libraries; MAIN is a process's own", 0},
    {"fixed-function", OPTION_FIXED_FUNCTION, "NAME", 0, "Try only this function", 0},
    {"fixed-line", OPTION_FIXED_LINE, "FILE:LINE", 0, "Try only this line", 0},
    {"fixed-speedup", OPTION_FIXED_SPEEDUP, "PERCENT", 0, "Try only this speed-up", 0},
    {"duration", OPTION_DURATION, "TIME", 0, "End the command after so long, as in 30s", 0},
    {"until-sure", OPTION_UNTIL_SURE, nullptr, 0, "End it once the ranking is settled", 0},
    {"symbols", OPTION_SYMBOLS, "DIR", 0, "Look for debug files here too", 0},
    {"quiet", 'q', nullptr, 0, "Print nothing but errors", 0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Causal *causal = state->input;
    RunOptions *run = &causal->options;
    switch (key) {
    case ARGP_KEY_ARG:
        causal->command = arguments_take_command(state);
        return 0;
    case 'o':
        causal->output = text;
        return 0;
    case 'p':
        vector_push(&run->breakpoints, (Breakpoint){text, text, .kind = COUNTER_PROGRESS});
        return 0;
    case OPTION_BEGIN:
        causal->begin = text;
        return 0;
    case OPTION_END:
        causal->end = text;
        return 0;
    case OPTION_POINT:
        run->point = text;
        return 0;
    case OPTION_END_TO_END:
        run->is_end_to_end = true;
        return 0;
    case 'r':
        causal->most_runs = arguments_number("-r", text, 3, INT32_MAX);
        return 0;
    case OPTION_FIXED_LINE:
        run->fixed_line = text; /* fall through */
    case OPTION_LINES:
        run->are_lines = true;
        return 0;
    case 's':
        vector_push(&run->scope.sources, string_copy(text));
        return 0;
    case 'b':
        vector_push(&run->scope.binaries, string_copy(text));
        return 0;
    case OPTION_FIXED_FUNCTION:
        run->fixed_function = text;
        return 0;
    case OPTION_FIXED_SPEEDUP:
        run->fixed_percent = (int)arguments_number("--fixed-speedup", text, 0, 100);
        return 0;
    case OPTION_DURATION:
        causal->most_ns = arguments_duration("--duration", text);
        return 0;
    case OPTION_SYMBOLS:
        search_options_add_directory(&run->search, text);
        return 0;
    case OPTION_UNTIL_SURE:
    case OPTION_FRESH:
    case 'q':
        *(key == 'q'            ? &causal->is_quiet
          : key == OPTION_FRESH ? &causal->starts_afresh
                                : &causal->stops_when_settled) = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

Error *causal_load(const char *path, const char *output, Results *results, Buffer *copy)
{
    AUTO_CLOSE int descriptor =
        string_equals(path, "-")
            ? dup(STDIN_FILENO)
            : open(path, O_RDONLY | O_CLOEXEC | (copy ? O_NOFOLLOW | O_NONBLOCK : 0));
    struct stat status;
    if (copy && (descriptor < 0 ? errno == ENOENT || errno == ELOOP
                                : fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)))
        return nullptr;
    if (descriptor < 0)
        return error_advise(error_system(errno, "cannot read %s", path),
                            "sear causal run --- COMMAND  makes it.");
    if (!copy && output_file_would_replace(output, descriptor))
        return error_new("%s is also the output, which would replace it", path);
    AUTO(input_deinit) Input input = {.descriptor = descriptor};
    return error_prefix(results_read(results, &input, copy), "cannot read %s", path);
}

static Error *start(Causal *causal)
{
    AUTO_VECTOR Buffer earlier = {};
    if (!causal->starts_afresh && !string_equals(causal->output, "-"))
        TRY(error_advise(causal_load(causal->output, causal->output, &causal->results, &earlier),
                         "Name another file with -o, or replace it with --fresh."));
    Results *results = &causal->results;
    if (results->binaries && programs_have_changed(results->binaries, results->builds)) {
        if (!causal->is_quiet)
            say("the program has changed, so %s starts afresh and the earlier one becomes %s.old",
                causal->output, causal->output);
        results_deinit(results);
        *results = (Results){};
        earlier.count = 0;
    }
    causal->earlier_experiments = causal->results.experiments.count;
    if (causal->earlier_experiments && !causal->is_quiet)
        say("adding to the %s experiments in %s; for another workload, give --fresh",
            figure_count(causal->earlier_experiments).text, causal->output);
    TRY(output_file_open(&causal->file, causal->output, 0600));
    fputs(buffer_string(&earlier), causal->file.stream);
    Board *board;
    TRY(launch_prepare(&board));
    run_init(&causal->run, &causal->options, board, &causal->results, causal->file.stream);
    return nullptr;
}

static size_t own_experiments(const Causal *causal)
{
    return causal->results.experiments.count - causal->earlier_experiments;
}

static Error *tell(Causal *causal)
{
    Run *run = &causal->run;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), passed_ns = now_ns - run->started_ns;
    /* Until it has something to add, the file that was there stays. */
    if (causal->file.temporary && own_experiments(causal) >= 2)
        TRY(output_file_publish(&causal->file, true));
    if (now_ns < causal->progress_due_ns || causal->is_quiet)
        return nullptr;
    causal->progress_due_ns = now_ns + PROGRESS_MS * NS_PER_MS;
    if (!causal->has_diagnosed && passed_ns >= DIAGNOSIS_SECONDS * NS_PER_SECOND) {
        causal->has_diagnosed = true;
        say_error(error_prefix(diagnose_obstacle(run), "no experiment so far"), 0);
    }
    if (run->is_settled && !causal->has_said_enough)
        say("the ranking is settled; more time only fills in the curves");
    causal->has_said_enough = run->is_settled;
    progress_show(&causal->supervisor.progress, "sear: %.0f s, %zu experiments%s%s%s; Ctrl-C stops",
                  (double)passed_ns / 1e9, own_experiments(causal), run->leader ? "; best is " : "",
                  run->leader ? run->leader : "", run->is_settled ? "; settled" : "");
    return nullptr;
}

static bool has_enough(const Causal *causal)
{
    return (causal->most_ns &&
            clock_ns(CLOCK_MONOTONIC) - causal->run.started_ns >= causal->most_ns) ||
           (causal->run.is_settled &&
            (causal->stops_when_settled || (causal->options.is_end_to_end && !causal->most_runs)));
}

/* Orphans come to sear, which reaps them. */
static bool is_anything_left(Child *command)
{
    for (siginfo_t ended = {}; waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0;
         ended.si_pid = 0) {
        if (!ended.si_pid)
            return true;
        if (ended.si_pid != command->pid || !child_has_ended(command))
            waitpid(ended.si_pid, nullptr, 0);
    }
    return false;
}

static Error *run_command(Causal *causal)
{
    Supervisor *supervisor = &causal->supervisor;
    bool is_end_to_end = causal->options.is_end_to_end;
    TRY(supervisor_prepare(supervisor, causal->command,
                           causal->file.is_standard_output ? STREAMS_OUTPUT_TO_STDERR
                                                           : STREAMS_AS_THEY_ARE));
    if (is_end_to_end)
        run_begin_command(&causal->run);
    else /* Only now, or the command would inherit it. */
        thread_ask_for_prompt_wakeups();
    TRY(child_release(&supervisor->child));
    while (is_anything_left(&supervisor->child) && !(is_end_to_end && !supervisor->child.pid)) {
        TRY(tell(causal));
        causal->was_cut_short = !is_end_to_end && has_enough(causal);
        if (causal->was_cut_short || supervisor_await(supervisor, run_tend(&causal->run)))
            return nullptr;
    }
    if (is_end_to_end && !supervisor->child.exit_status)
        run_end_command(&causal->run);
    return nullptr;
}

static Error *run_all(Causal *causal)
{
    for (uint64_t count = 1;; count++) {
        TRY(run_command(causal));
        if (!causal->options.is_end_to_end || causal->supervisor.was_interrupted ||
            causal->supervisor.child.exit_status || has_enough(causal) ||
            count >= (causal->most_runs ? causal->most_runs : USUAL_MOST_RUNS))
            return nullptr;
        if (causal->has_diagnosed || !causal->run.board->process_count)
            TRY(diagnose_obstacle(&causal->run));
    }
}

static Error *conclude(Causal *causal)
{
    if (own_experiments(causal) < 2)
        return diagnose_failure(&causal->run);
    TRY(output_file_flush(&causal->file));
    if (causal->file.temporary)
        TRY(output_file_publish(&causal->file, true));
    if (causal->is_quiet)
        return nullptr;
    AUTO(causal_report_deinit) CausalReport report;
    causal_report_init(
        &report, &causal->results,
        MIN(estimates_point_named(&causal->results, run_pacing_point(&causal->run)->name),
            (uint32_t)causal->results.points.count - 1));
    if (report.estimates.count)
        causal_report_print(stderr, &report, false);
    StringList warnings = {};
    diagnose_distortions(&causal->run, &warnings);
    say_all("warning: ", &warnings);
    AUTO_FREE char *quoted = shell_quoted(causal->output);
    say("added %zu experiments to %s; %s", own_experiments(causal), causal->output,
        causal->run.is_settled ? "the ranking is settled" : "run it again to narrow the intervals");
    say("next:  sear causal report -i %s -o causal.html", quoted);
    return nullptr;
}

static int conduct(Causal *causal)
{
    Supervisor *supervisor = &causal->supervisor;
    supervisor_init(supervisor);
    Error *error = start(causal);
    if (error)
        return say_error(error, EXIT_OWN_FAILURE);
    error = run_all(causal);
    run_finish(&causal->run);
    progress_hide(&supervisor->progress);
    int status = supervisor_finish(supervisor, causal->was_cut_short, causal->is_quiet);
    error = error ? error : conclude(causal);
    run_deinit(&causal->run);
    return error ? say_error(error, status ? status : EXIT_OWN_FAILURE) : status;
}

int causal_run(int argc, char **argv)
{
    static const struct argp argp = {options, parse_option, "--- COMMAND [ARGUMENT...]",
                                     "Find which code is worth speeding up, by slowing the rest "
                                     "down and watching the program's progress.",
                                     .children = nullptr};
    for (int i = 1; i < argc && !string_equals(argv[i - 1], "--"); i++)
        argv[i] = string_equals(argv[i], "---") ? "--" : argv[i];
    AUTO_FREE Causal *causal = NEW(Causal);
    causal->output = DEFAULT_EXPERIMENTS;
    causal->options.fixed_percent = -1;
    arguments_parse(&argp, argc, argv, causal);
    if (!causal->command)
        arguments_check(
            error_advise(error_new("nothing to run"),
                         "Give a command, as in  sear causal run --progress handle --- ./server."));
    if (!causal->begin != !causal->end)
        arguments_check(error_new("--begin and --end go together"));
    AUTO_FREE char *span =
        causal->begin ? string_format("%s to %s", causal->begin, causal->end) : nullptr;
    if (span) {
        vector_push(&causal->options.breakpoints,
                    (Breakpoint){causal->begin, span, .kind = COUNTER_BEGIN});
        vector_push(&causal->options.breakpoints,
                    (Breakpoint){causal->end, span, .kind = COUNTER_END});
    }
    int status = conduct(causal);
    output_file_close(&causal->file);
    results_deinit(&causal->results);
    breakpoints_deinit(&causal->options.breakpoints);
    string_list_deinit(&causal->options.scope.sources);
    string_list_deinit(&causal->options.scope.binaries);
    string_list_deinit(&causal->options.search.directories);
    return status;
}
