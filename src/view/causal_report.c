#include "view/causal_report.h"

#include "base/buffer.h"
#include "base/text.h"
#include "view/json.h"

#include <math.h>

constexpr int MOST_ROWS = 15;
constexpr int MOST_CURVES = 3;
constexpr int BAR_WIDTH = 40;
constexpr int LOSS_WIDTH = 10;
constexpr int NOTABLE_PERCENT = 10;

static void add_warnings(CausalReport *report)
{
    const Results *results = report->results;
    double excused = results_total(results, RUN_EXCUSED),
           unplaced = results_total(results, RUN_UNPLACED);
    double excused_percent = 100 * fmin(excused / fmax(results_total(results, RUN_DELAY), 1), 1);
    if (excused_percent > NOTABLE_PERCENT)
        vector_push(&report->warnings,
                    string_format("%.0f%% of the delays fell in waits of unknown cause, which were "
                                  "taken to be for another thread",
                                  excused_percent));
    if (100 * unplaced / report->cpu_ns > NOTABLE_PERCENT)
        vector_push(&report->warnings,
                    string_format("%.0f%% of the samples came before sear had read their code, so "
                                  "gains are too low; run for longer",
                                  100 * unplaced / report->cpu_ns));
    if (results->refused_count)
        vector_push(&report->warnings, string_format("%s lines of the file could not be read",
                                                     figure_count(results->refused_count).text));
    vector_each(point, &results->points)
        if (point != &results->points.items[report->point] &&
            point - results->points.items < MOST_ROWS)
            vector_push(&report->warnings,
                        string_format("there is also the point %s; --point picks it", point->name));
}

void causal_report_init(CausalReport *report, const Results *results, uint32_t point)
{
    *report = (CausalReport){results, point, .cpu_ns = results_total(results, RUN_SAMPLED)};
    estimates_make(&report->estimates, results, point);
    bool has_total = report->cpu_ns > 0;
    vector_each(site, &results->sites)
        report->cpu_ns += has_total ? 0 : site->ns + site->this_run_ns;
    const ResultPoint *chosen = &results->points.items[point];
    report->heading = string_format(
        "What faster code would gain in %s %s, by %s experiments in %s run%s",
        chosen->is_latency ? "the latency of" : "the time for each", chosen->name,
        figure_count(results->experiments.count).text,
        figure_count(MAX(results->run_count, 1)).text, results->run_count > 1 ? "s" : "");
    add_warnings(report);
}

void causal_report_deinit(CausalReport *report)
{
    estimates_deinit(&report->estimates);
    string_list_deinit(&report->warnings);
    free(report->heading);
}

char *causal_site_name(const CausalReport *report, const Estimate *estimate)
{
    const ResultSite *site = &report->results->sites.items[estimate->site];
    const char *lead = site->is_wait ? "waiting in " : "";
    return *site->function && *site->line
               ? string_format("%s%s (%s)", lead, site->function, basename(site->line))
               : string_format("%s%s%s", lead, site->function, basename(site->line));
}

char *causal_site_remarks(const Estimate *estimate)
{
    Buffer text = {};
    if (!estimate_has_enough_data(estimate))
        buffer_append_string(&text, "not enough data");
    else if (estimate_shows_contention(estimate))
        buffer_append_string(&text, "contention: faster would be slower");
    if (estimate->active_share < 1)
        buffer_format(&text, "%sactive for %.0f%% of the run", text.count ? "; " : "",
                      100 * estimate->active_share);
    return buffer_string(&text);
}

char *causal_gain_text(const Gain *gain)
{
    double shown = fabs(gain->gain) < 0.0005 ? 0 : 100 * gain->gain;
    return isnan(gain->error) ? string_format("%5.1f%% ±?   ", shown)
                              : string_format("%5.1f%% ±%-4.1f", shown, 100 * gain->error);
}

double causal_site_share(const CausalReport *report, const Estimate *estimate)
{
    const ResultSite *site = &report->results->sites.items[estimate->site];
    double whole = site->is_wait ? results_total(report->results, RUN_TIME) : report->cpu_ns;
    return whole > 0 ? (site->ns + site->this_run_ns) / whole : NAN;
}

