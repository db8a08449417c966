#include "profile/merge.h"

#include "profile/importer.h"

static void add_totals(Totals *sum, const Totals *more, bool is_first)
{
    if (is_first || (more->started_unix_ns && more->started_unix_ns < sum->started_unix_ns))
        sum->started_unix_ns = more->started_unix_ns;
    sum->is_finished = (is_first || sum->is_finished) && more->is_finished;
    sum->duration_ns += more->duration_ns;
    sum->lost += more->lost;
    sum->throttles += more->throttles;
    sum->target_cpu_ns += more->target_cpu_ns;
    sum->recorder_cpu_ns += more->recorder_cpu_ns;
    sum->suspended_ns += more->suspended_ns;
}

Error *profile_merge(Profile *merged, const Profile *other, const char *run, bool is_for_saving)
{
    add_totals(&merged->totals, &other->totals, !merged->events.count);
    /* One that is itself merged has its labels already. */
    const char *host = profile_note(other, "host");
    LabelId origin =
        *profile_note(other, "merged")
            ? 0
            : profile_text_label(merged, "run", run,
                                 profile_text_label(merged, "host", *host ? host : "unknown", 0));
    if (origin)
        profile_add_note(merged, 0, "merged", run);
    Importer importer;
    importer_init(&importer, merged, other, origin);
    importer.repeats_chains = !is_for_saving;
    bool fits = true;
    for (size_t event = 0; event < other->events.count; event++)
        fits &= profile_widen_event(merged, importer.events[event],
                                    other->events.items[event].decimal_places);
    vector_each(sample, &other->samples) {
        importer_add_sample(&importer, sample);
        Sample *added = &vector_last(&merged->samples);
        fits &= period_widen(&added->period, other->events.items[sample->event].decimal_places,
                             merged->events.items[added->event].decimal_places);
    }
    importer_finish(&importer);
    return fits ? nullptr
                : error_new(
                      "cannot merge %s: a weight is too large to keep with the others' fractions",
                      run);
}
