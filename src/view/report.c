#include "view/report.h"

#include "analysis/ratios.h"
#include "base/text.h"
#include "view/caption.h"
#include "view/graph_text.h"
#include "view/json.h"

#include <inttypes.h>
#include <math.h>

typedef struct Report {
    const ReportOptions *options;
    Names *names;
    Table table;
    Ratios ratios;
    bool with_children, with_graphs;
    uint64_t whole_period;
    IdList rows; /* those shown, heaviest first */
    Buffer cell, line;
    Map weights; /* by a hash: the JSON of one, which rows share */
} Report;

static bool chosen(Choice choice, bool by_default)
{
    return choice == CHOICE_DEFAULT ? by_default : choice == CHOICE_YES;
}

static Weight rank_of(const Report *report, RowId id)
{
    const Row *row = &report->table.rows.items[id];
    return report->with_children ? row->total : row->self;
}

typedef struct Rank {
    uint64_t period;
    RowId row;
} Rank;

/* Of rows that weigh the same, callers come first, since they were met first. */
static int heaviest_first(const void *left_rank, const void *right_rank)
{
    const Rank *left = left_rank, *right = right_rank;
    int order = COMPARE(right->period, left->period);
    return order ? order : COMPARE(left->row, right->row);
}

static uint64_t whole_period(const Report *report, const Selection *selection)
{
    if (report->table.parts & KEY_BRANCH)
        return report->table.tree.total[0].period;
    if (!report->options->is_relative)
        return selection->unfiltered.period;
    uint64_t period = 0;
    vector_each(row, &report->table.rows)
        period += row->self.period;
    return report->with_children ? selection->weight.period : period;
}

static void report_init(Report *report, const Selection *selection, const ReportOptions *options)
{
    *report = (Report){options, .names = selection->names};
    sort_keys_make_table(&options->keys, selection, &report->table);
    bool has_stacks = selection->trust.ends[STACK_NOT_ASKED_FOR] < selection->trust.samples &&
                      !(report->table.parts & KEY_BRANCH);
    report->with_children = has_stacks && chosen(options->children, true);
    report->with_graphs = has_stacks && chosen(options->graphs, !options->separator);
    ratios_init(&report->ratios, &report->table);
    report->whole_period = whole_period(report, selection);
    AUTO_VECTOR VECTOR(Rank) ranks = {};
    for (RowId id = 0; id < report->table.rows.count; id++)
        if (rank_of(report, id).count &&
            percent(rank_of(report, id).period, report->whole_period) >= options->percent_limit)
            vector_push(&ranks, (Rank){rank_of(report, id).period, id});
    vector_sort(&ranks, heaviest_first);
    for (size_t i = 0; i < MIN(ranks.count, options->most_rows ? options->most_rows : SIZE_MAX);
         i++)
        vector_push(&report->rows, ranks.items[i].row);
}

static void report_deinit(Report *report)
{
    ratios_deinit(&report->ratios);
    table_deinit(&report->table);
    vector_free(&report->rows);
    vector_free(&report->cell);
    vector_free(&report->line);
    map_deinit(&report->weights);
}

static const char *key_text(Report *report, const SortKey *key, RowId row)
{
    report->cell.count = 0;
    key->format(&report->cell, &report->table, key, &report->table.keys.items[row]);
    return buffer_string(&report->cell);
}

static bool ratio_of(const Report *report, const Ratio *ratio, RowId row, double *value)
{
    return ratios_value(&report->ratios, ratio, &report->table.keys.items[row],
                        report->with_children, value);
}

typedef enum ColumnKind { CHILDREN, SELF, COUNT, PERIOD, RATIO, KEY } ColumnKind;

typedef struct TextColumn {
    ColumnKind kind;
    const char *heading;
    size_t width;
    const void *subject; /* a Ratio or a SortKey */
} TextColumn;

typedef VECTOR(TextColumn) TextColumns;

/* One enormous template name must not push every other row's last column off the screen. */
enum { WIDEST_PADDING = 100 };

