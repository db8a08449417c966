#include "cli/sampling.h"

#include "base/clock.h"
#include "cli/messages.h"

Error *sampling_prepare(Sampling *sampling, OutputFile *file, ChildStreams streams)
{
    RecordOptions *options = sampling->options;
    supervisor_init(&sampling->supervisor);
    TRY(supervisor_prepare(&sampling->supervisor, options->command, streams));
    if (!record_options_have_target(options))
        options->recorder.capture.target.child = (uint32_t)sampling->supervisor.child.pid;
    AUTO_FREE char *subject = record_options_describe(options);
    return recorder_init(&sampling->recorder, &options->recorder, subject, file,
                         &sampling->notices);
}

Error *sampling_start(Sampling *sampling)
{
    const RecordOptions *options = sampling->options;
    TRY(recorder_start(&sampling->recorder));
    if ((!options->is_quiet || !options->output) && !options->hides_notices)
        say_all("", &sampling->notices);
    if (options->on_start)
        options->on_start(options->context, &options->recorder.capture.target);
    sampling->started_ns = clock_ns(CLOCK_MONOTONIC);
    return options->command ? child_release(&sampling->supervisor.child) : nullptr;
}

uint64_t sampling_elapsed_ns(const Sampling *sampling)
{
    return clock_ns(CLOCK_MONOTONIC) - sampling->started_ns;
}

static uint64_t time_left_ns(const Sampling *sampling)
{
    uint64_t most_ns = sampling->options->duration_ns, passed_ns = sampling_elapsed_ns(sampling);
    return most_ns ? most_ns - MIN(passed_ns, most_ns) : UINT64_MAX;
}

bool sampling_is_over(Sampling *sampling)
{
    if (supervisor_is_over(&sampling->supervisor, &sampling->options->recorder.capture.target))
        return true;
    sampling->is_cut_short = !time_left_ns(sampling);
    return sampling->is_cut_short;
}

bool sampling_await(Sampling *sampling, uint64_t most_ns)
{
    uint64_t tend_ns = capture_tend(sampling->recorder.capture) * NS_PER_MS;
    uint64_t left_ns = time_left_ns(sampling);
    return supervisor_await(&sampling->supervisor, MIN(most_ns, MIN(tend_ns, left_ns)));
}

int sampling_finish(Sampling *sampling, bool is_quiet)
{
    return supervisor_finish(
        &sampling->supervisor,
        sampling->is_cut_short || record_options_have_target(sampling->options), is_quiet);
}

int sampling_start_failure_status(const Sampling *sampling)
{
    return supervisor_failure_status(&sampling->supervisor, sampling->options->command != nullptr);
}

void sampling_deinit(Sampling *sampling)
{
    recorder_deinit(&sampling->recorder);
    child_cancel(&sampling->supervisor.child);
    string_list_deinit(&sampling->notices);
}
