#include "view/counts.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "counters/derived.h"
#include "kernel/event_names.h"
#include "view/json.h"

#include <inttypes.h>
#include <math.h>

enum { NAME_WIDTH = 32, FIGURE_WIDTH = 35 };

typedef struct Row {
    const CountsView *view;
    const Tally *tally;
    uint64_t time_ns;
    char *place;
    const Count *count; /* null for a figure that stands alone */
    char *event, *unit;
    double value;
    bool has_fraction;
    Derived figure;
} Row;

static const char *absence(const Count *count)
{
    return !count->is_supported ? "<not supported>" : !count->runs ? "<not counted>" : nullptr;
}

static double spread_percent(const Row *row)
{
    return row->count->runs ? 100 * count_standard_error(row->count) : 0;
}

static uint64_t running_ns(const Row *row)
{
    return row->count->running_ns / row->tally->runs;
}

static char *value_text(const Row *row, bool has_commas)
{
    if (absence(row->count))
        return string_copy(absence(row->count));
    if (!has_commas || row->value >= 1e17)
        return string_format("%.*f", row->has_fraction ? 2 : 0, row->value);
    uint64_t digits = (uint64_t)round(row->value * (row->has_fraction ? 100 : 1));
    return row->has_fraction
               ? string_format("%s.%02u", figure_count(digits / 100).text, (unsigned)(digits % 100))
               : string_copy(figure_count(digits).text);
}

static void print_time(Buffer *line, const Row *row, const char *after)
{
    if (row->view->has_intervals)
        buffer_format(line, "%6" PRIu64 ".%09" PRIu64 "%s", row->time_ns / NS_PER_SECOND,
                      row->time_ns % NS_PER_SECOND, after);
}

static void print_figure(Buffer *line, const Derived *figure)
{
    size_t start = line->count;
    if (figure->unit)
        buffer_format(line, " # %*.*f%s %s", figure->is_percent ? 7 : 8, figure->places,
                      figure->value, figure->is_percent ? "%" : "", figure->unit);
    buffer_format(line, "%*s", MAX(FIGURE_WIDTH + 3 - (int)(line->count - start), 0), "");
}

static void print_text_row(Buffer *line, const Row *row)
{
    Breakdown breakdown = row->view->breakdown;
    print_time(line, row, " ");
    if (breakdown == BY_CPU || breakdown == BY_THREAD)
        buffer_format(line, breakdown == BY_CPU ? "%-11s" : "%24s ", row->place);
    AUTO_FREE char *value =
        row->count ? value_text(row, !row->view->omits_commas) : string_copy("");
    buffer_format(line, "%18s %-4s %-*s", value, row->unit, NAME_WIDTH, row->event);
    if (breakdown == BY_CGROUP)
        buffer_format(line, " %s", row->place);
    print_figure(line, &row->figure);
    if (row->count && row->count->runs > 1 && row->value != 0)
        buffer_format(line, "  ( +-%6.2f%% )", spread_percent(row));
    if (row->count && count_coverage(row->count) < 1)
        buffer_format(line, "  (%.2f%%)", 100 * count_coverage(row->count));
    while (vector_last(line) == ' ')
        line->count--;
}

/* A name that holds the separator is quoted, and one that a spreadsheet would run is disarmed. */
static void print_field(Buffer *line, const char *text, const char *separator)
{
    bool is_quoted = strstr(text, separator) || strchr(text, '"');
    BUFFER_PUT(line, is_quoted ? "\"" : "", *text && strchr("=+-@", *text) ? "'" : "");
    for (; *text; text++)
        BUFFER_PUT(line, *text == '"' ? "\"\"" : (char[]){*text, 0});
    BUFFER_PUT(line, is_quoted ? "\"" : "", separator);
}

static void print_separated_row(Buffer *line, const Row *row)
{
    const char *separator = row->view->separator;
    Breakdown breakdown = row->view->breakdown;
    print_time(line, row, separator);
    if (breakdown == BY_CPU || breakdown == BY_THREAD)
        print_field(line, row->place, separator);
    AUTO_FREE char *value = row->count ? value_text(row, false) : string_copy("");
    BUFFER_PUT(line, value, separator);
    print_field(line, row->unit, separator);
    print_field(line, row->event, separator);
    if (breakdown == BY_CGROUP)
        print_field(line, row->place, separator);
    if (row->tally->runs > 1 && row->count)
        buffer_format(line, "%.2f%%", spread_percent(row));
    BUFFER_PUT(line, row->tally->runs > 1 ? separator : "");
    if (row->count)
        buffer_format(line, "%" PRIu64 "%s%.2f", running_ns(row), separator,
                      100 * count_coverage(row->count));
    BUFFER_PUT(line, row->count ? "" : separator, separator);
    if (row->figure.unit)
        buffer_format(line, "%.*f", row->figure.places, row->figure.value);
    BUFFER_PUT(line, separator, row->figure.unit ? row->figure.unit : "");
}

static json_t *rounded(double value, double scale)
{
    return json_real(round(value * scale) / scale);
}