static void choose_columns(Report *report, TextColumns *columns)
{
    if (report->with_children)
        vector_push(columns, (TextColumn){CHILDREN, "Children", 8, nullptr});
    vector_push(columns,
                (TextColumn){SELF, report->with_children ? "Self" : "Overhead", 8, nullptr});
    if (report->options->shows_count)
        vector_push(columns, (TextColumn){COUNT, "Samples", 12, nullptr});
    if (report->options->shows_period)
        vector_push(columns, (TextColumn){PERIOD, "Period", 12, nullptr});
    vector_each(ratio, &report->ratios.all) {
        const char *heading = names_text(report->names, names_add(report->names, ratio->heading));
        vector_push(columns, (TextColumn){RATIO, heading, MAX(text_width(heading), 6), ratio});
    }
    /* In the table's own order they are read several times as fast. */
    AUTO_FREE bool *is_shown = NEW_ARRAY(bool, report->table.rows.count);
    vector_each(row, &report->rows)
        is_shown[*row] = true;
    vector_each(key, &report->options->keys) {
        size_t width = text_width(key->heading);
        for (RowId row = 0; row < report->table.rows.count && width < WIDEST_PADDING; row++) {
            size_t needed = is_shown[row] ? text_width(key_text(report, key, row)) : 0;
            width = MAX(width, MIN(needed, WIDEST_PADDING));
        }
        vector_push(columns, (TextColumn){KEY, key->heading, width, key});
    }
}

/* A stack that is already a sum says nothing of how many samples it had. */
static Figure weight_text(const Report *report, Weight weight, bool as_count)
{
    const Selection *selection = report->table.selection;
    const SampledEvent *event = &selection->profile->events.items[selection->event];
    return as_count && !(event->flags & EVENT_IS_SUMMED)
               ? figure_decimal(weight.count, 0)
               : figure_decimal(weight.period, event->decimal_places);
}

/* Nearly every row of a long table has a share that rounds to nothing, and printf is slow. */
static void append_share(Buffer *text, double share)
{
    if (share < 0.004)
        buffer_append_string(text, "0.00%");
    else
        buffer_format(text, "%.2f%%", share);
}

static const char *cell_text(Report *report, const TextColumn *column, RowId id)
{
    const Row *row = &report->table.rows.items[id];
    if (column->kind == KEY)
        return key_text(report, column->subject, id);
    report->cell.count = 0;
    double value = 0;
    if (column->kind == RATIO && !ratio_of(report, column->subject, id, &value))
        return "-";
    if (column->kind == RATIO)
        buffer_format(&report->cell, "%.2f", value);
    else if (column->kind == CHILDREN || column->kind == SELF)
        append_share(&report->cell, percent((column->kind == SELF ? row->self : row->total).period,
                                            report->whole_period));
    else
        buffer_append_string(&report->cell,
                             weight_text(report, row->self, column->kind == COUNT).text);
    return buffer_string(&report->cell);
}

/* As in perf, a separator inside a name becomes a dot. */
static void append_separated(Buffer *line, const char *text, const char *separator)
{
    for (text += strspn(text, " "); *text; text++)
        vector_push(line, *text == *separator ? '.' : (uint8_t)*text);
}

static void append_spaces(Buffer *line, size_t count)
{
    memset(vector_reserve(line, count), ' ', count);
    line->count += count;
}

/* The line is written with its last cell. */
static void print_cell(FILE *out, Report *report, const TextColumns *columns,
                       const TextColumn *column, const char *text)
{
    const char *separator = report->options->separator;
    Buffer *line = &report->line;
    bool is_last = column == &vector_last(columns);
    size_t padding =
        is_last && column->kind == KEY ? 0 : column->width - MIN(text_width(text), column->width);
    if (separator) {
        append_separated(line, text, separator);
    } else {
        append_spaces(line, column->kind == KEY ? 0 : padding);
        buffer_append_string(line, text);
        append_spaces(line, column->kind == KEY ? padding : 0);
    }
    buffer_append_string(line, is_last ? "\n" : separator ? separator : "  ");
    if (is_last) {
        fwrite(line->items, 1, line->count, out);
        line->count = 0;
    }
}

