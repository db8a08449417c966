#include "view/contrast_table.h"

#include "base/text.h"
#include "view/json.h"

#include <math.h>

static Figure amount(const EventSpec *event, double value)
{
    CountUnit unit = count_unit(event);
    if (event_is_clock(&event->attr) || string_equals(unit.name, "ns"))
        return figure_duration((uint64_t)value);
    if (string_equals(unit.name, "B"))
        return figure_size((uint64_t)value);
    value *= unit.scale;
    return value < 100 ? figure_decimal((uint64_t)round(value * 10), 1)
                       : figure_count((uint64_t)round(value));
}

static void print_row(FILE *out, const EventSpec *event, const char *name, const ContrastRow *row)
{
    fprintf(out, " %-24s %16s %16s   ", name, amount(event, row->before).text,
            amount(event, row->after).text);
    double margin = 100 * row->margin / row->before;
    if (row->before == 0)
        fputs(row->is_real ? "more than none\n" : "no measurable difference\n", out);
    else if (row->is_real)
        fprintf(out, "%+.1f%% +- %.1f%%\n", contrast_change(row), margin);
    else
        fprintf(out, "no measurable difference (%+.1f%% +- %.1f%%)\n", contrast_change(row),
                margin);
}

static void print_json_row(FILE *out, const EventSpec *event, const char *name,
                           const ContrastRow *row)
{
    CountUnit unit = count_unit(event);
    AUTO_FREE char *unit_name = text_printable(unit.name);
    json_t *object = json_pack("{ss ss sf sf sf so? sb}", "event", name, "unit", unit_name,
                               "before", row->before * unit.scale, "after", row->after * unit.scale,
                               "margin", row->margin * unit.scale, "change-percent",
                               json_real(contrast_change(row)), "is-measurable", row->is_real);
    json_dumpf(object, out, JSON_REAL_PRECISION(10));
    fputc('\n', out);
    json_decref(object);
}

void contrast_table_print(const CountsView *view, const Contrast *contrast, const Tally *tally,
                          char *const *commands)
{
    if (!view->is_json) {
        AUTO_FREE char *before = text_printable(commands[BEFORE]);
        AUTO_FREE char *after = text_printable(commands[AFTER]);
        fprintf(view->out,
                "\n A: %s\n B: %s\n\n %-24s %16s %16s   change, with 95%% confidence over %zu runs "
                "each\n",
                before, after, "", "A", "B", tally->runs);
    }
    vector_each(row, contrast) {
        const EventSpec *event = &tally->events->items[row->event];
        AUTO_FREE char *name = text_printable(event->name);
        (view->is_json ? print_json_row : print_row)(view->out, event, name, row);
    }
    fputs(view->is_json ? "" : "\n", view->out);
}
