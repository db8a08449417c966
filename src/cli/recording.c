#include "cli/recording.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/supervisor.h"
#include "kernel/procfs.h"
#include "view/trust_text.h"

enum { PROGRESS_MS = 500 };

typedef struct Session {
    RecordOptions *options;
    OutputFile file;
    Supervisor supervisor;
    Recorder recorder;
    uint64_t started_ns;
    bool has_timed_out;
} Session;

static void show_progress(Session *session, const PipelineStatus *status)
{
    uint64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - session->started_ns;
    if (session->options->is_quiet || elapsed_ns < PROGRESS_MS * NS_PER_MS)
        return;
    AUTO_FREE char *summary = trust_summary(&status->trust, &status->totals);
    progress_show(&session->supervisor.progress, "sear: %.1f s, %s; Ctrl-C stops",
                  (double)elapsed_ns / 1e9, summary);
}

static void watch(Session *session)
{
    while (!supervisor_is_over(&session->supervisor, &session->options->recorder.capture.target)) {
        PipelineStatus status = pipeline_status(session->recorder.pipeline);
        if (status.has_failed)
            break;
        show_progress(session, &status);
        uint64_t passed_ns = clock_ns(CLOCK_MONOTONIC) - session->started_ns;
        uint64_t most_ns =
            session->options->duration_ns ? session->options->duration_ns : UINT64_MAX;
        session->has_timed_out = passed_ns >= most_ns;
        if (session->has_timed_out ||
            supervisor_await(
                &session->supervisor,
                MIN(capture_tend(session->recorder.capture) * NS_PER_MS, most_ns - passed_ns)))
            break;
    }
}

static Error *start(Session *session)
{
    RecordOptions *options = session->options;
    OutputFile *file = options->output ? &session->file : NULL;
    if (file)
        TRY(output_file_open(file, options->output, 0600));
    if (session->file.is_standard_output && isatty(STDOUT_FILENO))
        return error_new("a recording is binary, and standard output is a terminal");
    TRY(supervisor_prepare(&session->supervisor, options->command,
                           options->keeps_stdout_clean || session->file.is_standard_output
                               ? STREAMS_OUTPUT_TO_STDERR
                               : STREAMS_AS_THEY_ARE));
    if (!record_options_have_target(options))
        options->recorder.capture.target.child = (uint32_t)session->supervisor.child.pid;
    AUTO_FREE char *subject = record_options_describe(options);
    AUTO(string_list_deinit) StringList notices = {0};
    TRY(recorder_init(&session->recorder, &options->recorder, subject, file, &notices));
    TRY(recorder_start(&session->recorder));
    if ((!options->is_quiet || !file) && !options->hides_notices)
        say_all("", &notices);
    if (options->on_start)
        options->on_start(options->context, &options->recorder.capture.target);
    session->started_ns = clock_ns(CLOCK_MONOTONIC);
    return options->command ? child_release(&session->supervisor.child) : NULL;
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
    /* getrusage would give the peak of whatever started sear, if that is higher. */
    AUTO_FREE char *own = procfs_read("/proc/self/status");
    const char *peak = own ? strstr(own, "VmHWM:") : NULL;
    say("wrote %s (%s) in %s; sear's own cost was %s of CPU and %s of memory",
        session->options->output, figure_size(status.file_size).text,
        figure_duration(status.totals.duration_ns).text,
        figure_duration(status.totals.recorder_cpu_ns).text,
        figure_size(peak ? strtoull(peak + strlen("VmHWM:"), NULL, 10) * 1024 : 0).text);
    if (is_followed || session->file.is_standard_output)
        return;
    AUTO_FREE char *quoted = shell_quoted(session->options->output);
    AUTO_FREE char *input = string_equals(quoted, DEFAULT_RECORDING)
                                ? string_copy("")
                                : string_format(" -i %s", quoted);
    if (session->options->next_verb)
        say("next:  sear %s%s", session->options->next_verb, input);
    else
        say("next:  sear flame%s -o flame.svg   or   sear report%s", input, input);
}

static RecordingResult finish(Session *session, bool is_followed)
{
    const RecordOptions *options = session->options;
    Error *error = options->output ? output_file_publish(&session->file, true) : NULL;
    if (!error)
        watch(session);
    progress_hide(&session->supervisor.progress);
    StringList notices = {0};
    if (!error)
        error = error_advise(recorder_stop(&session->recorder, &notices),
                             "What was written before that can still be read.");
    say_all("", &notices);
    bool is_written = say_error(error, 1) == 0;
    int status = supervisor_finish(&session->supervisor,
                                   record_options_have_target(options) || session->has_timed_out,
                                   options->is_quiet || !is_written);
    if (!is_written)
        return (RecordingResult){options->command ? EXIT_OWN_FAILURE : EXIT_FAILURE, false};
    if (!options->is_quiet)
        summarise(session, is_followed);
    return (RecordingResult){status, true};
}

RecordingResult recording_run(RecordOptions *options, bool is_followed)
{
    Session session = {.options = options};
    supervisor_init(&session.supervisor);
    Error *error = start(&session);
    int failure = supervisor_failure_status(&session.supervisor, options->command != NULL);
    RecordingResult result =
        error ? (RecordingResult){say_error(error, failure), false} : finish(&session, is_followed);
    recorder_deinit(&session.recorder);
    child_cancel(&session.supervisor.child);
    output_file_close(&session.file);
    return result;
}
