/* A reader's bad index or impossible value bites only when the profile is shown. */
#include "fuzz.h"

#include "analysis/diff.h"
#include "analysis/time_views.h"
#include "export/export.h"
#include "profile/merge.h"
#include "profile/waits.h"
#include "view/caption.h"
#include "view/flame_svg.h"
#include "view/info.h"
#include "view/json.h"
#include "view/memory_report.h"
#include "view/page.h"
#include "view/report.h"
#include "view/script.h"
#include "view/sharing_report.h"
#include "view/wait_tables.h"

static void show_info(FILE *out, const Selection *selection)
{
    info_print(out, selection, true);
    json_print(out, info_json(selection));
}

static void show_report(FILE *out, const Selection *selection)
{
    static const char *const sorts[] = {"comm,dso,symbol", "pid,cpu,srcline",
                                        "dso_from,symbol_from,symbol_to"};
    array_each(sort, sorts) {
        ReportOptions options = {.shows_count = true, .shows_period = true};
        if (fuzz_succeeds(sort_keys_parse(&options.keys, *sort, selection->names))) {
            report_print(out, selection, &options);
            json_decref(report_json(selection, &options));
        }
        vector_free(&options.keys);
    }
}

static void show_script(FILE *out, const Selection *selection)
{
    ScriptOptions options = {};
    if (!fuzz_succeeds(script_parse_fields("+pid,+srcline,+brstack", &options.fields)))
        abort();
    script_print(out, selection, &options);
}

static void show_svg(FILE *out, const Selection *selection)
{
    flame_svg_print(out, selection, &(FlameOptions)FLAME_DEFAULTS);
}

static void show_page(FILE *out, const Selection *selection)
{
    page_print(out, selection, 0, &(FlameOptions)FLAME_DEFAULTS);
}

static void show_waits(FILE *out, const Selection *selection)
{
    if (!selection->profile->measures.count)
        return;
    AUTO(wait_tables_deinit) WaitTables tables;
    if (fuzz_succeeds(wait_tables_init(&tables, selection->names, selection->filter, true))) {
        wait_tables_print(out, &tables, "", SIZE_MAX);
        json_print(out, wait_tables_json(&tables));
    }
}

static void show_accesses(FILE *out, const Selection *selection)
{
    AUTO(access_list_deinit) AccessList accesses;
    if (!fuzz_succeeds(access_list_init(&accesses, selection->profile, &selection->samples,
                                        ACCESS_READS | ACCESS_WRITES)) ||
        (!accesses.items.count && !accesses.is_estimated))
        return;
    AUTO(shared_lines_deinit) SharedLines lines = {};
    shared_lines_find(&lines, selection->profile, &accesses);
    memory_report_print(out, selection->names, &accesses, &(MemoryReport){});
    sharing_report_print(out, selection->names, &accesses, &lines, false);
}

static void compare(FILE *, const Selection *selection)
{
    AUTO(diff_deinit) Diff diff = {};
    for (int run = 0; run < 4; run++)
        diff_add_run(&diff, run % 2, selection, 1 + run);
    diff_finish(&diff, true);
}

static const ExportFormat views[] = {
    {.write = show_info, .holds_all_events = true, .keeps_waits = true},
    {.write = show_report},
    {.write = show_script, .holds_all_events = true},
    {.write = show_svg},
    {.write = show_page, .holds_all_events = true},
    {.write = show_waits},
    {.write = show_accesses, .holds_all_events = true},
    {.write = compare},
};

static const char *const exports[] = {"pprof",  "perf",    "folded", "speedscope",
                                      "chrome", "firefox", "sear"};

static void show(Profile *profile, const ExportFormat *view)
{
    AUTO(filter_deinit) Filter filter = {};
    if (profile_wait_event(profile) >= 0 && !view->keeps_waits &&
        !fuzz_succeeds(time_views_make(profile, (1U << VIEW_COUNT) - 2, &(WaitFilter){}, &filter)))
        return;
    AUTO(names_deinit) Names names;
    names_init(&names, profile);
    int event = view->holds_all_events   ? ALL_EVENTS
                : profile->samples.count ? vector_last(&profile->samples).event
                                         : 0;
    AUTO(selection_deinit) Selection selection = {};
    if (!fuzz_succeeds(selection_init(&selection, &names, &filter, event, MATCH_ANY_FRAME)))
        return;
    view->write(fuzz_sink(), &selection);
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, &selection);
}

void fuzz_view(Profile *profile, size_t choice)
{
    size_t index = choice % (LENGTH(views) + LENGTH(exports) + 1);
    const ExportFormat *export;
    if (index < LENGTH(views)) {
        show(profile, &views[index]);
    } else if ((index -= LENGTH(views)) < LENGTH(exports)) {
        if (!fuzz_succeeds(export_find(exports[index], nullptr, &export)))
            abort();
        show(profile, export);
    } else {
        AUTO(profile_deinit) Profile merged;
        profile_init(&merged);
        if (fuzz_succeeds(profile_merge(&merged, profile, "run", true)))
            show(&merged, views);
    }
}
