#include "probing/map_text.h"

#include "probing/values.h"

#include <inttypes.h>

constexpr int LABEL_WIDTH = 16;
constexpr int COUNT_WIDTH = 8;
constexpr int BAR_WIDTH = 52;

/* One key: a row of the table, or for a histogram a run of them. */
typedef struct Entry {
    const uint32_t *rows;
    size_t row_count;
    uint64_t rank;
} Entry;

typedef struct Printing {
    Frames *frames;
    const MapRows *table;
    MapLayout layout;
    Buffer *text;
} Printing;

/* One that was zeroed has had no value. */
uint64_t map_rows_number(const MapRows *table, size_t row)
{
    uint64_t word = word_at(map_rows_value(table, row));
    return word ? word ^ extreme_mask(table->map->aggregate) : 0;
}

static int64_t average(const MapRows *table, size_t row)
{
    int64_t count = (int64_t)word_at(map_rows_value(table, row) + WORD);
    return count > 0 ? (int64_t)map_rows_number(table, row) / count : 0;
}

static uint64_t bucket_of(const MapRows *table, size_t row)
{
    return word_at(map_rows_key(table, row) + table->map->key->size);
}

static int compare_values(const Type *type, const uint8_t *left, const uint8_t *right)
{
    if (type_is_word(type))
        return type->is_signed ? COMPARE((int64_t)word_at(left), (int64_t)word_at(right))
                               : COMPARE(word_at(left), word_at(right));
    int order = type->kind == TYPE_TUPLE ? 0 : memcmp(left, right, type->size);
    list_each(member, type->kind == TYPE_TUPLE ? type->fields : nullptr)
        order = order ? order
                      : compare_values(member->type, left + member->offset, right + member->offset);
    return order;
}

static int by_key(const void *left, const void *right, void *context)
{
    const MapRows *table = context;
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    int order =
        compare_values(table->map->key, map_rows_key(table, first), map_rows_key(table, second));
    return order || !map_is_histogram(table->map)
               ? order
               : COMPARE(bucket_of(table, first), bucket_of(table, second));
}

static int by_rank(const void *left, const void *right)
{
    const Entry *first = left, *second = right;
    return first->rank != second->rank ? COMPARE(first->rank, second->rank)
                                       : COMPARE(first->rows, second->rows);
}

static uint64_t rank_of(const MapRows *table, size_t row)
{
    const ScriptMap *map = table->map;
    if (!type_is_number(map->value))
        return 0;
    uint64_t number =
        map->value_size > WORD ? (uint64_t)average(table, row) : map_rows_number(table, row);
    return map->value->is_signed && !map_is_histogram(map) ? number ^ 1ULL << 63 : number;
}

static void append_key(Frames *frames, const MapRows *table, size_t row, const char *separator,
                       Buffer *text)
{
    list_each(part, table->map->key->fields) {
        value_append(frames, text, part->type, map_rows_key(table, row) + part->offset, AS_KEY);
        buffer_append_string(text, part->next ? separator : "");
    }
}

/* The least value of a bucket, for any but the first. */
static int64_t bucket_start(const ScriptMap *map, uint64_t bucket)
{
    if (map->aggregate == AGGREGATE_LHIST)
        return map->least + (int64_t)(bucket - 1) * map->step;
    uint64_t index = bucket - 1, each = 1ULL << map->step;
    return (int64_t)(index < each ? index : (each + index % each) << (index / each - 1));
}

static bool is_open_ended(const ScriptMap *map, uint64_t bucket)
{
    return map->aggregate == AGGREGATE_LHIST
               ? bucket > (uint64_t)((map->most - map->least) / map->step)
               : bucket_start(map, bucket + 1) < 0;
}

static Figure bound_label(int64_t number)
{
    static const char *const suffixes[] = {"", "K", "M", "G", "T", "P", "E"};
    size_t power = 0;
    for (; number && number % 1024 == 0; power++)
        number /= 1024;
    Figure label;
    snprintf(label.text, sizeof label.text, "%" PRId64 "%s", number, suffixes[power]);
    return label;
}

static void append_bucket(const Printing *printing, uint64_t bucket, uint64_t count,
                          uint64_t largest)
{
    const ScriptMap *map = printing->table->map;
    Buffer *text = printing->text;
    bool is_last = bucket && is_open_ended(map, bucket);
    int64_t start = bucket ? bucket_start(map, bucket) : 0,
            end = is_last ? 0 : bucket_start(map, bucket + 1);
    if (printing->layout.is_json) {
        vector_push(text, '{');
        if (bucket)
            buffer_format(text, "\"min\": %" PRId64 ", ", start);
        if (!is_last)
            buffer_format(text, "\"max\": %" PRId64 ", ", end - 1);
        buffer_format(text, "\"count\": %" PRIu64 "}", count);
        return;
    }
    AUTO_FREE char *label =
        !bucket   ? string_format("(..., %s)", bound_label(end).text)
        : is_last ? string_format("[%s, ...)", bound_label(start).text)
        : map->aggregate == AGGREGATE_HIST && end - start == 1
            ? string_format("[%" PRId64 "]", start)
            : string_format("[%s, %s)", bound_label(start).text, bound_label(end).text);
    int filled = largest ? (int)((float)count / (float)largest * BAR_WIDTH) : 0;
    buffer_format(text, "%-*s%*" PRIu64 " |", LABEL_WIDTH, label, COUNT_WIDTH, count);
    for (int column = 0; column < BAR_WIDTH; column++)
        vector_push(text, column < filled ? '@' : ' ');
    buffer_append_string(text, "|\n");
}