static void print_row(FILE *out, const CausalReport *report, const Estimate *estimate)
{
    AUTO_FREE char *name = causal_site_name(report, estimate),
                   *remarks = causal_site_remarks(estimate);
    AUTO_FREE char *gain = causal_gain_text(&estimate->headline);
    double share = causal_site_share(report, estimate);
    fprintf(out, "%s %8.0f%% ", gain, 100 * estimate->headline.speedup);
    fprintf(out,
            isnan(share) || report->results->sites.items[estimate->site].is_wait ? "      -"
                                                                                 : "%6.1f%%",
            100 * share);
    fprintf(out, "  %s%s%s\n", name, *remarks ? "; " : "", remarks);
}

static void print_curve(FILE *out, const CausalReport *report, const Estimate *estimate,
                        double longest)
{
    AUTO_FREE char *name = causal_site_name(report, estimate);
    fprintf(out, "\n%s\n", name);
    for (const Gain *gain = estimate->curve.items + 1; gain <= &vector_last(&estimate->curve);
         gain++) {
        AUTO_FREE char *text = causal_gain_text(gain);
        fprintf(out, "%4.0f%% faster %s ", 100 * gain->speedup, text);
        long length = lround(fmax(fmin(gain->gain / longest, 1), -1) * BAR_WIDTH);
        for (long column = -LOSS_WIDTH; column <= MAX(length, 0); column++)
            fputs(!column ? "│" : column > 0 || column >= length ? "█" : " ", out);
        fputc('\n', out);
    }
}

void causal_report_print(FILE *out, const CausalReport *report, bool is_full)
{
    const Estimates *estimates = &report->estimates;
    fprintf(out, "%s\n\n  Gain  ±95%%  if faster     CPU  Site\n", report->heading);
    size_t shown = is_full ? estimates->count : MIN(estimates->count, MOST_ROWS), curves = 0;
    double longest = 0.05;
    vector_each(estimate, estimates) {
        if ((size_t)(estimate - estimates->items) < shown || estimate_shows_contention(estimate))
            print_row(out, report, estimate);
        vector_each(gain, &estimate->curve)
            longest = estimate_has_enough_data(estimate) ? fmax(longest, gain->gain) : longest;
    }
    if (shown < estimates->count)
        fprintf(out, "and others; --full shows all %zu\n", estimates->count);
    vector_each(estimate, estimates)
        if (estimate->curve.count > 2 && estimate_has_enough_data(estimate) &&
            (curves++ < MOST_CURVES || is_full))
            print_curve(out, report, estimate, longest);
    vector_each(warning, &report->warnings)
        fprintf(out, "%sNote: %s\n", warning == report->warnings.items ? "\n" : "", *warning);
}

static json_t *real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *gain_json(const Gain *gain)
{
    return json_pack("{sf so so so}", "speedup", gain->speedup, "gain", real_or_null(gain->gain),
                     "error", real_or_null(gain->error), "experiments",
                     json_count(gain->experiment_count));
}

json_t *causal_report_json(const CausalReport *report)
{
    json_t *sites = json_array();
    vector_each(estimate, &report->estimates) {
        const ResultSite *site = &report->results->sites.items[estimate->site];
        json_t *curve = json_array();
        vector_each(gain, &estimate->curve)
            json_array_append_new(curve, gain_json(gain));
        json_array_append_new(sites,
                              json_pack("{ss? ss? sb so sf sb sb so so}", "function",
                                        *site->function ? site->function : nullptr, "line",
                                        *site->line ? site->line : nullptr, "waits", site->is_wait,
                                        "share", real_or_null(causal_site_share(report, estimate)),
                                        "active_share", estimate->active_share, "enough_data",
                                        estimate_has_enough_data(estimate), "contention",
                                        estimate_shows_contention(estimate), "headline",
                                        gain_json(&estimate->headline), "curve", curve));
    }
    const ResultPoint *point = &report->results->points.items[report->point];
    return json_pack("{ss sb so so so}", "point", point->name, "latency", point->is_latency,
                     "experiments", json_count(report->results->experiments.count), "warnings",
                     json_strings(&report->warnings), "sites", sites);
}
