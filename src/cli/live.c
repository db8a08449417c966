#include "cli/live.h"

#include "cli/messages.h"
#include "cli/target_options.h"
#include "format/sear_writer.h"
#include "kernel/perf_event.h"
#include "kernel/procfs.h"
#include "profile/importer.h"
#include "profile/waits.h"
#include "recorder/window.h"

#include <sched.h>

#define KEPT_SHARE 0.8

enum { TARGET_CHECK_MS = 250 };

static bool may_watch(int tid, int cpu)
{
    struct perf_event_attr idle = perf_event_idle();
    AUTO_CLOSE int descriptor = perf_event_open(&idle, tid, cpu, -1, 0);
    return descriptor >= 0;
}

static char *choose_target(Live *live)
{
    Target *target = &live->record.recorder.capture.target;
    if (live->record.command || record_options_have_target(&live->record))
        return record_options_describe(&live->record);
    if (may_watch(-1, sched_getcpu()) || !may_watch(0, -1)) {
        target->is_everything = true;
        return target_options_describe(target);
    }
    AUTO_VECTOR IdList pids = {0};
    procfs_processes(&pids);
    vector_each(pid, &pids)
        if (may_watch((int)*pid, -1))
            vector_push(&target->pids, *pid);
    target->may_have_ended = true;
    vector_push(&live->notices, string_copy("showing only your own processes; the whole machine "
                                            "needs root, or kernel.perf_event_paranoid=0"));
    return string_copy("your own processes");
}

Error *live_start(Live *live, ChildStreams streams)
{
    RecordOptions *record = &live->record;
    profile_init(&live->window);
    supervisor_init(&live->supervisor);
    TRY(supervisor_prepare(&live->supervisor, record->command, streams));
    AUTO_FREE char *subject = choose_target(live);
    if (!record_options_have_target(record))
        record->recorder.capture.target.child = (uint32_t)live->supervisor.child.pid;
    TRY(recorder_init(&live->recorder, &record->recorder, subject, NULL, &live->notices));
    /* It needs the events, and from now on the recorder may be too busy to lend them. */
    window_advance(&live->window, live->recorder.pipeline, 0);
    TRY(recorder_start(&live->recorder));
    return record->command ? child_release(&live->supervisor.child) : NULL;
}

Error *live_refresh(Live *live)
{
    window_advance(&live->window, live->recorder.pipeline, live->forgets ? 0 : KEPT_SHARE);
    names_deinit(&live->names);
    profile_deinit(&live->viewed);
    live->names = (Names){0};
    live->viewed = (Profile){0};
    live->event = NULL;
    Profile *shown = &live->window;
    if (profile_wait_event(shown) >= 0) {
        profile_init(shown = &live->viewed);
        importer_copy_share(shown, &live->window, 1);
        shown->totals = live->window.totals;
        profile_sort_samples(shown);
    }
    Error *error = view_options_apply(&live->views, shown, &live->filter, &live->event);
    names_init(&live->names, shown);
    return error;
}

void live_skip(Live *live)
{
    if (pipeline_borrow(live->recorder.pipeline))
        pipeline_give_back(live->recorder.pipeline);
}

uint64_t live_tend(Live *live)
{
    if (!live->has_ended &&
        supervisor_is_over(&live->supervisor, &live->record.recorder.capture.target)) {
        live->has_ended = true;
        recorder_halt(&live->recorder);
    }
    return live->has_ended ? UINT32_MAX
                           : MIN(capture_tend(live->recorder.capture), TARGET_CHECK_MS);
}

Error *live_save(Live *live, char **path)
{
    *path = NULL;
    for (unsigned number = 1; !*path || access(*path, F_OK) == 0; number++) {
        free(*path);
        *path = string_format("top-%u.sear", number);
    }
    AUTO(profile_deinit) Profile saved;
    profile_init(&saved);
    importer_copy_share(&saved, &live->window, 1);
    saved.totals = live->window.totals;
    profile_sort_samples(&saved);
    profile_add_note(
        &saved, 0, NOTE_WARNING,
        "sear top saved this: older samples are thinned, so read shares and not totals");
    return sear_write_file(*path, &saved);
}

int live_finish(Live *live)
{
    recorder_halt(&live->recorder);
    return supervisor_finish(&live->supervisor,
                             !live->has_ended || record_options_have_target(&live->record), false);
}

void live_deinit(Live *live)
{
    recorder_deinit(&live->recorder);
    child_cancel(&live->supervisor.child);
    names_deinit(&live->names);
    profile_deinit(&live->viewed);
    profile_deinit(&live->window);
    string_list_deinit(&live->notices);
    record_options_deinit(&live->record);
}
