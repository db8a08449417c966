#include "causal/run.h"

#include "base/clock.h"

#include <inttypes.h>

constexpr uint64_t LEASE_NS = NS_PER_SECOND;
constexpr uint64_t TICK_NS = 4 * NS_PER_MS;
constexpr uint64_t QUICKEST_TICK_NS = NS_PER_MS / 10;
constexpr uint64_t WARMING_NS = 40 * NS_PER_MS; /* for queues between threads to fill or drain */
constexpr uint64_t MEASURING_NS = 200 * NS_PER_MS;
constexpr uint64_t LEARNING_NS = 100 * NS_PER_MS;
constexpr uint64_t PATIENCE_NS = 5 * NS_PER_SECOND;
constexpr uint64_t TOTALS_NS = 30 * NS_PER_SECOND;
constexpr double LEAST_BUSY_SHARE = 0.004;

enum { LEAST_VISITS = 4 };

PRINTF_LIKE(2) static void record(Run *run, const char *format, ...)
{
    AUTO_FREE char *line = FORMATTED(format);
    fprintf(run->out, "%s\n", line);
    results_add_line(run->results, line);
}

void run_init(Run *run, RunOptions *options, Board *board, Results *results, FILE *out)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    *run = (Run){options,
                 board,
                 results,
                 out,
                 {&options->search, .scope = &options->scope},
                 {board, &run->programs, .are_lines = options->are_lines},
                 .started_ns = now_ns,
                 .totals_due_ns = now_ns + TOTALS_NS,
                 .chosen_ns = now_ns};
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&board->presence, &robust);
    pthread_mutex_lock(&board->presence);
    board->wants_greetings = options->breakpoints.count;
    board->lease_ns = now_ns + LEASE_NS;
    record(run, "startup\ttime=%" PRIu64, clock_ns(CLOCK_REALTIME));
}

void run_deinit(Run *run)
{
    atlas_deinit(&run->atlas);
    programs_deinit(&run->programs);
    points_deinit(&run->points);
    vector_free(&run->began);
    vector_free(&run->earlier_site_ns);
    free(run->leader);
}

static const CodeSite *site_numbered(const Run *run, uint32_t number)
{
    return &run->atlas.sites.items[number / 2];
}

static const char *location_of(const CodeSite *site)
{
    return site->line ? site->line : site->function;
}

/* Where it is, and then the fields that Coz does not have. */
static char *site_fields(const Run *run, uint32_t number)
{
    const CodeSite *site = site_numbered(run, number);
    return string_format("%s\tfunction=%s\textent=%s\tkind=%s", location_of(site), site->function,
                         run->options->are_lines ? "line" : "function",
                         number & SITE_WAITS ? "wait" : "cpu");
}

static void record_totals(Run *run)
{
    const Board *board = run->board;
    const uint64_t figures[RUN_FIGURES] = {run->virtual_ns, board->sampled_ns, board->unplaced_ns,
                                           board->delay_ns, board->excused_ns};
    AUTO_VECTOR Buffer line = {};
    for (RunFigure figure = 0; figure < RUN_FIGURES; figure++)
        buffer_format(&line, "\t%s=%" PRIu64, run_figure_names[figure], figures[figure]);
    programs_describe_builds(&run->programs, &line);
    record(run, "runtime%s", buffer_string(&line));
    for (uint32_t number = 2; number < 2 * run->atlas.sites.count; number++) {
        AUTO_FREE char *fields =
            board->site_ns[number] >= NS_PER_MS / 2 ? site_fields(run, number) : nullptr;
        if (fields)
            record(run, "samples\tlocation=%s\tcount=%" PRIu64, fields,
                   (board->site_ns[number] + NS_PER_MS / 2) / NS_PER_MS);
    }
}

bool run_accepts_site(const Run *run, const CodeSite *site)
{
    const char *function = run->options->fixed_function, *line = run->options->fixed_line;
    size_t before =
        function ? strlen(site->function) - MIN(strlen(function), strlen(site->function)) : 0;
    return (!function || (string_equals(site->function + before, function) &&
                          (!before || site->function[before - 1] == ':'))) &&
           (!line || (site->line && path_is_meant(site->line, line)));
}

