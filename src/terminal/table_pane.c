#include "terminal/table_pane.h"

enum { ROWS_MEASURED = 200, DEEPEST_CHAIN = 500, SHARE_WIDTH = 10, INDENT = 2 };

static const char *cell_text(TablePane *pane, const SortKey *key, RowId row)
{
    pane->cell.count = 0;
    key->format(&pane->cell, &pane->table, key, &pane->table.keys.items[row]);
    return buffer_string(&pane->cell);
}

/* Every column's text together. */
static const char *row_text(TablePane *pane, RowId row)
{
    pane->cell.count = 0;
    vector_each(key, pane->keys) {
        key->format(&pane->cell, &pane->table, key, &pane->table.keys.items[row]);
        vector_push(&pane->cell, ' ');
    }
    return buffer_string(&pane->cell);
}

static uint64_t path_through(uint64_t path, const char *name)
{
    return XXH3_64bits_withSeed(name, strlen(name), path) | 1;
}

static const char *branch_name(const TablePane *pane, FunctionId function)
{
    return function ? names_function(pane->table.selection->names, function) : INCOMPLETE_MARK;
}

/* A node of the table's tree, and the part of its weight that the branch is about. */
typedef struct Stem {
    NodeId node;
    FunctionId function;
    uint64_t period;
} Stem;

typedef VECTOR(Stem) Stems;

static void add_stem(const Table *table, Stems *stems, NodeId node, uint64_t period)
{
    uint32_t label = call_tree_label(&table->tree, node);
    vector_push(stems,
                (Stem){node,
                       label == table->incomplete_label ? 0 : table->labels.items[label].function,
                       period});
}

static void step(const TablePane *pane, const Stem *from, size_t count, Stems *next)
{
    const Table *table = &pane->table;
    for (const Stem *stem = from; stem < from + count; stem++) {
        NodeId parent = call_tree_parent(&table->tree, stem->node);
        if (pane->shows_callees)
            call_tree_each_child(child, &table->tree, stem->node)
                add_stem(table, next, *child, table->tree.total[*child].period);
        else if (table_is_frame(table, parent))
            add_stem(table, next, parent, stem->period);
    }
}

static bool leads_on(const TablePane *pane, const Stem *stems, size_t count)
{
    const CallTree *tree = &pane->table.tree;
    for (const Stem *stem = stems; stem < stems + count; stem++)
        if (pane->shows_callees ? tree->first_child[stem->node + 1] > tree->first_child[stem->node]
                                : table_is_frame(&pane->table, call_tree_parent(tree, stem->node)))
            return true;
    return false;
}

static int by_function(const void *left, const void *right)
{
    return COMPARE(((const Stem *)left)->function, ((const Stem *)right)->function);
}

typedef struct Bundle {
    size_t first, count;
    uint64_t period;
} Bundle;

static int heaviest_bundle_first(const void *left_bundle, const void *right_bundle)
{
    const Bundle *left = left_bundle, *right = right_bundle;
    int order = COMPARE(right->period, left->period);
    return order ? order : COMPARE(left->first, right->first);
}

/* A sole branch opens by itself, and is not indented further. */
static void add_branches(TablePane *pane, TableLine above, const Stem *from, size_t count,
                         size_t chain_length)
{
    AUTO_VECTOR Stems stems = {};
    step(pane, from, count, &stems);
    vector_sort(&stems, by_function);
    AUTO_VECTOR VECTOR(Bundle) bundles = {};
    for (size_t i = 0; i < stems.count; i++) {
        if (!i || stems.items[i].function != stems.items[i - 1].function)
            vector_push(&bundles, (Bundle){.first = i});
        vector_last(&bundles).count++;
        vector_last(&bundles).period += stems.items[i].period;
    }
    vector_sort(&bundles, heaviest_bundle_first);
    bool is_sole = bundles.count == 1 && chain_length < DEEPEST_CHAIN;
    vector_each(bundle, &bundles) {
        const Stem *first = stems.items + bundle->first;
        uint64_t path = path_through(above.path, branch_name(pane, first->function));
        bool is_open = is_sole || map_get(&pane->open, path);
        TableLine line = {above.row,
                          first->function,
                          bundle->period,
                          path,
                          above.depth + !(is_sole && above.mark == ' '),
                          is_sole || !leads_on(pane, first, bundle->count) ? ' '
                          : is_open                                        ? '-'
                                                                           : '+'};
        vector_push(&pane->lines, line);
        if (is_open)
            add_branches(pane, line, first, bundle->count, is_sole ? chain_length + 1 : 0);
    }
}

static uint64_t path_of_row(TablePane *pane, RowId row)
{
    vector_cover(&pane->paths, row);
    if (!pane->paths.items[row])
        pane->paths.items[row] = path_through(0, row_text(pane, row));
    return pane->paths.items[row];
}

