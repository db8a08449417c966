#include "terminal/flame_pane.h"

#include <math.h>

constexpr int MATCH_COLOUR = 0xf08be0;
constexpr int ROWS_UNDER_CURSOR = 3;
constexpr int TRUNK_PERCENT = 90;

static const char *name_of(const FlamePane *pane, NodeId node)
{
    return node ? names_text(pane->selection->names, call_tree_label(&pane->tree, node)) : "all";
}

static uint64_t weight_of(const FlamePane *pane, NodeId node)
{
    return pane->tree.total[node].period;
}

static int depth_of(const FlamePane *pane, NodeId node)
{
    int depth = 0;
    for (; node; node = call_tree_parent(&pane->tree, node))
        depth++;
    return depth;
}

/* The node itself if it has none. */
static NodeId heaviest_child(const FlamePane *pane, NodeId node)
{
    NodeId best = node;
    call_tree_each_child(child, &pane->tree, node)
        best = best == node || weight_of(pane, *child) > weight_of(pane, best) ? *child : best;
    return best;
}

static void remember(const FlamePane *pane, NodeId node, StringList *path)
{
    for (; node; node = call_tree_parent(&pane->tree, node))
        vector_push(path, string_copy(name_of(pane, node)));
}

/* As far along the path as there still is one. */
static NodeId recall(const FlamePane *pane, StringList *path)
{
    NodeId node = 0;
    for (size_t left = path->count, was = SIZE_MAX; left && node != was; left--) {
        was = node;
        call_tree_each_child(child, &pane->tree, (NodeId)was)
            node = string_equals(name_of(pane, *child), path->items[left - 1]) ? *child : node;
    }
    string_list_deinit(path);
    return node;
}

void flame_pane_load(FlamePane *pane, const Selection *selection)
{
    pane->selection = selection;
    flame_tree_init(&pane->tree, selection, (FlameLabels){});
    palette_init(&pane->palette, selection->names);
    pane->focus = recall(pane, &pane->focus_path);
    pane->cursor = recall(pane, &pane->cursor_path);
    /* It opens where the trunk first forks, which in a deep stack is far above the root. */
    for (NodeId next; !pane->has_moved &&
                      (next = heaviest_child(pane, pane->cursor)) != pane->cursor &&
                      percent(weight_of(pane, next), weight_of(pane, 0)) >= TRUNK_PERCENT;)
        pane->cursor = next;
}

void flame_pane_unload(FlamePane *pane)
{
    if (!pane->selection)
        return;
    remember(pane, pane->focus, &pane->focus_path);
    remember(pane, pane->has_moved ? pane->cursor : 0, &pane->cursor_path);
    call_tree_deinit(&pane->tree);
    palette_deinit(&pane->palette);
    pane->selection = nullptr;
    pane->boxes.count = 0;
}

void flame_pane_deinit(FlamePane *pane)
{
    flame_pane_unload(pane);
    string_list_deinit(&pane->focus_path);
    string_list_deinit(&pane->cursor_path);
    vector_free(&pane->boxes);
}

/* Row by row, and from left to right. A box of under half a column is left out. */
static void lay_out(FlamePane *pane, int width)
{
    pane->boxes.count = 0;
    int depth = depth_of(pane, pane->focus);
    vector_cover(&pane->boxes, (size_t)depth);
    for (NodeId node = pane->focus; depth >= 0; node = call_tree_parent(&pane->tree, node), depth--)
        pane->boxes.items[depth] = (FlameBox){node, depth, 0, width};
    for (size_t i = pane->boxes.count - 1; i < pane->boxes.count; i++) {
        FlameBox parent = pane->boxes.items[i];
        double scale = parent.width / (double)MAX(weight_of(pane, parent.node), 1),
               left = parent.column;
        call_tree_each_child(child, &pane->tree, parent.node) {
            double exact = (double)weight_of(pane, *child) * scale;
            int column = (int)lround(left), end = (int)lround(left + exact);
            if (exact < 0.5 || end == column)
                continue;
            left += exact;
            vector_push(&pane->boxes, (FlameBox){*child, parent.depth + 1, column, end - column});
        }
    }
}

static const FlameBox *box_at_cursor(FlamePane *pane)
{
    for (;; pane->cursor = call_tree_parent(&pane->tree, pane->cursor))
        vector_each(box, &pane->boxes)
            if (box->node == pane->cursor)
                return box;
}

