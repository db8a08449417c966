#include "cli/recording.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/sampling.h"
#include "kernel/procfs.h"
#include "view/trust_text.h"

enum { PROGRESS_MS = 500 };

static void watch(Sampling *sampling)
{
    while (!sampling_is_over(sampling)) {
        PipelineStatus status = pipeline_status(sampling->recorder.pipeline);
        if (status.has_failed)
            break;
        uint64_t elapsed_ns = sampling_elapsed_ns(sampling);
        if (!sampling->options->is_quiet && elapsed_ns >= PROGRESS_MS * NS_PER_MS) {
            AUTO_FREE char *summary = trust_summary(&status.trust, &status.totals);
            progress_show(&sampling->supervisor.progress, "sear: %.1f s, %s; Ctrl-C stops",
                          (double)elapsed_ns / 1e9, summary);
        }
        if (sampling_await(sampling, UINT64_MAX))
            break;
    }
}

static Error *start(Sampling *sampling, OutputFile *file)
{
    const RecordOptions *options = sampling->options;
    if (options->output) /* A named pipe waits for its reader here, while Ctrl-C still works. */
        TRY(output_file_open(file, options->output, 0600));
    if (file->is_standard_output && isatty(STDOUT_FILENO))
        return error_new("a recording is binary, and standard output is a terminal");
    TRY(sampling_prepare(sampling, options->output ? file : nullptr,
                         options->keeps_stdout_clean || file->is_standard_output
                             ? STREAMS_OUTPUT_TO_STDERR
                             : STREAMS_AS_THEY_ARE));
    return sampling_start(sampling);
}

static void summarise(const Sampling *sampling, const OutputFile *file, bool is_followed)
{
    PipelineStatus status = pipeline_status(sampling->recorder.pipeline);
    AUTO_FREE char *summary = trust_summary(&status.trust, &status.totals);
    StringList warnings = {};
    if (!is_followed) {
        say("%s", summary);
        trust_warnings(pipeline_profile(sampling->recorder.pipeline), &status.trust, &status.trust,
                       &warnings);
    }
    say_all("warning: ", &warnings);
    /* getrusage would give the peak of whatever started sear, if that is higher. */
    AUTO_FREE char *own = procfs_read("/proc/self/status");
    const char *peak = own ? strstr(own, "VmHWM:") : nullptr;
    say("wrote %s (%s) in %s; sear's own cost was %s of CPU and %s of memory",
        sampling->options->output, figure_size(status.file_size).text,
        figure_duration(status.totals.duration_ns).text,
        figure_duration(status.totals.recorder_cpu_ns).text,
        figure_size(peak ? strtoull(peak + strlen("VmHWM:"), nullptr, 10) * 1024 : 0).text);
    if (is_followed || file->is_standard_output)
        return;
    AUTO_FREE char *quoted = shell_quoted(sampling->options->output);
    AUTO_FREE char *input = string_equals(quoted, DEFAULT_RECORDING)
                                ? string_copy("")
                                : string_format(" -i %s", quoted);
    if (sampling->options->next_verb)
        say("next:  sear %s%s", sampling->options->next_verb, input);
    else
        say("next:  sear flame%s -o flame.svg   or   sear report%s", input, input);
}

static RecordingResult finish(Sampling *sampling, OutputFile *file, bool is_followed)
{
    const RecordOptions *options = sampling->options;
    Error *error = output_file_publish(file, true);
    if (!error)
        watch(sampling);
    progress_hide(&sampling->supervisor.progress);
    StringList notices = {};
    if (!error)
        error = error_advise(recorder_stop(&sampling->recorder, &notices),
                             "What was written before that can still be read.");
    say_all("", &notices);
    bool is_written = say_error(error, 1) == 0;
    int status = sampling_finish(sampling, options->is_quiet || !is_written);
    if (!is_written)
        return (RecordingResult){record_options_failure_status(options), false};
    if (!options->is_quiet)
        summarise(sampling, file, is_followed);
    return (RecordingResult){status, true};
}

RecordingResult recording_run(RecordOptions *options, bool is_followed)
{
    AUTO(output_file_close) OutputFile file = {};
    AUTO(sampling_deinit) Sampling sampling = {.options = options};
    Error *error = start(&sampling, &file);
    if (error)
        return (RecordingResult){say_error(error, sampling_start_failure_status(&sampling)), false};
    return finish(&sampling, &file, is_followed);
}
