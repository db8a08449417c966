/* The columns that a report can be grouped by. */
#pragma once

#include "analysis/table.h"
#include "base/buffer.h"

typedef struct SortKey {
    const char *name, *alias, *heading;
    unsigned parts;
    void (*format)(Buffer *cell, Names *names, const RowKey *key);
} SortKey;

typedef VECTOR(const SortKey *) SortKeys;

/* Appends each key of a comma-separated list. */
MUST_USE Error *sort_keys_parse(SortKeys *keys, const char *text);