static void draw_box(FlamePane *pane, const FlameBox *box, int row)
{
    const char *name = name_of(pane, box->node);
    bool is_match = pane->search && *pane->search && strcasestr(name, pane->search);
    /* Neighbours can be of one colour, so each starts with an edge. */
    AUTO_FREE char *text = string_format("▏%s", box->width > 2 ? name : "");
    uint32_t colour =
        is_match
            ? MATCH_COLOUR
            : palette_colour(&pane->palette, call_tree_label(&pane->tree, box->node), !box->node);
    if (box->node == pane->cursor || !screen_put_on(row, box->column, box->width, colour, text))
        screen_put(row, box->column, box->width,
                   box->node == pane->cursor ? STYLE_CHOSEN
                   : is_match                ? STYLE_HOT
                                             : STYLE_BAR,
                   text);
}

void flame_pane_draw(FlamePane *pane, Area area)
{
    lay_out(pane, area.width);
    int rows = MAX(area.height - 1, 1), depth = box_at_cursor(pane)->depth;
    int most = MIN(depth, MAX(vector_last(&pane->boxes).depth + 1 - rows, 0));
    pane->lowest_depth =
        pane->has_moved ? pane->lowest_depth : depth - MIN(depth, ROWS_UNDER_CURSOR);
    pane->lowest_depth = MAX(MIN(pane->lowest_depth, most), depth + 1 - rows);
    pane->bottom_row = area.top + rows - 1;
    vector_each(box, &pane->boxes)
        if (box->depth >= pane->lowest_depth && box->depth < pane->lowest_depth + rows)
            draw_box(pane, box, pane->bottom_row - (box->depth - pane->lowest_depth));
    AUTO_FREE char *details =
        string_format("%.2f%% in all, %.2f%% itself:  %s",
                      percent(weight_of(pane, pane->cursor), weight_of(pane, 0)),
                      percent(pane->tree.self.items[pane->cursor].period, weight_of(pane, 0)),
                      name_of(pane, pane->cursor));
    screen_put(pane->bottom_row + 1, 0, area.width, STYLE_STRONG, details);
}

static bool click(FlamePane *pane, Press press)
{
    vector_each(box, &pane->boxes) {
        if (box->depth != pane->lowest_depth + pane->bottom_row - press.row ||
            press.row > pane->bottom_row || press.column < box->column ||
            press.column >= box->column + box->width)
            continue;
        pane->focus = box->node == pane->cursor ? box->node : pane->focus;
        pane->cursor = box->node;
        return true;
    }
    return false;
}

/* The widest box that stands on this one. */
static NodeId above(const FlamePane *pane, const FlameBox *under)
{
    const FlameBox *best = under;
    for (const FlameBox *box = under + 1; box <= &vector_last(&pane->boxes); box++)
        if (call_tree_parent(&pane->tree, box->node) == under->node &&
            (best == under || box->width > best->width))
            best = box;
    return best->node;
}

bool flame_pane_press(FlamePane *pane, Press press)
{
    if (!pane->boxes.count)
        return false;
    const FlameBox *box = box_at_cursor(pane);
    int key = press.key;
    if (key == PRESS_UP || key == 'k')
        pane->cursor = above(pane, box);
    else if (key == PRESS_DOWN || key == 'j')
        pane->cursor = pane->cursor ? call_tree_parent(&pane->tree, pane->cursor) : 0;
    else if (key == PRESS_LEFT || key == 'h')
        pane->cursor = box->depth && box[-1].depth == box->depth ? box[-1].node : box->node;
    else if (key == PRESS_RIGHT || key == 'l')
        pane->cursor = box < &vector_last(&pane->boxes) && box[1].depth == box->depth ? box[1].node
                                                                                      : box->node;
    else if (key == PRESS_ENTER)
        pane->focus = pane->cursor;
    else if ((key == PRESS_ESCAPE || key == PRESS_BACKSPACE) && pane->focus)
        pane->focus = 0;
    else if (key != PRESS_CLICK || !click(pane, press))
        return false;
    return pane->has_moved = true;
}

NameId flame_pane_name(const FlamePane *pane)
{
    return call_tree_label(&pane->tree, pane->cursor);
}
