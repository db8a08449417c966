/* The columns that a report can be grouped by. */
#pragma once

#include "analysis/table.h"
#include "base/buffer.h"

typedef struct SortKey {
    const char *name, *alias, *heading;
    unsigned parts;
    void (*format)(Buffer *cell, const Table *table, const struct SortKey *sort, const RowKey *key);
    StringId field; /* for a tracepoint's field: its name */
} SortKey;

typedef VECTOR(SortKey) SortKeys;

/* Appends each key of a comma-separated list. Any field in the recording is a key too; to reach
 * one that is named like a built-in key, put the event's name and a dot before it. */
[[nodiscard]] Error *sort_keys_parse(SortKeys *keys, const char *text, Names *names);

/* Groups a selection by them. */
void sort_keys_make_table(const SortKeys *keys, const Selection *selection, Table *table);

/* A chain of fields, as NAME=VALUE. */
void format_labels(Buffer *text, Names *names, const Label *labels, LabelId last);
