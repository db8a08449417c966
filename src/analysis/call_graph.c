#include "analysis/call_graph.h"

static uint32_t graph_label(const void *context, NodeId node)
{
    const Table *table = context;
    uint32_t label = call_tree_label(&table->tree, node);
    const RowKey *key = &table->labels.items[label];
    return !table_is_frame(table, node)       ? NO_LABEL
           : label == table->incomplete_label ? GRAPH_INCOMPLETE
                                              : 2 * key->function + key->is_inlined;
}

/* From its outermost caller down to the node, with the node's own weight. */
static void add_path(CallTree *graph, const Table *table, NodeId node)
{
    Weight weight = table->tree.self.items[node];
    AUTO_VECTOR IdList path = {};
    for (; weight.count && table_is_frame(table, node); node = call_tree_parent(&table->tree, node))
        vector_push(&path, graph_label(table, node));
    NodeId end = 0;
    for (; path.count; path.count--)
        end = call_tree_child(graph, end, vector_last(&path));
    weight_add(&graph->self.items[end], weight);
}

typedef VECTOR(Graft) Grafts;

/* Merges one level at a time, so that a branch's whole weight is known before it is followed. */
static void add_callees(CallTree *graph, const Table *table, Grafts *level, uint64_t least_period)
{
    const CallTree *tree = &table->tree;
    AUTO_VECTOR Grafts next = {};
    AUTO_VECTOR VECTOR(uint64_t) totals = {};
    while (level->count) {
        next.count = 0;
        vector_each(graft, level) {
            call_tree_each_child(child, tree, graft->from) {
                NodeId onto = call_tree_child(graph, graft->onto, graph_label(table, *child));
                vector_cover(&totals, onto);
                totals.items[onto] += tree->total[*child].period;
                vector_push(&next, (Graft){*child, onto, tree->total[*child]});
            }
        }
        level->count = 0;
        vector_each(graft, &next) {
            bool is_followed = totals.items[graft->onto] >= least_period;
            weight_add(&graph->self.items[graft->onto],
                       is_followed ? tree->self.items[graft->from] : graft->weight);
            if (is_followed)
                vector_push(level, *graft);
        }
    }
}

static int heaviest_first(const void *left_id, const void *right_id, void *context)
{
    const CallTree *graph = context;
    NodeId left = *(const NodeId *)left_id, right = *(const NodeId *)right_id;
    int order = COMPARE(graph->total[right].period, graph->total[left].period);
    return order ? order : COMPARE(left, right);
}

void call_graph_init(CallTree *graph, const Table *table, RowId row, GraphOptions options)
{
    const CallTree *tree = &table->tree;
    call_tree_init(graph);
    AUTO_VECTOR Grafts grafts = {};
    bool goes_up = options.order == GRAPH_CALLEE_FIRST;
    for (NodeId node = table->rows.items[row].first_node; node; node = table->nodes[node].next) {
        Weight weight = options.with_children ? tree->total[node] : tree->self.items[node];
        if (!weight.count || (options.with_children && !table->nodes[node].is_outermost))
            continue;
        if (!goes_up)
            add_path(graph, table, node);
        if (goes_up || weight.count > tree->self.items[node].count)
            vector_push(&grafts,
                        (Graft){node,
                                goes_up ? 0 : call_tree_child(graph, 0, graph_label(table, node)),
                                weight});
    }
    if (goes_up)
        call_tree_add_reversed(graph, grafts.items, grafts.count,
                               &(Reversal){tree, graph_label, table, {options.least_period, 0}});
    else
        add_callees(graph, table, &grafts, options.least_period);
    call_tree_finish(graph);
    call_tree_sort(graph, heaviest_first, graph);
}
