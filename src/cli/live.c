#include "cli/live.h"

#include "format/sear_writer.h"
#include "kernel/perf_event.h"
#include "kernel/procfs.h"
#include "profile/importer.h"
#include "profile/waits.h"
#include "recorder/window.h"

#include <sched.h>

constexpr double KEPT_SHARE = 0.8;

/* A table of shares needs fewer samples than a recording, and clearing the rings is a third of
 * what starting costs. */
enum { FREQUENCY_HZ = 499, STACK_RING_SIZE = 2 << 20, TARGET_CHECK_MS = 250 };

static bool may_watch(int tid, int cpu)
{
    struct perf_event_attr idle = perf_event_idle();
    AUTO_CLOSE int descriptor = perf_event_open(&idle, tid, cpu, -1, 0);
    return descriptor >= 0;
}

static void choose_target(Live *live)
{
    Target *target = &live->record.recorder.capture.target;
    if (may_watch(-1, sched_getcpu()) || !may_watch(0, -1)) {
        target->is_everything = true;
        return;
    }
    AUTO_VECTOR IdList pids = {};
    procfs_processes(&pids);
    vector_each(pid, &pids)
        if (may_watch((int)*pid, -1))
            vector_push(&target->pids, *pid);
    target->may_have_ended = true;
    vector_push(&live->sampling.notices,
                string_copy("showing only your own processes; the whole machine "
                            "needs root, or kernel.perf_event_paranoid=0"));
}

Error *live_start(Live *live, ChildStreams streams)
{
    RecordOptions *record = &live->record;
    CaptureOptions *capture = &record->recorder.capture;
    if (!capture->frequency_hz && !capture->period)
        capture->frequency_hz = FREQUENCY_HZ;
    capture->usual_stack_ring_size =
        capture->frequency_hz && capture->frequency_hz < 1000 ? STACK_RING_SIZE : 0;
    profile_init(&live->window);
    if (!record->command && !record_options_have_target(record))
        choose_target(live);
    record->hides_notices = true;
    live->sampling.options = record;
    TRY(sampling_prepare(&live->sampling, nullptr, streams));
    /* It needs the events, and from now on the recorder may be too busy to lend them. */
    window_advance(&live->window, live->sampling.recorder.pipeline, 0);
    return sampling_start(&live->sampling);
}

static void copy_window(const Live *live, Profile *copy)
{
    profile_init(copy);
    importer_copy_share(copy, &live->window, 1);
    copy->totals = live->window.totals;
    profile_sort_samples(copy);
}

Error *live_refresh(Live *live)
{
    window_advance(&live->window, live->sampling.recorder.pipeline, live->forgets ? 0 : KEPT_SHARE);
    names_deinit(&live->names);
    profile_deinit(&live->viewed);
    live->names = (Names){};
    live->viewed = (Profile){};
    live->event = nullptr;
    Profile *shown = &live->window;
    if (profile_wait_event(shown) >= 0)
        copy_window(live, shown = &live->viewed);
    Error *error = view_options_apply(&live->views, shown, &live->filter, &live->event);
    names_init(&live->names, shown);
    return error;
}

void live_skip(Live *live)
{
    if (pipeline_borrow(live->sampling.recorder.pipeline))
        pipeline_give_back(live->sampling.recorder.pipeline);
}

uint64_t live_tend(Live *live)
{
    if (!live->has_ended && sampling_is_over(&live->sampling)) {
        live->has_ended = true;
        recorder_halt(&live->sampling.recorder);
    }
    return live->has_ended ? UINT32_MAX
                           : MIN(capture_tend(live->sampling.recorder.capture), TARGET_CHECK_MS);
}

Error *live_save(Live *live, char **path)
{
    *path = nullptr;
    for (unsigned number = 1; !*path || access(*path, F_OK) == 0; number++) {
        free(*path);
        *path = string_format("top-%u.sear", number);
    }
    AUTO(profile_deinit) Profile saved;
    copy_window(live, &saved);
    profile_add_note(
        &saved, 0, NOTE_WARNING,
        "sear top saved this: older samples are thinned, so read shares and not totals");
    return sear_write_file(*path, &saved);
}

int live_finish(Live *live)
{
    recorder_halt(&live->sampling.recorder);
    live->sampling.is_cut_short = !live->has_ended;
    return sampling_finish(&live->sampling, false);
}

void live_deinit(Live *live)
{
    sampling_deinit(&live->sampling);
    names_deinit(&live->names);
    profile_deinit(&live->viewed);
    profile_deinit(&live->window);
    record_options_deinit(&live->record);
}
