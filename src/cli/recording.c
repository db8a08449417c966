#include "cli/recording.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "cli/target_options.h"
#include "kernel/child.h"
#include "view/trust_text.h"

#include <sys/resource.h>

enum { TICK_MS = 100, PROGRESS_MS = 500, GRACE_MS = 1000 };

typedef struct Session {
    RecordOptions *options;
    OutputFile file;
    Child child;
    Recorder recorder;
    Progress progress;
    sigset_t awaited;
    uint64_t started_ns;
} Session;

/* Signals are blocked in every thread, and only ever awaited here. */
static void block_signals(Session *session, sigset_t *original)
{
    static const int awaited[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCHLD};
    sigemptyset(&session->awaited);
    array_each(number, awaited) {
        struct sigaction inherited;
        sigaction(*number, NULL, &inherited);
        if (*number != SIGHUP || inherited.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&session->awaited, *number);
    }
    sigset_t blocked = session->awaited;
    sigaddset(&blocked, SIGPIPE); /* These two then come back as failed writes. */
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, original);
}

/* Gives a signal that asks sear to stop, or 0. `most_ms` is under a second. */
static int await_interrupt(Session *session, siginfo_t *origin, uint64_t most_ms)
{
    int number = sigtimedwait(&session->awaited, origin,
                              &(struct timespec){.tv_nsec = (long)(most_ms * NS_PER_MS)});
    if (number == SIGTSTP) {
        progress_hide(&session->progress);
        raise(SIGSTOP);
    }
    return number < 0 || number == SIGCHLD || number == SIGTSTP ? 0 : number;
}

static bool is_over(Session *session)
{
    return (session->options->command && child_has_ended(&session->child)) ||
           !target_is_running(&session->options->recorder.capture.target);
}

static void show_progress(Session *session, const PipelineStatus *status)
{
    uint64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - session->started_ns;
    if (session->options->is_quiet || elapsed_ns < PROGRESS_MS * NS_PER_MS)
        return;
    AUTO_FREE char *summary = trust_summary(&status->trust, &status->totals);
    progress_show(&session->progress, "sear: %.1f s, %s; Ctrl-C stops", (double)elapsed_ns / 1e9,
                  summary);
}

/* True if the command ended in time. A second interrupt ends the wait. */
static bool await_command(Session *session, uint64_t most_ms)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + most_ms * NS_PER_MS;
    while (!child_has_ended(&session->child))
        if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns || await_interrupt(session, NULL, TICK_MS))
            return false;
    return true;
}

/* The command's own way out is recorded too, if it is quick. */
static void pass_on_interrupt(Session *session, const siginfo_t *origin)
{
    /* A terminal signals the command as well, and so may whoever signalled sear. */
    if (origin->si_code != SI_KERNEL && !await_command(session, TICK_MS))
        kill(session->child.pid, origin->si_signo);
    await_command(session, GRACE_MS);
}

/* True if sear was interrupted. */
static bool watch(Session *session)
{
    while (!is_over(session)) {
        PipelineStatus status = pipeline_status(session->recorder.pipeline);
        if (status.has_failed)
            break;
        show_progress(session, &status);
        siginfo_t origin;
        if (await_interrupt(session, &origin, capture_tend(session->recorder.capture))) {
            pass_on_interrupt(session, &origin);
            return true;
        }
    }
    return false;
}

/* sear never kills outright: a database that is shutting down must be left to finish. */
static void end_command(Session *session, bool should_terminate)
{
    Child *child = &session->child;
    if (child_has_ended(child))
        return;
    if (should_terminate)
        kill(child->pid, SIGTERM);
    if (await_command(session, GRACE_MS))
        return;
    say("recording has stopped; waiting for %s (pid %d) to end, or for Ctrl-C", child->program,
        child->pid);
    if (!await_command(session, UINT32_MAX))
        child->exit_status = 128 + SIGINT;
}

static char *describe_target(const RecordOptions *options)
{
    if (record_options_have_target(options))
        return target_options_describe(&options->recorder.capture.target);
    Buffer text = {0};
    for (char **word = options->command; word && *word; word++) {
        AUTO_FREE char *quoted = shell_quoted(*word);
        buffer_format(&text, "%s%s", text.count ? " " : "", quoted);
        if (options->omits_command_line)
            break;
    }
    return buffer_string(&text);
}

