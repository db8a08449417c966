/* The rows of a report: samples grouped by some keys, with their own and their inclusive weight. */
#pragma once

#include "analysis/call_tree.h"

typedef enum KeyPart {
    KEY_THREAD_NAME = 1,
    KEY_PID = 2,
    KEY_TID = 4,
    KEY_CPU = 8,
    KEY_MODULE = 16,
    KEY_FUNCTION = 32,
    KEY_FILE = 64,
    KEY_LINE = 128,
    KEY_FIELDS = 1 << 8,
    KEY_ALL_FIELDS = 1 << 9,
    KEY_BRANCH = 1 << 10, /* rows count branches, and the code above is their source */
    KEY_TARGET_MODULE = 1 << 11,
    KEY_TARGET_FUNCTION = 1 << 12,
    KEY_PREDICTION = 1 << 13,
} KeyPart;

/* The parts that the table is not grouped by are zero. */
typedef struct RowKey {
    StringId thread_name;
    uint32_t pid, tid, cpu;
    ModuleId module;
    FunctionId function;
    StringId file;
    uint32_t line;
    uint32_t is_inlined;
    LabelId fields; /* in the table's own `fields` */
    ModuleId target_module;
    FunctionId target_function;
    uint32_t prediction;
} RowKey;

typedef uint32_t RowId;

typedef struct Row {
    Weight self;
    Weight total;      /* each sample counts once, however often its stack recurses */
    NodeId first_node; /* of the tree's nodes that belong to this row */
} Row;

typedef struct NodeInRow {
    NodeId next;
    bool is_outermost; /* no caller of it belongs to the same row */
} NodeInRow;

typedef struct Table {
    const Selection *selection;
    unsigned parts;
    const IdList *field_names;
    INTERNED(Label) fields;
    INTERNED(RowKey) keys; /* by row */
    VECTOR(Row) rows;
    /* The tree has the groups of threads first, and then frames. Its labels index `labels`. */
    CallTree tree;
    INTERNED(RowKey) labels;
    uint32_t incomplete_label;
    NodeInRow *nodes;
    uint32_t *label_of_thread, *label_of_location; /* 0 until needed; a thread's is its latest */
} Table;

/* `field_names` lists the strings that name the fields to group by; it is needed only meanwhile. */
void table_init(Table *table, const Selection *selection, unsigned parts,
                const IdList *field_names);
void table_deinit(Table *table);

/* Makes the rows again, once the filter accepts other functions of the same samples. */
void table_count_rows(Table *table);

/* False for the root and for the nodes that stand for threads. */
static inline bool table_is_frame(const Table *table, NodeId node)
{
    return node && call_tree_parent(&table->tree, node);
}
