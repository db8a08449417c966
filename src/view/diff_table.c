#include "view/diff_table.h"

#include "base/text.h"
#include "view/json.h"

#include <math.h>

const char *diff_table_name(const DiffTable *table, const DiffRow *row)
{
    return row == &table->diff->whole ? "total"
           : row->name                ? names_text(table->names, row->name)
                                      : "[unknown]";
}

double diff_table_change(const DiffTable *table, const DiffRow *row)
{
    return 100 * (row->after - row->before) / fmax(table->diff->whole.before, 1);
}

static const char *verdict(const DiffTable *table, const DiffRow *row)
{
    return !table->diff->knows_noise  ? "unknown"
           : row->moved_with          ? "moved"
           : !row->is_real            ? "noise"
           : row->after > row->before ? "more"
                                      : "less";
}

static Figure amount(const SampledEvent *event, double weight)
{
    return event_figure(event, rounded_count(weight));
}

static void print_row(FILE *out, const DiffTable *table, const DiffRow *row)
{
    fprintf(out, "%+8.2f%%  %13s  %13s  %-7s  %s", diff_table_change(table, row),
            amount(table->event, row->before).text, amount(table->event, row->after).text,
            verdict(table, row), diff_table_name(table, row));
    if (row->moved_with)
        fprintf(out, "  (inlining changed: time moved %s %s)",
                row->after > row->before ? "from" : "to",
                names_text(table->names, row->moved_with));
    else if (row->is_real || !table->diff->knows_noise)
        fputs(!(row->before > 0) ? "  (new)" : !(row->after > 0) ? "  (gone)" : "", out);
    fputc('\n', out);
}

void diff_table_print(FILE *out, const DiffTable *table)
{
    const Diff *diff = table->diff;
    fprintf(out,
            "# %s, in each function's own code: %zu before against %zu after. Change is a share of "
            "the total before.\n# %s\n#\n",
            names_string(table->names, table->event->name), diff->runs[BEFORE], diff->runs[AFTER],
            !diff->knows_noise
                ? "The input holds no sample counts, so nothing is known about noise."
            : diff->runs[BEFORE] > 1 && diff->runs[AFTER] > 1
                ? "Noise is that of sampling, and the spread between runs."
                : "Noise is that of sampling alone; several runs on each side would show their "
                  "spread too.");
    fprintf(out, "# %7s  %13s  %13s  %-7s  %s\n", "Change", "Before", "After", "Verdict",
            "Function");
    print_row(out, table, &diff->whole);
    fputc('\n', out);
    size_t hidden = 0;
    vector_each(row, &diff->rows) {
        if (row->is_real || fabs(diff_table_change(table, row)) >= table->least_percent)
            print_row(out, table, row);
        else
            hidden++;
    }
    if (hidden)
        fprintf(out, "# %s more changed by under %g%%; --percent-limit 0 shows them.\n",
                figure_count(hidden).text, table->least_percent);
}

static json_t *row_json(const DiffTable *table, const DiffRow *row)
{
    double scale = event_value(table->event, 1);
    return json_pack("{ss sf sf sf ss ss*}", "name", diff_table_name(table, row), "before",
                     row->before * scale, "after", row->after * scale, "change_percent",
                     diff_table_change(table, row), "verdict", verdict(table, row), "moved_with",
                     row->moved_with ? names_text(table->names, row->moved_with) : nullptr);
}

void diff_table_print_json(FILE *out, const DiffTable *table)
{
    json_t *rows = json_array();
    vector_each(row, &table->diff->rows)
        json_array_append_new(rows, row_json(table, row));
    json_print(out, json_pack("{ss s[oo] so so}", "event",
                              names_string(table->names, table->event->name), "runs",
                              json_count(table->diff->runs[BEFORE]),
                              json_count(table->diff->runs[AFTER]), "total",
                              row_json(table, &table->diff->whole), "functions", rows));
}