static void add_row(TablePane *pane, RowId row)
{
    const Table *table = &pane->table;
    /* Naming every row would be most of the time, so it waits until something depends on it. */
    TableLine line = {row,
                      .path = pane->open.count || pane->cursor_path ? path_of_row(pane, row) : 0};
    line.mark = map_get(&pane->open, line.path) ? '-' : '+';
    vector_push(&pane->lines, line);
    if (line.mark == '+')
        return;
    AUTO_VECTOR Stems stems = {};
    for (NodeId node = table->rows.items[row].first_node; node; node = table->nodes[node].next)
        if (table->nodes[node].is_outermost)
            add_stem(table, &stems, node, table->tree.total[node].period);
    add_branches(pane, line, stems.items, stems.count, 0);
}

static int by_rank(const void *left_id, const void *right_id, void *context)
{
    const TablePane *pane = context;
    RowId left = *(const RowId *)left_id, right = *(const RowId *)right_id;
    const Row *rows = pane->table.rows.items;
    const RowKey *keys = pane->table.keys.items;
    const Names *names = pane->table.selection->names;
    int order = pane->ranking == RANK_BY_NAME ? strcmp(names_function(names, keys[left].function),
                                                       names_function(names, keys[right].function))
                : pane->ranking == RANK_BY_OVERHEAD
                    ? COMPARE(rows[right].self.period, rows[left].self.period)
                    : 0;
    order = order ? order : COMPARE(rows[right].total.period, rows[left].total.period);
    return order ? order : COMPARE(left, right);
}

static void measure_columns(TablePane *pane, const IdList *rows)
{
    pane->widths.count = 0;
    vector_each(key, pane->keys) {
        size_t width = text_width(key->heading);
        for (size_t i = 0; i < MIN(rows->count, ROWS_MEASURED); i++) {
            size_t needed = text_width(cell_text(pane, key, rows->items[i]));
            width = MAX(width, needed);
        }
        vector_push(&pane->widths, (uint32_t)width);
    }
}

static void rank_rows(TablePane *pane)
{
    pane->order.count = 0;
    for (RowId row = 0; row < pane->table.rows.count; row++)
        if (percent(pane->table.rows.items[row].total.period, pane->whole_period) >=
            pane->percent_limit)
            vector_push(&pane->order, row);
    if (pane->order.count)
        qsort_r(pane->order.items, pane->order.count, sizeof(RowId), by_rank, pane);
    pane->ordered_by = pane->ranking;
}

void table_pane_lay_out(TablePane *pane)
{
    if (pane->ordered_by != pane->ranking)
        rank_rows(pane);
    AUTO_VECTOR IdList rows = {};
    vector_each(row, &pane->order)
        if (!pane->search || !*pane->search || strcasestr(row_text(pane, *row), pane->search))
            vector_push(&rows, *row);
    measure_columns(pane, &rows);
    pane->lines.count = pane->scroller.cursor = 0;
    vector_each(row, &rows)
        add_row(pane, *row);
    for (size_t i = 0; i < pane->lines.count && pane->cursor_path; i++)
        if (pane->lines.items[i].path == pane->cursor_path)
            pane->scroller.cursor = i;
}

void table_pane_load(TablePane *pane, const Selection *selection, const SortKeys *keys)
{
    pane->keys = keys;
    sort_keys_make_table(keys, selection, &pane->table);
    pane->whole_period = pane->table.tree.total[0].period;
    rank_rows(pane);
    table_pane_lay_out(pane);
}

void table_pane_refilter(TablePane *pane)
{
    table_count_rows(&pane->table);
    pane->paths.count = 0;
    rank_rows(pane);
    table_pane_lay_out(pane);
}

void table_pane_unload(TablePane *pane)
{
    table_deinit(&pane->table);
    pane->table = (Table){};
    pane->keys = nullptr;
    pane->lines.count = pane->order.count = pane->paths.count = 0;
}

void table_pane_deinit(TablePane *pane)
{
    table_pane_unload(pane);
    vector_free(&pane->lines);
    vector_free(&pane->order);
    vector_free(&pane->paths);
    vector_free(&pane->widths);
    vector_free(&pane->cell);
    map_deinit(&pane->open);
}

/* The last column gets what is left, and no other more than a fifth. */
static int width_of(const TablePane *pane, const SortKey *key, int column)
{
    int whole = pane->scroller.area.width;
    return key == &vector_last(pane->keys)
               ? whole - column
               : MIN((int)pane->widths.items[key - pane->keys->items], whole / 5);
}

static int draw_share(const TablePane *pane, int row, int column, uint64_t period, bool is_chosen)
{
    double share = percent(period, pane->whole_period);
    AUTO_FREE char *text = string_format("%7.2f%%", share);
    return screen_put(row, column, SHARE_WIDTH, is_chosen ? STYLE_CHOSEN : style_of_share(share),
                      text);
}