static void list_candidates(Run *run, Candidates *candidates)
{
    bool is_fixed = run->options->fixed_function || run->options->fixed_line;
    for (uint32_t number = 2; number < 2 * run->atlas.sites.count; number++) {
        const CodeSite *site = site_numbered(run, number);
        uint64_t ns = run->board->site_ns[number];
        vector_cover(&run->earlier_site_ns, number);
        double share = (double)ns / (double)MAX(run->virtual_ns, 1);
        if (ns && (is_fixed || share >= LEAST_BUSY_SHARE) && run_accepts_site(run, site))
            vector_push(candidates,
                        (Candidate){number,
                                    results_site(run->results, site->function, location_of(site),
                                                 !run->options->are_lines, number & SITE_WAITS),
                                    share, ns > run->earlier_site_ns.items[number]});
        run->earlier_site_ns.items[number] = ns;
    }
}

const Point *run_pacing_point(const Run *run)
{
    vector_each(point, &run->points)
        if (run->options->point && string_equals(point->name, run->options->point))
            return point;
    return run->options->point ? nullptr : points_busiest(&run->points);
}

static uint64_t visits_so_far(const Run *run)
{
    return run_pacing_point(run) ? run_pacing_point(run)->departures : 0;
}

static void estimate(Run *run, Estimates *estimates)
{
    const Results *results = run->results;
    estimates_make(estimates, results, estimates_point_named(results, run_pacing_point(run)->name));
    const Estimate *best = estimates->items;
    free(run->leader);
    run->leader = best && estimate_has_enough_data(best)
                      ? string_format("%s, %.0f%% ±%.0f", results->sites.items[best->site].function,
                                      100 * best->headline.gain, 100 * best->headline.error)
                      : nullptr;
}

static bool choose_pair(Run *run)
{
    AUTO_VECTOR Candidates candidates = {};
    list_candidates(run, &candidates);
    AUTO(estimates_deinit) Estimates estimates;
    estimate(run, &estimates);
    NextTrial trial = planner_choose(&candidates, &estimates);
    run->chosen_ns = clock_ns(CLOCK_MONOTONIC);
    if (!trial.candidate)
        return false;
    run->is_settled |= trial.is_settled;
    run->selected = trial.candidate->number;
    /* They take turns to go first, so that a drift in the machine's speed falls on both alike. */
    bool goes_first = run->pair_count++ % 2;
    run->percents[!goes_first] = run->options->fixed_percent >= 0
                                     ? (uint32_t)run->options->fixed_percent
                                     : trial.speedup_percent;
    run->percents[goes_first] = run->turn = 0;
    return true;
}

static void post_experiment(Run *run, bool is_on)
{
    run->board->speedup_percent = is_on ? run->percents[run->turn] : 0;
    run->board->selected = is_on ? run->selected : 0;
}

static void begin_measuring(Run *run)
{
    run->began_virtual_ns = run->virtual_ns;
    run->began_site_ns = run->board->site_ns[run->selected];
    run->began_visits = visits_so_far(run);
    run->began.count = 0;
    vector_each(point, &run->points)
        vector_push(&run->began, *point);
}

static void end_measuring(Run *run)
{
    uint64_t duration_ns = run->virtual_ns - MIN(run->began_virtual_ns, run->virtual_ns);
    AUTO_FREE char *fields = site_fields(run, run->selected);
    record(run,
           "experiment\tselected=%s\tspeedup=%.2f\tduration=%" PRIu64 "\tselected-samples=%" PRIu64,
           fields, run->percents[run->turn] / 100.0, duration_ns,
           (run->board->site_ns[run->selected] - run->began_site_ns + NS_PER_MS / 2) / NS_PER_MS);
    for (size_t i = 0; i < run->began.count; i++) {
        const Point *now = &run->points.items[i], *then = &run->began.items[i];
        if (now->is_latency)
            record(run,
                   "latency-point\tname=%s\tarrivals=%" PRIu64 "\tdepartures=%" PRIu64
                   "\tdifference=%.5f",
                   now->name, now->arrivals - then->arrivals, now->departures - then->departures,
                   MAX(now->item_ns - then->item_ns, 0) / (double)MAX(duration_ns, 1));
        else
            record(run, "throughput-point\tname=%s\tdelta=%" PRIu64, now->name,
                   now->departures - then->departures);
    }
    fflush(run->out);
    run->turn++;
}