static Error *start(Session *session, const sigset_t *original_mask)
{
    RecordOptions *options = session->options;
    TRY(output_file_open(&session->file, options->output, 0600));
    if (session->file.is_standard_output && isatty(STDOUT_FILENO))
        return error_new("a recording is binary, and standard output is a terminal");
    if (options->command)
        TRY(child_prepare(&session->child, options->command, original_mask,
                          options->keeps_stdout_clean || session->file.is_standard_output));
    if (!record_options_have_target(options))
        options->recorder.capture.target.child = (uint32_t)session->child.pid;
    AUTO_FREE char *subject = describe_target(options);
    AUTO(string_list_deinit) StringList notices = {0};
    TRY(recorder_init(&session->recorder, &options->recorder, subject, &session->file, &notices));
    TRY(recorder_start(&session->recorder));
    if (!options->is_quiet)
        say_all("", &notices);
    session->started_ns = clock_ns(CLOCK_MONOTONIC);
    return options->command ? child_release(&session->child) : NULL;
}

static void summarise(const Session *session, bool is_followed)
{
    PipelineStatus status = pipeline_status(session->recorder.pipeline);
    AUTO_FREE char *summary = trust_summary(&status.trust, &status.totals);
    StringList warnings = {0};
    if (!is_followed) {
        say("%s", summary);
        trust_warnings(pipeline_profile(session->recorder.pipeline), &status.trust, &status.trust,
                       &warnings);
    }
    say_all("warning: ", &warnings);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    say("wrote %s (%s) in %s; sear's own cost was %s of CPU and %s of memory",
        session->options->output, figure_size(status.file_size).text,
        figure_duration(status.totals.duration_ns).text,
        figure_duration(status.totals.recorder_cpu_ns).text,
        figure_size((uint64_t)usage.ru_maxrss * 1024).text);
    if (is_followed || session->file.is_standard_output)
        return;
    AUTO_FREE char *quoted = shell_quoted(session->options->output);
    AUTO_FREE char *input = string_equals(quoted, DEFAULT_RECORDING)
                                ? string_copy("")
                                : string_format(" -i %s", quoted);
    say("next:  sear flame%s -o flame.svg   or   sear report%s", input, input);
}

static RecordingResult finish(Session *session, bool is_followed)
{
    const RecordOptions *options = session->options;
    Error *error = output_file_publish(&session->file, true);
    bool was_interrupted = !error && watch(session);
    progress_hide(&session->progress);
    StringList notices = {0};
    if (!error)
        error = error_advise(recorder_stop(&session->recorder, &notices),
                             "What was written before that can still be read.");
    say_all("", &notices);
    bool is_written = say_error(error, 1) == 0;
    /* Beside another target, the command is only a timer, which sear may end without blame. */
    bool is_timer = record_options_have_target(options);
    bool is_cut_short = is_timer && (was_interrupted || !child_has_ended(&session->child));
    end_command(session, was_interrupted || is_timer);
    if (!is_written)
        return (RecordingResult){options->command ? EXIT_OWN_FAILURE : EXIT_FAILURE, false};
    if (!options->is_quiet && session->child.signal && !was_interrupted && !is_cut_short)
        say("%s was killed by SIG%s (%s)", session->child.program,
            sigabbrev_np(session->child.signal), strsignal(session->child.signal));
    if (!options->is_quiet)
        summarise(session, is_followed);
    return (RecordingResult){is_cut_short ? 0 : session->child.exit_status, true};
}

RecordingResult recording_run(RecordOptions *options, bool is_followed)
{
    Session session = {.options = options};
    sigset_t original_mask;
    block_signals(&session, &original_mask);
    Error *error = start(&session, &original_mask);
    int failure = session.child.exit_status ? session.child.exit_status
                  : options->command        ? EXIT_OWN_FAILURE
                                            : EXIT_FAILURE;
    RecordingResult result =
        error ? (RecordingResult){say_error(error, failure), false} : finish(&session, is_followed);
    recorder_deinit(&session.recorder);
    child_cancel(&session.child);
    output_file_close(&session.file);
    return result;
}
