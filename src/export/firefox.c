/* The Firefox Profiler's processed format, version 47, which later versions upgrade by themselves.
 * Each thread has its own tables, as columns. */
#include "base/map.h"
#include "export/export.h"
#include "export/tracks.h"
#include "view/json.h"

enum { CATEGORY_OTHER, CATEGORY_USER, CATEGORY_KERNEL, CATEGORY_GENERATED };

typedef struct Writer {
    FILE *out;
    size_t track_count;
    uint64_t first_ns;
} Writer;

typedef struct Tables {
    const Selection *selection;
    json_t *strings, *frames, *functions;
    Map string_index, frame_index, function_index; /* each plus one */
} Tables;

/* A table with these columns, and no rows. */
static json_t *new_table(const char *columns)
{
    json_t *table = json_pack("{si}", "length", 0);
    AUTO_FREE char *copy = string_copy(columns);
    for (char *rest = copy, *column; (column = strsep(&rest, " "));)
        json_object_set_new(table, column, json_array());
    return table;
}

/* Takes over `row`. The columns that it lacks get null. Gives the row's index. */
static json_int_t add_row(json_t *table, json_t *row)
{
    const char *column;
    json_t *values, *length = json_object_get(table, "length");
    json_object_foreach(table, column, values)
    {
        json_t *value = json_object_get(row, column);
        if (json_is_array(values))
            json_array_append(values, value ? value : json_null());
    }
    json_decref(row);
    json_integer_set(length, json_integer_value(length) + 1);
    return json_integer_value(length) - 1;
}

static json_t *string_index(Tables *tables, const char *text)
{
    if (!map_get(&tables->string_index, (uintptr_t)text)) {
        json_array_append_new(tables->strings, json_string(text));
        map_put(&tables->string_index, (uintptr_t)text, json_array_size(tables->strings));
    }
    return json_count(map_get(&tables->string_index, (uintptr_t)text) - 1);
}

static int category_of(const Profile *profile, uint32_t label)
{
    uint32_t kind = profile->modules.items[profile_function_at(profile, label)->module].kind;
    return !label                     ? CATEGORY_OTHER
           : kind == BINARY_KERNEL    ? CATEGORY_KERNEL
           : kind == BINARY_ANONYMOUS ? CATEGORY_GENERATED
                                      : CATEGORY_USER;
}

static json_int_t function_index(Tables *tables, uint32_t label)
{
    const char *name = track_label_name(tables->selection, label);
    StringId file = tables->selection->profile->locations.items[label].file;
    if (!map_get(&tables->function_index, (uintptr_t)name))
        map_put(&tables->function_index, (uintptr_t)name,
                1 + (uint64_t)add_row(
                        tables->functions,
                        json_pack("{so sb sb si so?}", "name", string_index(tables, name), "isJS",
                                  false, "relevantForJS", false, "resource", -1, "fileName",
                                  file ? string_index(tables,
                                                      names_string(tables->selection->names, file))
                                       : NULL)));
    return (json_int_t)map_get(&tables->function_index, (uintptr_t)name) - 1;
}

static json_int_t frame_index(Tables *tables, uint32_t label)
{
    const Profile *profile = tables->selection->profile;
    uint32_t line = profile->locations.items[label].line;
    int inline_depth = 0;
    for (LocationId outer = label; (outer = profile->locations.items[outer].inlined_into);)
        inline_depth++;
    if (!map_get(&tables->frame_index, label))
        map_put(
            &tables->frame_index, label,
            1 + (uint64_t)add_row(tables->frames,
                                  json_pack("{si si si si sI so?}", "address", -1, "inlineDepth",
                                            inline_depth, "category", category_of(profile, label),
                                            "subcategory", 0, "func", function_index(tables, label),
                                            "line", line ? json_count(line) : NULL)));
    return (json_int_t)map_get(&tables->frame_index, label) - 1;
}

/* A stack's index is its node's, less the root. */
static json_t *stack_index(NodeId node)
{
    return node ? json_count(node - 1) : json_null();
}

static json_t *stack_table(Tables *tables, const Track *track)
{
    json_t *stacks = new_table("prefix frame category subcategory");
    for (NodeId node = 1; node < track->tree.edges.count; node++) {
        uint32_t label = call_tree_label(&track->tree, node);
        add_row(stacks, json_pack("{so sI si si}", "prefix",
                                  stack_index(call_tree_parent(&track->tree, node)), "frame",
                                  frame_index(tables, label), "category",
                                  category_of(track->selection.profile, label), "subcategory", 0));
    }
    return stacks;
}

static json_t *sample_table(const Writer *writer, const Track *track)
{
    const SampledEvent *event = selection_event(&track->selection);
    bool is_time = event->unit == UNIT_NANOSECONDS;
    json_t *stacks = json_array(), *times = json_array(), *weights = json_array();
    for (size_t i = 0; i < track->selection.samples.count; i++) {
        const Sample *sample = track_sample(track, i);
        json_array_append_new(stacks, stack_index(track->nodes[i]));
        json_array_append_new(
            times, json_real(sample->time_ns ? (double)(sample->time_ns - writer->first_ns) / 1e6
                                             : (double)i));
        json_array_append_new(weights,
                              json_real(event_value(event, sample->period) / (is_time ? 1e6 : 1)));
    }
    return json_pack("{so so so so ss}", "length", json_count(json_array_size(stacks)), "stack",
                     stacks, "time", times, "weight", weights, "weightType",
                     is_time                     ? "tracing-ms"
                     : event->unit == UNIT_BYTES ? "bytes"
                                                 : "samples");
}

static void write_track(void *context, const Track *track)
{
    Writer *writer = context;
    const Thread *thread = track->thread;
    Tables tables = {&track->selection, json_array(),
                     new_table("address inlineDepth category subcategory func nativeSymbol "
                               "innerWindowID implementation line column"),
                     .functions = new_table(
                         "name isJS relevantForJS resource fileName lineNumber columnNumber")};
    json_t *stacks = stack_table(&tables, track);
    uint32_t tid = thread->tid != UNKNOWN_ID ? thread->tid : (uint32_t)writer->track_count;
    uint32_t pid = thread->pid != UNKNOWN_ID ? thread->pid : tid;
    json_auto_t *object = json_pack(
        "{ss ss ss so sI sb si sn si sn s[] so so so so so so so so}", "name", track->name,
        "processName", track->name, "processType", "default", "pid", json_sprintf("%u", pid), "tid",
        (json_int_t)tid, "isMainThread", pid == tid, "processStartupTime", 0, "processShutdownTime",
        "registerTime", 0, "unregisterTime", "pausedRanges", "samples", sample_table(writer, track),
        "stackTable", stacks, "frameTable", tables.frames, "funcTable", tables.functions,
        "stringArray", tables.strings, "markers",
        new_table("data name startTime endTime phase category"), "resourceTable",
        new_table("lib name host type"), "nativeSymbols",
        new_table("libIndex address name functionSize"));
    fputs(writer->track_count++ ? ",\n" : "\n", writer->out);
    json_dumpf(object, writer->out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    map_deinit(&tables.string_index);
    map_deinit(&tables.frame_index);
    map_deinit(&tables.function_index);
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
