/* One file with no script in it: a small plot for each site, all to the same scale. */
#include "view/causal_report.h"
#include "view/markup.h"

#include <math.h>

static const char causal_css[] = {
#embed "web/causal.css" suffix(, )
    0};

constexpr int LEFT = 44;
constexpr int TOP = 10;
constexpr int WIDTH = 260;
constexpr int HEIGHT = 160;
constexpr int MOST_PLOTS = 200;

typedef struct Scale {
    double lowest, highest, step;
} Scale;

static void append_text(Buffer *out, const char *before, const char *text, const char *after)
{
    buffer_append_string(out, before);
    markup_append(out, text, strlen(text));
    buffer_append_string(out, after);
}

static Scale scale_for(const Estimates *estimates)
{
    double lowest = -0.01, highest = 0.05;
    vector_each(estimate, estimates) {
        vector_each(gain, &estimate->curve) {
            bool counts =
                estimate_has_enough_data(estimate) || !estimate_has_enough_data(estimates->items);
            lowest = counts ? fmax(fmin(lowest, gain->gain), -1) : lowest;
            highest = counts ? fmax(highest, gain->gain) : highest;
        }
    }
    double step = highest - lowest > 1     ? 0.5
                  : highest - lowest > 0.5 ? 0.2
                  : highest - lowest > 0.2 ? 0.1
                                           : 0.05;
    return (Scale){floor(lowest / step) * step, ceil(highest / step) * step, step};
}

static double x_of(double speedup)
{
    return LEFT + speedup * WIDTH;
}

static double y_of(const Scale *scale, double gain)
{
    return TOP +
           HEIGHT * fmin(fmax((scale->highest - gain) / (scale->highest - scale->lowest), 0), 1);
}

static void append_axes(Buffer *out, const Scale *scale)
{
    for (long line = lround(scale->lowest / scale->step);
         line <= lround(scale->highest / scale->step); line++) {
        double gain = (double)line * scale->step, y = y_of(scale, gain);
        buffer_format(out,
                      "<path class=\"%s\" d=\"M%d %.1fh%d\"/><text x=\"%d\" y=\"%.1f\" "
                      "text-anchor=\"end\">%.0f%%</text>",
                      line ? "grid" : "zero", LEFT, y, WIDTH, LEFT - 6, y + 4, 100 * gain);
    }
    for (int percent = 0; percent <= 100; percent += 25)
        buffer_format(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%d%%</text>",
                      x_of(percent / 100.0), TOP + HEIGHT + 18, percent);
}

static void append_plot(Buffer *out, const Estimate *estimate, const Scale *scale)
{
    buffer_format(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\">", LEFT + WIDTH + 20,
                  TOP + HEIGHT + 24);
    append_axes(out, scale);
    buffer_append_string(out, "<polyline points=\"");
    vector_each(gain, &estimate->curve)
        buffer_format(out, "%.1f,%.1f ", x_of(gain->speedup), y_of(scale, gain->gain));
    buffer_append_string(out, "\"/>");
    vector_each(gain, &estimate->curve) {
        AUTO_FREE char *text = causal_gain_text(gain);
        if (!isnan(gain->error))
            buffer_format(out, "<path class=\"error\" d=\"M%.1f %.1fV%.1f\"/>", x_of(gain->speedup),
                          y_of(scale, gain->gain - gain->error),
                          y_of(scale, gain->gain + gain->error));
        buffer_format(out,
                      "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\"><title>%.0f%% faster gains "
                      "%s</title></circle>",
                      x_of(gain->speedup), y_of(scale, gain->gain), 100 * gain->speedup, text);
    }
    buffer_append_string(out, "</svg>");
}

static void append_site(Buffer *out, const CausalReport *report, const Estimate *estimate,
                        const Scale *scale)
{
    AUTO_FREE char *name = causal_site_name(report, estimate),
                   *remarks = causal_site_remarks(estimate);
    AUTO_FREE char *gain = causal_gain_text(&estimate->headline);
    buffer_format(out, "<section class=\"%s\">",
                  !estimate_has_enough_data(estimate)   ? "unsure"
                  : estimate_shows_contention(estimate) ? "contended"
                                                        : "sure");
    append_text(out, "<h2>", name, "</h2>");
    buffer_format(out, "<p><b>%s</b> if %.0f%% faster", gain, 100 * estimate->headline.speedup);
    if (!isnan(causal_site_share(report, estimate)) &&
        !report->results->sites.items[estimate->site].is_wait)
        buffer_format(out, "; %.1f%% of the CPU time", 100 * causal_site_share(report, estimate));
    append_text(out, *remarks ? "; " : "", remarks, "</p>");
    append_plot(out, estimate, scale);
    buffer_append_string(out, "</section>\n");
}

void causal_page_print(FILE *file, const CausalReport *report)
{
    AUTO_VECTOR Buffer out = {};
    BUFFER_PUT(&out,
               "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" "
               "content=\"width=device-width\">"
               "<title>Causal profile</title><style>",
               causal_css, "</style>\n");
    append_text(&out, "<h1>", report->heading, "</h1>\n");
    BUFFER_PUT(&out, "<p>Across is how much faster a site is made, and up is the time that the "
                     "program would save. Bars are 95% intervals.</p>\n");
    vector_each(warning, &report->warnings)
        append_text(&out, "<p class=\"note\">Note: ", *warning, "</p>\n");
    Scale scale = scale_for(&report->estimates);
    buffer_append_string(&out, "<main>");
    for (size_t i = 0; i < MIN(report->estimates.count, MOST_PLOTS); i++)
        append_site(&out, report, &report->estimates.items[i], &scale);
    buffer_append_string(&out, "</main></html>\n");
    fputs(buffer_string(&out), file);
}
