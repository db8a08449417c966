/* The Firefox Profiler's processed format, version 47, which later versions upgrade by themselves.
 * Each thread has its own tables, as columns. They run to millions of cells, so they are printed
 * as they go and never built as objects. */
#include "analysis/call_tree.h"
#include "base/map.h"
#include "export/export.h"
#include "export/tracks.h"

#include <jansson.h>

enum { CATEGORY_OTHER, CATEGORY_USER, CATEGORY_KERNEL, CATEGORY_GENERATED };

typedef struct Writer {
    FILE *out;
    size_t track_count;
    uint64_t first_ns;
} Writer;

/* Labels, one for each distinct key. */
typedef struct Rows {
    IdList labels;
    Map number_of_key; /* from 1 */
} Rows;

typedef struct Tables {
    FILE *out;
    const Selection *selection;
    CallTree tree;
    Rows frames, functions, files; /* The strings are the functions' names, and then the files. */
} Tables;

/* A row's number. It is added if it is new. */
static uint64_t row_of(Rows *rows, uint64_t key, uint32_t label)
{
    if (!map_get(&rows->number_of_key, key)) {
        vector_push(&rows->labels, label);
        map_put(&rows->number_of_key, key, rows->labels.count);
    }
    return map_get(&rows->number_of_key, key);
}

static Figure number(uint64_t value)
{
    return figure_decimal(value, 0);
}

/* Of a row with this number, or of none. */
static Figure index_of(uint64_t row)
{
    return row ? number(row - 1) : (Figure){"null"};
}

static void start_table(FILE *out, const char *name, size_t length)
{
    fprintf(out, ",\"%s\":{\"length\":%zu", name, length);
}

/* `cell` is a Figure, which may depend on `row`. */
#define COLUMN(out, name, length, cell)                                                            \
    do {                                                                                           \
        fprintf(out, ",\"%s\":[", name);                                                           \
        for (size_t row = 0; row < (length); row++) {                                              \
            if (row)                                                                               \
                putc_unlocked(',', out);                                                           \
            fputs_unlocked((cell).text, out);                                                      \
        }                                                                                          \
        putc_unlocked(']', out);                                                                   \
    } while (0)

/* Ends a table with columns that have one value throughout: "NAME=VALUE", or "NAME" for null. */
static void finish_table(FILE *out, size_t length, const char *columns)
{
    AUTO_FREE char *copy = string_copy(columns);
    AUTO_VECTOR Buffer cells = {};
    for (char *rest = copy, *value; (value = strsep(&rest, " "));) {
        const char *name = strsep(&value, "=");
        cells.count = 0;
        for (size_t row = 0; row < length; row++)
            BUFFER_PUT(&cells, row ? "," : "", value ? value : "null");
        fprintf(out, ",\"%s\":[%s]", name, buffer_string(&cells));
    }
    fputc('}', out);
}

static const Location *place_of(const Tables *tables, uint32_t label)
{
    return &tables->selection->profile->locations.items[label];
}

static Figure category_of(const Tables *tables, uint32_t label)
{
    const Profile *profile = tables->selection->profile;
    uint32_t kind = profile->modules.items[profile_function_at(profile, label)->module].kind;
    return number(!label                     ? CATEGORY_OTHER
                  : kind == BINARY_KERNEL    ? CATEGORY_KERNEL
                  : kind == BINARY_ANONYMOUS ? CATEGORY_GENERATED
                                             : CATEGORY_USER);
}

static Figure inline_depth_of(const Tables *tables, uint32_t label)
{
    uint64_t depth = 0;
    while ((label = place_of(tables, label)->inlined_into))
        depth++;
    return number(depth);
}

static Figure line_of(const Tables *tables, uint32_t label)
{
    uint32_t line = place_of(tables, label)->line;
    return index_of(line ? line + 1ULL : 0);
}

static Figure function_of(Tables *tables, uint32_t label)
{
    const char *name = track_label_name(tables->selection, label);
    return index_of(row_of(&tables->functions, (uintptr_t)name, label));
}

static Figure file_of(Tables *tables, uint32_t label)
{
    StringId file = place_of(tables, label)->file;
    return index_of(file ? tables->functions.labels.count + row_of(&tables->files, file, label)
                         : 0);
}

/* The root is no row, so a node's id is its row's number. */
static NodeId node_of(Tables *tables, const Track *track, const Sample *sample, Map *known)
{
    uint64_t key = map_pair(sample->stack, stack_end_is_incomplete(sample->end));
    NodeId node = (NodeId)map_get(known, key);
    if (node)
        return node;
    AUTO_VECTOR IdList path = {};
    track_path(track, sample, &path);
    vector_each(label, &path)
        node = call_tree_child(&tables->tree, node, *label);
    if (node)
        map_put(known, key, node);
    return node;
}

static Figure time_of(const Writer *writer, const Sample *sample, size_t index)
{
    return sample->time_ns ? figure_decimal(sample->time_ns - writer->first_ns, 6) : number(index);
}

static void write_samples(Tables *tables, const Writer *writer, const Track *track)
{
    FILE *out = tables->out;
    const SampledEvent *event = selection_event(&track->selection);
    bool is_time = event->unit == UNIT_NANOSECONDS;
    size_t length = track->selection.samples.count;
    AUTO(map_deinit) Map known = {};
    start_table(out, "samples", length);
    COLUMN(out, "stack", length,
           index_of(node_of(tables, track, track_sample(track, row), &known)));
    COLUMN(out, "time", length, time_of(writer, track_sample(track, row), row));
    COLUMN(out, "weight", length,
           figure_decimal(track_sample(track, row)->period, event->decimal_places + 6 * is_time));
    fprintf(out, ",\"weightType\":\"%s\"}",
            is_time                     ? "tracing-ms"
            : event->unit == UNIT_BYTES ? "bytes"
                                        : "samples");
}

