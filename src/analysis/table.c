#include "analysis/table.h"

static uint32_t kept(const Table *table, KeyPart part, uint32_t value)
{
    return table->parts & part ? value : 0;
}

static LabelId chosen_fields(Table *table, const Sample *sample)
{
    const Label *labels = table->selection->profile->labels.items;
    AUTO_VECTOR IdList chosen = {};
    for (LabelId id = sample->labels; id; id = labels[id].previous)
        if (table->parts & KEY_ALL_FIELDS || id_list_contains(table->field_names, labels[id].name))
            vector_push(&chosen, id);
    LabelId last = 0;
    for (; chosen.count; chosen.count--) {
        Label label = labels[vector_last(&chosen)];
        label.previous = last;
        last = intern(&table->fields, label);
    }
    return last;
}

static RowKey group_of(Table *table, const Sample *sample)
{
    const Thread *thread = &table->selection->profile->threads.items[sample->thread];
    return (RowKey){.thread_name = kept(table, KEY_THREAD_NAME, thread->name),
                    .pid = kept(table, KEY_PID, thread->pid),
                    .tid = kept(table, KEY_TID, thread->tid),
                    .cpu = kept(table, KEY_CPU, sample->cpu),
                    .fields = table->parts & KEY_FIELDS ? chosen_fields(table, sample) : 0};
}

static uint32_t group_label(void *context, const Sample *sample)
{
    Table *table = context;
    uint32_t *label = &table->label_of_thread[sample->thread];
    if (!*label || table->parts & (KEY_CPU | KEY_FIELDS))
        *label = intern(&table->labels, group_of(table, sample));
    return *label;
}

/* The tree always knows functions, for call graphs and filters, even where the rows do not. */
static uint32_t location_label(void *context, LocationId id)
{
    Table *table = context;
    const Location *location = &table->selection->profile->locations.items[id];
    uint32_t *label = &table->label_of_location[id];
    if (!*label)
        *label = intern(&table->labels, (RowKey){.function = location->function,
                                                 .file = kept(table, KEY_FILE, location->file),
                                                 .line = kept(table, KEY_LINE, location->line),
                                                 .is_inlined = location->inlined_into != 0});
    return *label;
}

/* Each branch counts once, as a stack of one frame. */
static void add_branches(Table *table)
{
    const Selection *selection = table->selection;
    const Profile *profile = selection->profile;
    vector_each(index, &selection->samples) {
        const Sample *sample = &profile->samples.items[*index];
        RowKey group = group_of(table, sample);
        for (BranchId id = sample->branches; id; id = profile->branches.items[id].previous) {
            const Branch *branch = &profile->branches.items[id];
            FunctionId target =
                profile->locations.items[selection_location(selection, branch->to)].function;
            group.target_function = kept(table, KEY_TARGET_FUNCTION, target);
            group.target_module =
                kept(table, KEY_TARGET_MODULE, profile->functions.items[target].module);
            group.prediction = kept(table, KEY_PREDICTION, branch->flags);
            NodeId node = call_tree_child(&table->tree, 0, intern(&table->labels, group));
            node =
                call_tree_child(&table->tree, node,
                                location_label(table, selection_location(selection, branch->from)));
            weight_add(&table->tree.self.items[node], (Weight){1, 1});
        }
    }
}

static void build_tree(Table *table)
{
    const Profile *profile = table->selection->profile;
    table->incomplete_label = intern(&table->labels, (RowKey){.function = UINT32_MAX});
    table->label_of_thread = NEW_ARRAY(uint32_t, profile->threads.count);
    table->label_of_location = NEW_ARRAY(uint32_t, profile->locations.count);
    call_tree_init(&table->tree);
    if (table->parts & KEY_BRANCH)
        add_branches(table);
    else
        call_tree_add_samples(
            &table->tree, table->selection,
            &(TreeLabels){group_label, table->incomplete_label, location_label, table, nullptr});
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

void table_count_rows(Table *table)
{
    interned_free(&table->keys);
    table->rows.count = 0;
    Tally tally = {table, .labels = NEW_ARRAY(LabelState, table->labels.count)};
    call_tree_walk(&table->tree, (TreeVisitor){enter, leave, &tally});
    free(tally.labels);
    vector_free(&tally.open_count);
}

void table_init(Table *table, const Selection *selection, unsigned parts, const IdList *field_names)
{
    *table = (Table){selection, parts, .field_names = field_names};
    vector_push(&table->fields, (Label){});
    build_tree(table);
    table->nodes = NEW_ARRAY(NodeInRow, table->tree.edges.count);
    table_count_rows(table);
}

void table_deinit(Table *table)
{
    interned_free(&table->fields);
    interned_free(&table->keys);
    interned_free(&table->labels);
    vector_free(&table->rows);
    call_tree_deinit(&table->tree);
    free(table->nodes);
    free(table->label_of_thread);
    free(table->label_of_location);
}