static Stage next_stage(Run *run, uint64_t now_ns)
{
    uint64_t visits = visits_so_far(run), passed_ns = now_ns - run->stage_ns;
    bool is_due = visits != run->seen_visits || passed_ns > MAX(PATIENCE_NS, 8 * run->visit_ns);
    run->seen_visits = visits;
    switch (run->stage) {
    case STAGE_CHOOSING:
        run->visit_ns = run->visit_ns || !visits ? run->visit_ns : run->virtual_ns / visits;
        return visits && now_ns >= run->chosen_ns + LEARNING_NS && choose_pair(run)
                   ? STAGE_WARMING
                   : STAGE_CHOOSING;
    case STAGE_WARMING:
        return passed_ns >= WARMING_NS ? STAGE_STARTING : STAGE_WARMING;
    case STAGE_STARTING:
        if (is_due)
            begin_measuring(run);
        return is_due ? STAGE_MEASURING : STAGE_STARTING;
    case STAGE_MEASURING:
        return passed_ns >= MEASURING_NS && (visits - run->began_visits + 1 >= LEAST_VISITS ||
                                             passed_ns > MAX(PATIENCE_NS, 8 * run->visit_ns))
                   ? STAGE_ENDING
                   : STAGE_MEASURING;
    default:
        if (!is_due)
            return STAGE_ENDING;
        run->visit_ns = (run->virtual_ns - MIN(run->began_virtual_ns, run->virtual_ns)) /
                        MAX(visits - run->began_visits, 1);
        end_measuring(run);
        return run->turn < 2 || choose_pair(run) ? STAGE_WARMING : STAGE_CHOOSING;
    }
}

static uint64_t catch_up(Run *run)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), real_ns = now_ns - run->started_ns,
             former_ns = run->virtual_ns;
    run->board->lease_ns = now_ns + LEASE_NS;
    run->virtual_ns = real_ns - MIN(run->board->delay_ns, real_ns);
    points_update(&run->points, run->board, &run->options->breakpoints,
                  (double)(real_ns - run->real_ns),
                  (double)(real_ns - run->real_ns) - ((double)run->virtual_ns - (double)former_ns));
    run->real_ns = real_ns;
    return now_ns;
}

uint64_t run_tend(Run *run)
{
    uint64_t now_ns = catch_up(run);
    Stage stage = run->options->is_end_to_end ? run->stage : next_stage(run, now_ns);
    if (stage != run->stage) {
        run->stage = stage;
        run->stage_ns = now_ns;
        post_experiment(run, stage != STAGE_CHOOSING);
    }
    if (now_ns >= run->totals_due_ns && stage == STAGE_WARMING) {
        record_totals(run);
        run->totals_due_ns = now_ns + TOTALS_NS;
    }
    breakpoints_greet(&run->options->breakpoints, run->board, &run->programs);
    if (atlas_answer(&run->atlas))
        return 0;
    const Point *paced = run_pacing_point(run);
    if (stage == STAGE_STARTING || stage == STAGE_ENDING)
        return MIN(MAX(run->visit_ns / 64, QUICKEST_TICK_NS), TICK_NS);
    /* Latency is how many are under way, sampled here at times that keep in step with nothing. */
    if (!paced || !paced->is_latency)
        return TICK_NS;
    /* Where the runtime cannot count them, only quick looks tell which items a delay fell in. */
    uint64_t most_ns = paced->is_in_source ? NS_PER_MS : MIN(run->visit_ns / 16, NS_PER_MS);
    return QUICKEST_TICK_NS / 8 + (uint64_t)(drand48() * (double)most_ns);
}

void run_begin_command(Run *run)
{
    if (!run->points.count)
        vector_push(&run->points, (Point){.name = string_copy("end-to-end")});
    run->options->point = run->points.items[0].name;
    /* The first run only shows where the time goes. */
    run->stage =
        run->points.items[0].departures && ((run->pair_count && run->turn < 2) || choose_pair(run))
            ? STAGE_WARMING
            : STAGE_CHOOSING;
    post_experiment(run, run->stage != STAGE_CHOOSING);
    catch_up(run);
    begin_measuring(run);
}

void run_end_command(Run *run)
{
    catch_up(run);
    run->points.items[0].departures = ++run->points.items[0].arrivals;
    if (run->stage != STAGE_CHOOSING)
        end_measuring(run);
    while (atlas_answer(&run->atlas)) {
    }
}

void run_finish(Run *run)
{
    post_experiment(run, false);
    /* Unlocking would follow pointers that the program can have scribbled on. */
    atomic_store((_Atomic uint32_t *)&run->board->presence, 0);
    catch_up(run);
    while (atlas_answer(&run->atlas)) {
    }
    record_totals(run);
}