static void write_stacks(Tables *tables)
{
    FILE *out = tables->out;
    const TreeEdge *edges = tables->tree.edges.items + 1;
    size_t length = tables->tree.edges.count - 1;
    start_table(out, "stackTable", length);
    COLUMN(out, "prefix", length, index_of(edges[row].parent));
    COLUMN(out, "frame", length,
           index_of(row_of(&tables->frames, edges[row].label, edges[row].label)));
    COLUMN(out, "category", length, category_of(tables, edges[row].label));
    finish_table(out, length, "subcategory=0");
}

static void write_frames(Tables *tables)
{
    FILE *out = tables->out;
    const uint32_t *labels = tables->frames.labels.items;
    size_t length = tables->frames.labels.count;
    start_table(out, "frameTable", length);
    COLUMN(out, "func", length, function_of(tables, labels[row]));
    COLUMN(out, "line", length, line_of(tables, labels[row]));
    COLUMN(out, "category", length, category_of(tables, labels[row]));
    COLUMN(out, "inlineDepth", length, inline_depth_of(tables, labels[row]));
    finish_table(out, length,
                 "address=-1 subcategory=0 nativeSymbol innerWindowID implementation column");
}

static void write_functions(Tables *tables)
{
    FILE *out = tables->out;
    const IdList *labels = &tables->functions.labels;
    start_table(out, "funcTable", labels->count);
    COLUMN(out, "name", labels->count, number(row));
    COLUMN(out, "fileName", labels->count, file_of(tables, labels->items[row]));
    finish_table(out, labels->count,
                 "isJS=false relevantForJS=false resource=-1 lineNumber columnNumber");
    fputs(",\"stringArray\":[", out);
    vector_each(label, labels) {
        fputs(label > labels->items ? "," : "", out);
        json_print_string(out, track_label_name(tables->selection, *label));
    }
    vector_each(label, &tables->files.labels) {
        fputc(',', out);
        json_print_string(out,
                          names_string(tables->selection->names, place_of(tables, *label)->file));
    }
    fputc(']', out);
}

static void write_track(void *context, const Track *track)
{
    static const char *const empty_tables[][2] = {
        {"markers", "data name startTime endTime phase category"},
        {"resourceTable", "lib name host type"},
        {"nativeSymbols", "libIndex address name functionSize"}};
    Writer *writer = context;
    FILE *out = writer->out;
    json_auto_t *facts = json_pack(
        "{ss ss ss so sI sb si sn si sn s[]}", "name", track->name, "processName", track->name,
        "processType", "default", "pid", json_sprintf("%u", track->pid), "tid",
        (json_int_t)track->tid, "isMainThread", track->pid == track->tid, "processStartupTime", 0,
        "processShutdownTime", "registerTime", 0, "unregisterTime", "pausedRanges");
    fputs(writer->track_count++ ? ",\n{" : "\n{", out);
    json_dumpf(facts, out, JSON_COMPACT | JSON_EMBED);
    Tables tables = {out, .selection = &track->selection};
    call_tree_init(&tables.tree);
    /* Each of these fills the next one's table. */
    write_samples(&tables, writer, track);
    write_stacks(&tables);
    write_frames(&tables);
    write_functions(&tables);
    array_each(table, empty_tables) {
        start_table(out, (*table)[0], 0);
        finish_table(out, 0, (*table)[1]);
    }
    fputc('}', out);
    call_tree_deinit(&tables.tree);
    Rows *all_rows[] = {&tables.frames, &tables.functions, &tables.files};
    array_each(rows, all_rows) {
        vector_free(&(*rows)->labels);
        map_deinit(&(*rows)->number_of_key);
    }
}

static json_t *category(const char *name, const char *colour)
{
    return json_pack("{ss ss s[s]}", "name", name, "color", colour, "subcategories", "Other");
}

void export_firefox(FILE *out, const Selection *selection)
{
    const Profile *profile = selection->profile;
    const SampledEvent *event = selection_event(selection);
    const char *command =
        names_text(selection->names, names_add(selection->names, profile_note(profile, "command")));
    json_auto_t *meta = json_pack(
        "{si si sf sf si si ss sb sb sb sb s[] s[oooo]}", "version", 27,
        "preprocessedProfileVersion", 47, "interval",
        event->frequency_hz ? 1000 / (double)event->frequency_hz : 1.0, "startTime",
        (double)profile->totals.started_unix_ns / 1e6, "processType", 0, "stackwalk", 1, "product",
        *command ? command : "sear", "symbolicated", true, "usesOnlyOneStackType", true,
        "doesNotUseFrameImplementation", true, "sourceCodeIsNotOnSearchfox", true, "markerSchema",
        "categories", category("Other", "grey"), category("User", "yellow"),
        category("Kernel", "orange"), category("Generated", "green"));
    fputs("{\"meta\":", out);
    json_dumpf(meta, out, JSON_COMPACT);
    fputs(",\"libs\":[],\"pages\":[],\"threads\":[", out);
    Writer writer = {out, .first_ns = UINT64_MAX};
    vector_each(sample, &profile->samples)
        writer.first_ns = sample->time_ns ? MIN(writer.first_ns, sample->time_ns) : writer.first_ns;
    tracks_each(selection, write_track, &writer);
    fputs("]}\n", out);
}