static void print_heading(FILE *out, Report *report, const TextColumns *columns)
{
    const Selection *selection = report->table.selection;
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, selection);
    fprintf(out, "# %s\n", caption.summary);
    vector_each(warning, &caption.warnings)
        fprintf(out, "# Warning: %s\n", *warning);
    fprintf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", selection->profile->totals.lost);
    fprintf(out, "# Samples: %s  of event '%s'\n",
            weight_text(report, selection->weight, true).text, caption.event);
    fprintf(out, "# Event count (approx.): %s\n#\n# ",
            weight_text(report, selection->weight, false).text);
    vector_each(column, columns)
        print_cell(out, report, columns, column, column->heading);
    if (report->options->separator)
        return;
    fputc('#', out);
    vector_each(column, columns) {
        fputs(column == columns->items ? " " : "  ", out);
        for (size_t i = 0; i < column->width; i++)
            fputc('.', out);
    }
    fputs("\n#\n", out);
}

static void print_graph(FILE *out, const Report *report, RowId row)
{
    const ReportOptions *options = report->options;
    double least = ceil((double)report->whole_period * (options->graph_percent_limit / 100));
    GraphStyle style = {report->whole_period, least < 0x1p64 ? (uint64_t)least : UINT64_MAX};
    if (rank_of(report, row).period < style.least_period)
        return;
    bool is_caller_first = chosen(options->caller_first, report->with_children);
    AUTO(call_tree_deinit) CallTree graph;
    call_graph_init(&graph, &report->table, row,
                    (GraphOptions){is_caller_first ? GRAPH_CALLER_FIRST : GRAPH_CALLEE_FIRST,
                                   report->with_children, style.least_period});
    graph_text_print(out, &graph, report->names, style);
}

void report_print(FILE *out, const Selection *selection, const ReportOptions *options)
{
    AUTO(report_deinit) Report report;
    report_init(&report, selection, options);
    AUTO_VECTOR TextColumns columns = {};
    choose_columns(&report, &columns);
    if (!options->is_quiet)
        print_heading(out, &report, &columns);
    vector_each(row, &report.rows) {
        append_spaces(&report.line, options->separator ? 0 : 2);
        vector_each(column, &columns)
            print_cell(out, &report, &columns, column, cell_text(&report, column, *row));
        if (report.with_graphs)
            print_graph(out, &report, *row);
    }
    fputc('\n', out);
}

static json_t *weight_json(Report *report, Weight weight)
{
    uint64_t key = XXH3_64bits(&weight, sizeof weight);
    json_t *object = json_incref(map_get_pointer(&report->weights, key));
    if (!object)
        map_put_pointer(&report->weights, key,
                        object = json_pack("{so so sf}", "samples", json_count(weight.count),
                                           "period", json_count(weight.period), "percent",
                                           percent(weight.period, report->whole_period)));
    return object;
}

static json_t *row_json(Report *report, RowId id)
{
    const RowKey *key = &report->table.keys.items[id];
    json_t *object = json_object();
    vector_each(column, &report->options->keys) {
        const char *text = column->parts == KEY_FUNCTION
                               ? names_function(report->names, key->function)
                               : key_text(report, column, id);
        json_object_set_new(object, column->name, json_string(text + strspn(text, " ")));
    }
    double value;
    vector_each(ratio, &report->ratios.all)
        if (ratio_of(report, ratio, id, &value))
            json_object_set_new(object,
                                names_text(report->names, names_add(report->names, ratio->heading)),
                                json_real(value));
    if (report->table.parts & KEY_FUNCTION)
        json_object_set_new(object, "inlined", json_boolean(key->is_inlined));
    json_object_set_new(object, "self", weight_json(report, report->table.rows.items[id].self));
    json_object_set_new(object, "children",
                        weight_json(report, report->table.rows.items[id].total));
    return object;
}

json_t *report_json(const Selection *selection, const ReportOptions *options)
{
    AUTO(report_deinit) Report report;
    report_init(&report, selection, options);
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, selection);
    json_t *rows = json_array();
    vector_each(row, &report.rows)
        json_array_append_new(rows, row_json(&report, *row));
    return json_pack("{ss so so so so so so}", "name", caption.event, "samples",
                     json_count(selection->weight.count), "period",
                     json_count(selection->weight.period), "lost",
                     json_count(selection->profile->totals.lost), "incomplete",
                     json_count(selection->trust.incomplete), "warnings",
                     json_strings(&caption.warnings), "rows", rows);
}