static void draw_line(TablePane *pane, const TableLine *line, int row, bool is_chosen)
{
    const Profile *profile = pane->table.selection->profile;
    FunctionId function = line->depth ? line->function : pane->table.keys.items[line->row].function;
    bool in_kernel =
        profile->modules.items[profile->functions.items[function].module].kind == BINARY_KERNEL;
    Style style = is_chosen ? STYLE_CHOSEN : in_kernel ? STYLE_KERNEL : STYLE_PLAIN;
    screen_put(row, 0, pane->scroller.area.width, style, "");
    if (line->depth) {
        int column = draw_share(pane, row, INDENT + SHARE_WIDTH, line->period, is_chosen);
        AUTO_FREE char *text = string_format(
            "%*s%c %s", MIN(INDENT * (int)(line->depth - 1), pane->scroller.area.width / 3), "",
            line->mark, branch_name(pane, line->function));
        screen_put(row, column, 0, style, text);
        return;
    }
    const Row *weights = &pane->table.rows.items[line->row];
    int column =
        screen_put(row, 0, INDENT, is_chosen ? style : STYLE_FAINT, (char[]){line->mark, 0});
    column = draw_share(pane, row, column, weights->self.period, is_chosen);
    column = draw_share(pane, row, column, weights->total.period, is_chosen);
    vector_each(key, pane->keys)
        column = INDENT + screen_put(row, column, width_of(pane, key, column), style,
                                     cell_text(pane, key, line->row));
}

void table_pane_draw(TablePane *pane, Area area)
{
    scroller_settle(&pane->scroller, pane->lines.count,
                    (Area){area.top + 1, area.height - 1, area.width});
    screen_put(area.top, 0, area.width, STYLE_BAR, "");
    int column = screen_put(area.top, INDENT, SHARE_WIDTH, STYLE_BAR,
                            pane->ranking == RANK_BY_OVERHEAD ? "Overhead▾" : "Overhead");
    column = screen_put(area.top, column, SHARE_WIDTH, STYLE_BAR,
                        pane->ranking == RANK_BY_CHILDREN ? "Children▾" : "Children");
    vector_each(key, pane->keys)
        column = INDENT +
                 screen_put(area.top, column, width_of(pane, key, column), STYLE_BAR, key->heading);
    scroller_each(index, &pane->scroller, pane->lines.count)
        draw_line(pane, &pane->lines.items[index], scroller_row(&pane->scroller, index),
                  index == pane->scroller.cursor);
    if (!pane->lines.count)
        screen_put(area.top + 1, INDENT, 0, STYLE_FAINT,
                   pane->table.rows.count ? "Nothing matches." : "No samples yet.");
}

static uint64_t path_at_cursor(TablePane *pane)
{
    const TableLine *line = &pane->lines.items[pane->scroller.cursor];
    return line->path ? line->path : path_of_row(pane, line->row);
}

static void set_open(TablePane *pane, bool is_open)
{
    pane->cursor_path = path_at_cursor(pane);
    if (is_open)
        map_put(&pane->open, pane->cursor_path, true);
    else
        map_remove(&pane->open, pane->cursor_path);
    table_pane_lay_out(pane);
}

bool table_pane_press(TablePane *pane, Press press)
{
    if (!pane->lines.count)
        return false;
    if (press.key == PRESS_CLICK && press.row == pane->scroller.area.top - 1) {
        pane->ranking = (Ranking)MIN(MAX(press.column - INDENT, 0) / SHARE_WIDTH, RANK_BY_NAME);
    } else if (press.key == 'c') {
        pane->shows_callees ^= true;
    } else if (scroller_move(&pane->scroller, pane->lines.count, &press)) {
        pane->cursor_path = pane->scroller.cursor ? path_at_cursor(pane) : 0;
        return true;
    } else if (press.key == PRESS_ENTER || press.key == PRESS_RIGHT || press.key == '+') {
        set_open(pane,
                 press.key == PRESS_RIGHT || pane->lines.items[pane->scroller.cursor].mark != '-');
        return true;
    } else if (press.key == PRESS_LEFT) {
        /* It closes the nearest line that is open, at or above the cursor, and holds the cursor. */
        const TableLine *at = &pane->lines.items[pane->scroller.cursor], *line = at;
        while (line->depth && (line->mark != '-' || (line != at && line->depth >= at->depth)))
            line--;
        pane->scroller.cursor = (size_t)(line - pane->lines.items);
        set_open(pane, false);
        return true;
    } else {
        return false;
    }
    table_pane_lay_out(pane);
    return true;
}

FunctionId table_pane_function(const TablePane *pane)
{
    if (!pane->lines.count)
        return 0;
    const Table *table = &pane->table;
    const TableLine *line = &pane->lines.items[pane->scroller.cursor];
    if (line->depth)
        return line->function;
    NodeId node = table->rows.items[line->row].first_node;
    return table->parts & (KEY_FUNCTION | KEY_LINE)
               ? table->labels.items[call_tree_label(&table->tree, node)].function
               : 0;
}

ModuleId table_pane_module(const TablePane *pane)
{
    FunctionId function = table_pane_function(pane);
    return function ? pane->table.selection->profile->functions.items[function].module
           : pane->lines.count
               ? pane->table.keys.items[pane->lines.items[pane->scroller.cursor].row].module
               : 0;
}
