#include "cli/counting.h"

#include "base/clock.h"
#include "cli/messages.h"
#include "cli/target_options.h"

enum { TARGET_CHECK_MS = 100 };

typedef struct Run {
    Counting *counting;
    Counters *counters;
    Tally *tally;
    uint64_t started_ns, last_read_ns, intervals;
} Run;

static Error *run_hook(Counting *counting, const char *option, char *text)
{
    Supervisor *supervisor = &counting->supervisor;
    if (!text || supervisor->was_interrupted)
        return nullptr;
    TRY(supervisor_prepare(supervisor, (char *[]){"sh", "-c", text, nullptr}, counting->streams));
    TRY(child_release(&supervisor->child));
    while (!child_has_ended(&supervisor->child) && !supervisor_await(supervisor, NS_PER_SECOND)) {
    }
    int status = supervisor_finish(supervisor, false, true);
    return status ? error_new("the %s command ended with status %d", option, status) : nullptr;
}

static void read_counts(Run *run, uint64_t now_ns, const struct rusage *usage)
{
    const CountsView *view = &run->counting->view;
    counters_read(run->counters, now_ns - run->last_read_ns, usage, run->tally);
    run->last_read_ns = now_ns;
    if (!view->has_intervals)
        return;
    counts_print_interval(view, run->tally, now_ns - run->started_ns, !run->intervals++);
    fflush(view->out);
    tally_deinit(run->tally);
}

/* False if it is the command or the target that has ended, or a person interrupts. */
static bool await_time(Counting *counting, uint64_t due_ns)
{
    for (uint64_t now_ns; !supervisor_is_over(&counting->supervisor, &counting->options.target);) {
        if ((now_ns = clock_ns(CLOCK_MONOTONIC)) >= due_ns)
            return true;
        if (supervisor_await(&counting->supervisor,
                             MIN(due_ns - now_ns, TARGET_CHECK_MS * NS_PER_MS)))
            break;
    }
    return false;
}

/* True if a limit ended it. */
static bool count_until_the_end(Run *run)
{
    Counting *counting = run->counting;
    uint64_t interval_ns = counting->interval_ms * NS_PER_MS;
    uint64_t end_ns =
        counting->timeout_ms ? run->started_ns + counting->timeout_ms * NS_PER_MS : UINT64_MAX;
    for (;;) {
        uint64_t passed_ns = run->last_read_ns - run->started_ns;
        uint64_t due_ns =
            interval_ns ? run->last_read_ns + interval_ns - passed_ns % interval_ns : end_ns;
        if (!await_time(counting, MIN(due_ns, end_ns)))
            return false;
        if (due_ns >= end_ns || run->intervals + 1 == counting->interval_count ||
            ferror(counting->view.out))
            return true;
        read_counts(run, clock_ns(CLOCK_MONOTONIC), nullptr);
    }
}

static Error *count(Run *run, char *const *command)
{
    Counting *counting = run->counting;
    CountingOptions *options = &counting->options;
    Child *child = &counting->supervisor.child;
    bool is_timer = target_options_given(&options->target);
    options->target.child = is_timer ? 0 : (uint32_t)child->pid;
    options->starts_at_exec = !is_timer && !counting->delay_ms;
    options->knows_usage = options->starts_at_exec && !counting->interval_ms;
    AUTO(string_list_deinit) StringList notices = {};
    TRY(counters_open(options, &notices, &run->counters));
    /* Scripts read these formats from standard error, and expect nothing else there. */
    if (!counting->has_run && (counts_are_text(&counting->view) || counting->view.out != stderr))
        say_all("", &notices);
    counting->has_run = true;

    if (!counting->delay_ms)
        counters_start(run->counters);
    run->started_ns = clock_ns(CLOCK_MONOTONIC);
    if (command)
        TRY(child_release(child));
    if (counting->delay_ms) {
        await_time(counting, run->started_ns + counting->delay_ms * NS_PER_MS);
        counters_start(run->counters);
        run->started_ns = clock_ns(CLOCK_MONOTONIC);
    }
    run->last_read_ns = run->started_ns;
    bool is_limited = !counting->supervisor.was_interrupted && count_until_the_end(run);
    uint64_t ended_ns = clock_ns(CLOCK_MONOTONIC);
    counters_stop(run->counters);
    counting->exit_status = supervisor_finish(&counting->supervisor, is_timer || is_limited, false);
    read_counts(run, ended_ns, options->knows_usage && !child->pid ? &child->usage : nullptr);
    return nullptr;
}

Error *counting_run(Counting *counting, char *const *command, Tally *tally)
{
    counting->exit_status = EXIT_OWN_FAILURE;
    TRY(run_hook(counting, "--pre", counting->before));
    TRY(supervisor_prepare(&counting->supervisor, command, counting->streams));
    Run run = {counting, .tally = tally};
    Error *error = count(&run, command);
    counters_destroy(run.counters);
    if (error) {
        counting->exit_status =
            supervisor_failure_status(&counting->supervisor, command != nullptr);
        child_cancel(&counting->supervisor.child);
        return error;
    }
    if ((error = run_hook(counting, "--post", counting->after)))
        counting->exit_status = EXIT_OWN_FAILURE;
    return error;
}