static void print_json_row(Buffer *line, const Row *row)
{
    Breakdown breakdown = row->view->breakdown;
    json_t *object = json_object();
    if (row->view->has_intervals)
        json_object_set_new(object, "interval", json_real((double)row->time_ns / 1e9));
    if (breakdown == BY_CPU)
        json_object_set_new(object, "cpu", json_string(row->place + strlen("CPU")));
    if (breakdown == BY_THREAD)
        json_object_set_new(object, "thread", json_string(row->place));
    if (row->count)
        json_object_update_new(object,
                               json_pack("{so ss ss}", "counter-value",
                                         absence(row->count) ? json_string(absence(row->count))
                                                             : json_sprintf("%f", row->value),
                                         "unit", row->unit, "event", row->event));
    if (breakdown == BY_CGROUP)
        json_object_set_new(object, "cgroup", json_string(row->place));
    if (row->count && row->tally->runs > 1)
        json_object_set_new(object, "variance", rounded(spread_percent(row), 100));
    if (row->count)
        json_object_update_new(object, json_pack("{so so}", "event-runtime",
                                                 json_count(running_ns(row)), "pcnt-running",
                                                 rounded(100 * count_coverage(row->count), 100)));
    json_object_update_new(object,
                           json_pack("{so ss}", "metric-value", rounded(row->figure.value, 1e6),
                                     "metric-unit", row->figure.unit ? row->figure.unit : ""));
    AUTO_FREE char *text = allocated(json_dumps(object, JSON_REAL_PRECISION(15)));
    BUFFER_PUT(line, text);
    json_decref(object);
}

static void print_row(const Row *row)
{
    AUTO_VECTOR Buffer line = {};
    (row->view->is_json     ? print_json_row
     : row->view->separator ? print_separated_row
                            : print_text_row)(&line, row);
    fprintf(row->view->out, "%s\n", buffer_string(&line));
}

static void print_count(Row row, size_t place, size_t event)
{
    const EventSpec *spec = &row.tally->events->items[event];
    CountUnit unit = count_unit(spec);
    AUTO_FREE char *name = text_printable(spec->name);
    AUTO_FREE char *unit_name = text_printable(unit.name);
    row.event = name;
    row.unit = unit_name;
    row.count = tally_count(row.tally, place, event);
    row.value = count_mean(row.count) * unit.scale;
    row.has_fraction = unit.scale != floor(unit.scale);
    row.figure = derived_figure(row.tally, place, event);
    print_row(&row);
}

static void print_topdown(Row row, const TopDownCore *core, size_t place)
{
    row.event = row.unit = "";
    for (const TopDownPart *part = core->model->parts; part->symbol; part++) {
        double share = topdown_share(core, row.tally, place, part->symbol);
        if (part->level > row.view->topdown->level || isnan(share))
            continue;
        AUTO_FREE char *name =
            string_format("%%  %*s%s%s%s", counts_are_text(row.view) ? 2 * (part->level - 1) : 0,
                          "", part->name, core->pmu ? " on " : "", core->pmu ? core->pmu : "");
        row.figure = (Derived){100 * share, name, 1, false};
        print_row(&row);
    }
}

static void print_rows(const CountsView *view, const Tally *tally, uint64_t time_ns)
{
    AUTO(string_list_deinit) StringList places = {};
    vector_each(place, &tally->places)
        vector_push(&places, text_printable(*place));
    for (size_t event = 0; event < tally->shown_count; event++)
        for (size_t place = 0; place < places.count; place++)
            if (!view->omits_idle || tally_count(tally, place, event)->runs)
                print_count((Row){view, tally, time_ns, .place = places.items[place]}, place,
                            event);
    for (size_t place = 0; place < places.count; place++)
        vector_each(core, &view->topdown->cores)
            print_topdown((Row){view, tally, time_ns, .place = places.items[place]}, core, place);
}

static void print_footer(const CountsView *view, const Tally *tally)
{
    static const char *const meanings[] = {[TOOL_ELAPSED] = "seconds time elapsed",
                                           [TOOL_USER] = "seconds user",
                                           [TOOL_SYSTEM] = "seconds sys",
                                           [TOOL_PEAK_MEMORY] = "peak memory"};
    for (size_t event = tally->shown_count; event < tally->events->count; event++) {
        ToolEvent kind = (ToolEvent)tally->events->items[event].attr.config;
        const Count *count = tally_count(tally, 0, event);
        double mean = count_mean(count), error = count_standard_error(count);
        if (!count->runs)
            continue;
        fputs(kind == TOOL_SYSTEM ? "" : "\n", view->out);
        if (kind == TOOL_PEAK_MEMORY)
            fprintf(view->out, "%18s %s", figure_size((uint64_t)mean).text, meanings[kind]);
        else if (count->runs > 1)
            fprintf(view->out, "%18.6f +- %.6f %s", mean / 1e9, mean * error / 1e9, meanings[kind]);
        else
            fprintf(view->out, "%18.9f %s", mean / 1e9, meanings[kind]);
        fprintf(view->out, count->runs > 1 ? "  ( +-%6.2f%% )\n" : "\n", 100 * error);
    }
    fputs("\n", view->out);
}

void counts_print(const CountsView *view, const Tally *tally, const char *subject)
{
    AUTO_FREE char *shown = text_printable(subject);
    if (counts_are_text(view) && tally->runs > 1)
        fprintf(view->out, "\n Performance counter stats for %s (%zu runs):\n\n", shown,
                tally->runs);
    else if (counts_are_text(view))
        fprintf(view->out, "\n Performance counter stats for %s:\n\n", shown);
    print_rows(view, tally, 0);
    if (counts_are_text(view))
        print_footer(view, tally);
}

void counts_print_interval(const CountsView *view, const Tally *tally, uint64_t time_ns,
                           bool is_first)
{
    if (is_first && counts_are_text(view))
        fprintf(view->out, "#           time %s            counts unit events\n",
                view->breakdown == BY_CPU      ? "CPU        "
                : view->breakdown == BY_THREAD ? "                comm-pid "
                                               : "");
    print_rows(view, tally, time_ns);
}
