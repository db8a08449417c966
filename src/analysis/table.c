#include "analysis/table.h"

static uint32_t kept(const Table *table, KeyPart part, uint32_t value)
{
    return table->parts & part ? value : 0;
}

static NodeId root_of(void *context, CallTree *tree, const Sample *sample)
{
    Table *table = context;
    const Thread *thread = &table->selection->profile->threads.items[sample->thread];
    RowKey key = {.thread_name = kept(table, KEY_THREAD_NAME, thread->name),
                  .pid = kept(table, KEY_PID, thread->pid),
                  .tid = kept(table, KEY_TID, thread->tid),
                  .cpu = kept(table, KEY_CPU, sample->cpu)};
    NodeId root = call_tree_child(tree, 0, intern(&table->labels, key));
    return stack_end_is_incomplete(sample->end)
               ? call_tree_child(tree, root, table->incomplete_label)
               : root;
}

/* The tree always knows functions, for call graphs and filters, even where the rows do not. */
static void build_tree(Table *table)
{
    const Profile *profile = table->selection->profile;
    table->incomplete_label = intern(&table->labels, (RowKey){.function = UINT32_MAX});
    AUTO_FREE uint32_t *labels = NEW_ARRAY(uint32_t, profile->locations.count);
    vector_each(location, &profile->locations)
        labels[location - profile->locations.items] =
            intern(&table->labels, (RowKey){.function = location->function,
                                            .file = kept(table, KEY_FILE, location->file),
                                            .line = kept(table, KEY_LINE, location->line),
                                            .is_inlined = location->inlined_into != 0});
    call_tree_init(&table->tree);
    call_tree_add_samples(&table->tree, table->selection, &(TreeLabels){labels, root_of, table});
    call_tree_finish(&table->tree);
}

enum { NO_ROW = UINT32_MAX };

typedef struct LabelState {
    NodeId group; /* for which `row` was worked out */
    RowId row;
} LabelState;

typedef struct Tally {
    Table *table;
    NodeId group;
    LabelState *labels;
    IdList open_count; /* by row: how many of its nodes are on the path */
} Tally;

static RowId find_row(Table *table, NodeId group, uint32_t label)
{
    const Selection *selection = table->selection;
    const RowKey *code = &table->labels.items[label];
    if (label == table->incomplete_label ||
        !filter_accepts_function(selection->filter, selection->names, code->function))
        return NO_ROW;
    RowKey key = table->labels.items[call_tree_label(&table->tree, group)];
    key.module = kept(table, KEY_MODULE | KEY_FUNCTION,
                      selection->profile->functions.items[code->function].module);
    /* Code with no source line is told apart by its function. */
    bool by_function = table->parts & KEY_FUNCTION || (table->parts & KEY_LINE && !code->line);
    key.function = by_function ? code->function : 0;
    key.is_inlined = by_function && code->is_inlined;
    key.file = code->file;
    key.line = code->line;
    return intern(&table->keys, key);
}

static RowId row_of(Tally *tally, NodeId node)
{
    Table *table = tally->table;
    if (!table_is_frame(table, node))
        return NO_ROW;
    uint32_t label = call_tree_label(&table->tree, node);
    LabelState *state = &tally->labels[label];
    if (state->group != tally->group)
        *state = (LabelState){tally->group, find_row(table, tally->group, label)};
    return state->row;
}

static bool enter(void *context, NodeId node, size_t depth)
{
    Tally *tally = context;
    Table *table = tally->table;
    if (depth == 1)
        tally->group = node;
    RowId id = row_of(tally, node);
    if (id == NO_ROW)
        return true;
    vector_cover(&table->rows, id);
    vector_cover(&tally->open_count, id);
    Row *row = &table->rows.items[id];
    bool is_outermost = tally->open_count.items[id]++ == 0;
    weight_add(&row->self, table->tree.self.items[node]);
    if (is_outermost)
        weight_add(&row->total, table->tree.total[node]);
    table->nodes[node] = (NodeInRow){row->first_node, is_outermost};
    row->first_node = node;
    return true;
}

static void leave(void *context, NodeId node)
{
    Tally *tally = context;
    RowId id = row_of(tally, node);
    if (id != NO_ROW)
        tally->open_count.items[id]--;
}

void table_init(Table *table, const Selection *selection, unsigned parts)
{
    *table = (Table){selection, .parts = parts};
    build_tree(table);
    table->nodes = NEW_ARRAY(NodeInRow, table->tree.edges.count);
    Tally tally = {table, .labels = NEW_ARRAY(LabelState, table->labels.count)};
    call_tree_walk(&table->tree, (TreeVisitor){enter, leave, &tally});
    free(tally.labels);
    vector_free(&tally.open_count);
}

void table_deinit(Table *table)
{
    interned_free(&table->keys);
    interned_free(&table->labels);
    vector_free(&table->rows);
    call_tree_deinit(&table->tree);
    free(table->nodes);
}