static void append_histogram(const Printing *printing, const Entry *entry)
{
    const MapRows *table = printing->table;
    const uint32_t *row = entry->rows, *end = row + entry->row_count;
    uint64_t largest = 0, divisor = printing->layout.divisor;
    while (row < end && !map_rows_number(table, *row))
        row++;
    while (row < end && !map_rows_number(table, end[-1]))
        end--;
    for (const uint32_t *other = row; other < end; other++)
        largest = MAX(largest, map_rows_number(table, *other) / divisor);
    buffer_append_string(printing->text, printing->layout.is_json ? "[" : "\n");
    for (uint64_t bucket = row < end ? bucket_of(table, *row) : 0; row < end; bucket++) {
        uint64_t count = bucket == bucket_of(table, *row) ? map_rows_number(table, *row++) : 0;
        append_bucket(printing, bucket, count / divisor, largest);
        buffer_append_string(printing->text, printing->layout.is_json && row < end ? ", " : "");
    }
    buffer_append_string(printing->text, printing->layout.is_json ? "]" : "");
}

static void append_value(const Printing *printing, const Entry *entry)
{
    const MapRows *table = printing->table;
    const ScriptMap *map = table->map;
    uint32_t row = entry->rows[0];
    int64_t divisor = (int64_t)printing->layout.divisor;
    Manner manner = printing->layout.is_json ? AS_JSON : AS_VALUE;
    if (map_is_histogram(map)) {
        append_histogram(printing, entry);
    } else if (map->aggregate == AGGREGATE_STATS) {
        buffer_format(printing->text,
                      manner == AS_JSON ? "{\"count\": %" PRIu64 ", \"average\": %" PRId64
                                          ", \"total\": %" PRId64 "}"
                                        : "count %" PRIu64 ", average %" PRId64 ", total %" PRId64,
                      word_at(map_rows_value(table, row) + WORD), average(table, row) / divisor,
                      (int64_t)map_rows_number(table, row));
    } else if (map->value->kind == TYPE_INTEGER) {
        uint64_t number = map->aggregate == AGGREGATE_AVG ? (uint64_t)average(table, row)
                                                          : map_rows_number(table, row);
        number = operator_apply(OP_DIVIDE, number, (uint64_t)divisor, map->value->is_signed);
        value_append(printing->frames, printing->text, map->value, (const uint8_t *)&number,
                     manner);
    } else {
        value_append(printing->frames, printing->text, map->value, map_rows_value(table, row),
                     manner);
    }
}

static void append_as_text(const Printing *printing, const Entry *entries, size_t count)
{
    const ScriptMap *map = printing->table->map;
    Buffer *text = printing->text;
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        BUFFER_PUT(text, map->name, map->key->count ? "[" : "");
        append_key(printing->frames, printing->table, entry->rows[0], ", ", text);
        buffer_append_string(text, map->key->count ? "]: " : ": ");
        append_value(printing, entry);
        vector_push(text, '\n');
    }
    if (printing->layout.overflow)
        buffer_format(text, "%s[[overflow]]: %" PRIu64 "\n", map->name,
                      printing->layout.overflow / printing->layout.divisor);
    if (!count || map->aggregate == AGGREGATE_AVG || map->aggregate == AGGREGATE_STATS)
        vector_push(text, '\n');
}

static void append_as_json(const Printing *printing, const Entry *entries, size_t count)
{
    const ScriptMap *map = printing->table->map;
    Buffer *text = printing->text;
    AUTO_VECTOR Buffer key = {};
    buffer_format(text, "{\"type\": \"%s\", \"data\": {\"%s\": %s",
                  map_is_histogram(map)             ? "hist"
                  : map->aggregate >= AGGREGATE_AVG ? "stats"
                                                    : "map",
                  map->name, map->key->count ? "{" : "");
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        buffer_append_string(text, entry > entries ? ", " : "");
        if (map->key->count) {
            key.count = 0;
            append_key(printing->frames, printing->table, entry->rows[0], ",", &key);
            value_append_json_string(text, buffer_bytes(&key));
            buffer_append_string(text, ": ");
        }
        append_value(printing, entry);
    }
    if (printing->layout.overflow)
        buffer_format(text, ", \"[overflow]\": %" PRIu64,
                      printing->layout.overflow / printing->layout.divisor);
    buffer_append_string(text, map->key->count ? "}}}\n" : "}}\n");
}

void map_text_append(Frames *frames, const MapRows *table, MapLayout layout, Buffer *text)
{
    size_t count = table->is_present.count;
    AUTO_FREE uint32_t *rows = NEW_ARRAY(uint32_t, count);
    AUTO_FREE Entry *entries = NEW_ARRAY(Entry, count);
    for (uint32_t row = 0; row < count; row++)
        rows[row] = row;
    qsort_r(rows, count, sizeof *rows, by_key, (void *)table);
    size_t entry_count = 0;
    for (const uint32_t *row = rows; row < rows + count; row++) {
        if (row == rows || memcmp(map_rows_key(table, *row), map_rows_key(table, row[-1]),
                                  table->map->key->size) != 0)
            entries[entry_count++].rows = row;
        entries[entry_count - 1].row_count++;
        entries[entry_count - 1].rank += rank_of(table, *row);
    }
    qsort(entries, entry_count, sizeof *entries, by_rank);
    size_t shown = layout.top ? MIN(layout.top, entry_count) : entry_count;
    layout.divisor = (int64_t)layout.divisor > 0 ? layout.divisor : 1;
    Printing printing = {frames, table, layout, text};
    if (!layout.is_json)
        append_as_text(&printing, entries + entry_count - shown, shown);
    else if (shown)
        append_as_json(&printing, entries + entry_count - shown, shown);
}
