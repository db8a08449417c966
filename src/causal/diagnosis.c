#include "causal/diagnosis.h"

#include "base/clock.h"
#include "base/text.h"

#include <errno.h>

constexpr int BREAKPOINT_NS = 3500;
constexpr int NOTABLE_PERCENT = 3;
constexpr int LEAST_SAMPLES = 20;

#define HOW_TO_ADD                                                                                 \
    "Name a function that ends a unit of work with --progress, add SEAR_PROGRESS from "            \
    "sear.h,\nor time whole runs with --end-to-end."

static Error *diagnose_breakpoint(const Breakpoint *point)
{
    if (!point->was_found)
        return error_advise(
            error_new("the progress point %s is in no program or library that was started",
                      point->where),
            "A function needs a symbol and must not be inlined. FILE:LINE needs -g, and code on "
            "that line.");
    if (point->refusal == ENOSPC)
        return error_advise(
            error_new("the progress points need more breakpoints than the processor has"),
            "There are usually four, and %s takes one for each copy of its code.", point->where);
    return point->refusal
               ? error_advise(
                     error_system(point->refusal, "cannot set a breakpoint at %s", point->where),
                     "Use SEAR_PROGRESS from sear.h, or --end-to-end.")
               : nullptr;
}

/* A point in the source shows itself only when it is first passed. */
static bool has_points_in_source(const Run *run)
{
    map_each(entry, &run->programs.by_path) {
        const Program *program = entry->pointer;
        const ElfFile *file = program->code->binary->file;
        const char *symbol = "_coz_get_counter";
        if (file && programs_have_in_scope(&run->programs, program) &&
            memmem(file->image.data, file->image.size, symbol, strlen(symbol)))
            return true;
    }
    return false;
}

static Error *diagnose_points(const Run *run)
{
    vector_each(point, &run->options->breakpoints)
        TRY(diagnose_breakpoint(point));
    const Point *point = run_pacing_point(run);
    if (run->options->is_end_to_end || (point && point->departures))
        return nullptr;
    const char *name = point ? point->name : run->options->point;
    if (!name && !has_points_in_source(run))
        return error_advise(error_new("the program has no progress point"), HOW_TO_ADD);
    return error_advise(
        name ? error_new("the progress point %s is never reached", name)
             : error_new("the program's progress points are never reached"),
        "Give it work that passes there several times a second, or choose another point.");
}

static Error *diagnose_sites(const Run *run)
{
    const RunOptions *options = run->options;
    bool has_any = false, has_lines = false;
    for (uint32_t number = 2; number < 2 * run->atlas.sites.count; number++) {
        if (run->board->site_ns[number] &&
            run_accepts_site(run, &run->atlas.sites.items[number / 2]))
            return nullptr;
        has_any |= run->board->site_ns[number] != 0;
    }
    if (run->board->sampled_ns - run->board->unplaced_ns <
        LEAST_SAMPLES * (uint64_t)SAMPLE_PERIOD_NS)
        return run->virtual_ns < NS_PER_SECOND
                   ? nullptr
                   : error_new(
                         "the program hardly runs, so there are no samples to choose a site from");
    if (has_any)
        return error_advise(
            error_new("no time is spent in %s itself",
                      options->fixed_line ? options->fixed_line : options->fixed_function),
            "Time in a function that it calls is that function's. sear report lists the names.");
    map_each(entry, &run->programs.by_path)
        has_lines |= ((const Program *)entry->pointer)->debug_info != nullptr;
    if (has_lines || options->scope.binaries.count)
        return error_advise(error_new("none of the code that runs is in scope"),
                            "Widen --source-scope or --binary-scope.");
    return error_advise(
        error_new("the program has no %s, so there are no sites to speed up",
                  options->are_lines || options->scope.sources.count ? "debug information"
                                                                     : "symbols"),
        "Build it with -g and do not strip it, or give its debug file's directory with --symbols.");
}

Error *diagnose_obstacle(Run *run)
{
    if (!run->board->process_count)
        return error_advise(error_new("sear's runtime was not loaded: the program is linked "
                                      "statically, is setuid, or is not for this machine"),
                            "Link it dynamically. sear record --off-cpu works on any program.");
    if (run->board->unsampled_threads && !run->board->sampled_ns)
        return error_system((int)run->board->unsampled_errno, "the program cannot sample itself");
    TRY(diagnose_points(run));
    return diagnose_sites(run);
}

Error *diagnose_failure(Run *run)
{
    bool is_brief = run->virtual_ns < NS_PER_SECOND / 4 && run->board->process_count &&
                    !run->options->is_end_to_end;
    Error *obstacle = diagnose_obstacle(run);
    /* So soon, nothing may have been looked at, but a point that is not there is not there. */
    if (obstacle && (!is_brief || run->options->breakpoints.count))
        return obstacle;
    error_destroy(obstacle);
    return error_advise(error_new("the run was too short: %s gave no pair of experiments",
                                  figure_duration(run->virtual_ns).text),
                        "A pair takes half a second and ten visits. Run it for longer, or repeat "
                        "it with --end-to-end.");
}

void diagnose_distortions(const Run *run, StringList *warnings)
{
    if (run->board->unsampled_threads)
        vector_push(warnings, string_format("%u threads were not sampled (%s); raise ulimit -l",
                                            run->board->unsampled_threads,
                                            strerror((int)run->board->unsampled_errno)));
    vector_each(point, &run->options->breakpoints) {
        uint64_t cost_ns = breakpoint_count(point) * BREAKPOINT_NS;
        if (percent(cost_ns, run->virtual_ns) > NOTABLE_PERCENT)
            vector_push(
                warnings,
                string_format("%s is passed so often that its breakpoint takes about %s of the "
                              "run; choose a rarer point, or use sear.h",
                              point->where,
                              figure_share(MIN(cost_ns, run->virtual_ns), run->virtual_ns).text));
    }
    map_each(entry, &run->programs.by_path) {
        const Program *program = entry->pointer;
        vector_each(problem, &program->problems)
            vector_push(warnings, string_format("%s: %s", program->code->binary->path, *problem));
    }
}
