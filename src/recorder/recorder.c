#include "recorder/recorder.h"

#include "base/clock.h"
#include "base/thread.h"
#include "profile/waits.h"
#include "resolve/rename.h"

#include <sys/utsname.h>

static void add_timed_event(Pipeline *pipeline, const char *name, uint32_t flags)
{
    pipeline_add_event(pipeline,
                       (SampledEvent){profile_intern(pipeline_profile(pipeline), name),
                                      UNIT_NANOSECONDS, .flags = flags},
                       nullptr);
}

static void describe_events(Pipeline *pipeline, const Plan *plan)
{
    vector_each(planned, &plan->events)
        pipeline_add_event(
            pipeline,
            sampled_event_of(pipeline_profile(pipeline), planned->spec.name, &planned->spec.attr),
            planned->tracepoint);
    if (plan->wait_period_ns)
        add_timed_event(pipeline, WAITS_EVENT, EVENT_HOLDS_WAITS);
}

static void describe_origin(Profile *profile, const Plan *plan, const char *subject)
{
    struct utsname machine;
    uname(&machine);
    profile_add_note(profile, 0, "command", subject);
    profile_add_note(profile, 0, "host", machine.nodename);
    profile_add_note(profile, 0, "kernel", machine.release);
    profile_add_note(profile, 0, "machine", machine.machine);
    profile_add_note(profile, 0, "recorder",
                     plan->copier ? "sear " SEAR_RELEASE ", with BPF" : "sear " SEAR_RELEASE);
    if (plan->polls_waits)
        profile_add_note(profile, 0, NOTE_WARNING,
                         "without BPF, only preemption shows as waiting for a CPU; after a "
                         "wake-up, that wait counts as blocked");
}

static Error *keep_accesses(Recorder *recorder, StringList *notices)
{
    const CaptureOptions *options = &recorder->options->capture;
    const Plan *plan = capture_plan(recorder->capture);
    bool estimates = false;
    for (size_t i = 0; i < plan->events.count; i++) {
        if (event_is_clock(&plan->events.items[i].spec.attr)) {
            pipeline_profile(recorder->pipeline)->events.items[i].flags |= EVENT_ESTIMATES_ACCESSES;
            estimates = true;
        }
    }
    if (estimates)
        vector_push(
            notices,
            string_format("accesses are estimated from timer samples%s%s",
                          options->accesses == ACCESSES_BEST ? ", for want of PEBS or IBS" : "",
                          options->memory.least_latency ? "; so --ldlat does nothing" : ""));
    return pipeline_keep_accesses(recorder->pipeline, options->memory.skipped, estimates);
}

Error *recorder_init(Recorder *recorder, RecorderOptions *options, const char *subject,
                     OutputFile *file, StringList *notices)
{
    *recorder = (Recorder){.options = options};
    TRY(capture_create(&options->capture, notices, &recorder->capture));
    recorder->pipeline = pipeline_create(&options->search, file);
    if (options->keeps_code)
        pipeline_keep_code(recorder->pipeline);
    pipeline_show_scripts(recorder->pipeline, capture_plan(recorder->capture)->interpreters,
                          options->shows_interpreter);
    describe_events(recorder->pipeline, capture_plan(recorder->capture));
    if (options->capture.traces_calls)
        add_timed_event(recorder->pipeline, "syscalls", 0);
    pipeline_divert(recorder->pipeline, options->diversion);
    describe_origin(pipeline_profile(recorder->pipeline), capture_plan(recorder->capture), subject);
    return options->capture.accesses ? keep_accesses(recorder, notices) : nullptr;
}

static void *feed(void *context)
{
    Recorder *recorder = context;
    thread_ask_for_priority();
    while (capture_deliver(recorder->capture))
        pipeline_hand_over(recorder->pipeline);
    EventFilter *filter = recorder->options->filter;
    if (filter)
        filter->end(filter->sink.context);
    return nullptr;
}

Error *recorder_start(Recorder *recorder)
{
    TRY(pipeline_start(recorder->pipeline));
    EventFilter *filter = recorder->options->filter;
    if (filter)
        filter->next = pipeline_sink(recorder->pipeline);
    capture_start(recorder->capture, filter ? filter->sink : pipeline_sink(recorder->pipeline));
    return thread_start(&recorder->feeding_thread, "sear-unwind", feed, recorder);
}

void recorder_halt(Recorder *recorder)
{
    if (!recorder->feeding_thread)
        return;
    capture_stop(recorder->capture);
    thread_join(&recorder->feeding_thread);
    pipeline_stop(recorder->pipeline);
}

Error *recorder_stop(Recorder *recorder, StringList *notices)
{
    recorder_halt(recorder);
    Profile *profile = pipeline_profile(recorder->pipeline);
    /* Downloads wait until now, so that a slow server cannot cost a sample. */
    const DebugSearch *search = &recorder->options->search;
    Error *error = search->uses_debuginfod ? rename_modules(profile, search, notices) : nullptr;
    if (error)
        vector_push(notices, string_copy(error->message));
    error_destroy(error);
    profile->totals.target_cpu_ns = capture_cpu_time_ns(recorder->capture);
    profile->totals.recorder_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    return pipeline_finish(recorder->pipeline);
}

void recorder_deinit(Recorder *recorder)
{
    if (!recorder->capture)
        return;
    recorder_halt(recorder);
    pipeline_destroy(recorder->pipeline);
    capture_destroy(recorder->capture);
}
