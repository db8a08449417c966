#include "view/page_data.h"

#include "base/text.h"
#include "view/caption.h"
#include "view/json.h"
#include "view/source_lines.h"

enum {
    PLACE_NAME,
    PLACE_MODULE,
    PLACE_FILE,
    PLACE_LINE,
    PLACE_CLASS,
    NODE_DISTANCE,
    NODE_PLACE,
    SAMPLE_EVENT,
    SAMPLE_THREAD,
    SAMPLE_NODE,
    SAMPLE_DELAY,
    SAMPLE_PERIOD,
    COLUMN_COUNT
};

typedef struct Packer {
    const Profile *profile;
    Names *names;
    const FlameOptions *options;
    Palette palette;
    SourceLines source_lines;
    Buffer columns[COLUMN_COUNT];
    Map name_rows, place_rows, thread_rows;
    json_t *shown_names, *threads, *sources, *spreads;
    size_t place_count;
} Packer;

static void add_spread(Packer *packer, NameId name)
{
    if (packer->options->diff)
        json_array_append_new(packer->spreads, json_real(diff_spread(packer->options->diff, name)));
}

static uint64_t name_row(Packer *packer, NameId name)
{
    if (name && !map_get(&packer->name_rows, name)) {
        map_put(&packer->name_rows, name, json_array_size(packer->shown_names));
        json_array_append_new(packer->shown_names, json_string(names_text(packer->names, name)));
        add_spread(packer, name);
    }
    return map_get(&packer->name_rows, name);
}

static void add_place(Packer *packer, NameId name, NameId module, const Location *location)
{
    Buffer *columns = packer->columns;
    buffer_append_uleb(&columns[PLACE_NAME], name_row(packer, name));
    buffer_append_uleb(&columns[PLACE_MODULE], name_row(packer, module));
    buffer_append_uleb(&columns[PLACE_FILE],
                       name_row(packer, names_of_string(packer->names, location->file)));
    buffer_append_uleb(&columns[PLACE_LINE], location->line);
    buffer_append_uleb(&columns[PLACE_CLASS], packer->palette.class_of_name[name]);
    const char *source =
        packer->options->embeds_source
            ? source_lines_get(&packer->source_lines,
                               profile_string(packer->profile, location->file), location->line)
            : nullptr;
    if (source)
        json_object_set_new(packer->sources, figure_decimal(packer->place_count, 0).text,
                            json_string(source + strspn(source, " ")));
    packer->place_count++;
}

static uint64_t place_row(Packer *packer, uint32_t label)
{
    const Profile *profile = packer->profile;
    if (!map_get(&packer->place_rows, label)) {
        bool is_name = !(label & FLAME_PLACE);
        const Location *location = &profile->locations.items[is_name ? 0 : label - FLAME_PLACE];
        ModuleId module = profile->functions.items[location->function].module;
        add_place(packer, is_name ? label : packer->names->of_function[location->function],
                  is_name ? 0 : packer->names->of_module[module], location);
        map_put(&packer->place_rows, label, packer->place_count);
    }
    return map_get(&packer->place_rows, label) - 1;
}

static uint64_t thread_row(Packer *packer, ThreadId id)
{
    if (!map_get(&packer->thread_rows, id)) {
        const Thread *thread = &packer->profile->threads.items[id];
        const char *name = thread->name ? names_string(packer->names, thread->name) : "all";
        json_array_append_new(packer->threads, id && thread->tid != UNKNOWN_ID
                                                   ? json_sprintf("%s %u", name, thread->tid)
                                                   : json_string(name));
        map_put(&packer->thread_rows, id, json_array_size(packer->threads));
    }
    return map_get(&packer->thread_rows, id) - 1;
}

/* Gives the number of nodes. */
static size_t fill_columns(Packer *packer, const Selection *selection)
{
    const Profile *profile = packer->profile;
    AUTO_FREE NodeId *nodes = NEW_ARRAY(NodeId, selection->samples.count);
    AUTO(call_tree_deinit) CallTree tree;
    flame_tree_init_by_place(&tree, selection, nodes);
    palette_init(&packer->palette, packer->names);
    Buffer *columns = packer->columns;
    for (NodeId node = 0; node < tree.edges.count; node++) {
        buffer_append_uleb(&columns[NODE_DISTANCE],
                           node ? node - call_tree_parent(&tree, node) : 0);
        buffer_append_uleb(&columns[NODE_PLACE], place_row(packer, call_tree_label(&tree, node)));
    }
    uint64_t latest_us = 0;
    for (size_t i = 0; i < selection->samples.count; i++) {
        const Sample *sample = selection_sample(selection, i);
        uint64_t time_us = MAX(sample->time_ns / 1000, latest_us);
        buffer_append_uleb(&columns[SAMPLE_EVENT], sample->event);
        buffer_append_uleb(&columns[SAMPLE_THREAD], thread_row(packer, sample->thread));
        buffer_append_uleb(&columns[SAMPLE_NODE], nodes[i]);
        buffer_append_uleb(&columns[SAMPLE_DELAY], i ? time_us - latest_us : 0);
        buffer_append_uleb(&columns[SAMPLE_PERIOD],
                           flame_counts(packer->options, &profile->events.items[sample->event])
                               ? 1
                               : sample->period);
        latest_us = time_us;
    }
    return tree.edges.count;
}

static json_t *describe_events(const Selection *selection, const FlameOptions *options)
{
    const Profile *profile = selection->profile;
    bool is_one = options->is_diff || profile->events.count == 1;
    AUTO_FREE Trust *trusts = NEW_ARRAY(Trust, profile->events.count);
    AUTO_FREE FunctionId *tops = is_one ? nullptr : profile_top_functions(profile);
    for (size_t i = 0; i < selection->samples.count && !is_one; i++)
        trust_add(&trusts[selection_sample(selection, i)->event], profile,
                  selection_sample(selection, i), tops[selection->samples.items[i]]);
    json_t *events = json_array();
    for (size_t id = 0; id < profile->events.count; id++) {
        const SampledEvent *event = &profile->events.items[id];
        Selection one = *selection;
        one.event = (int)id;
        one.trust = is_one ? selection->trust : trusts[id];
        AUTO(caption_deinit) Caption caption;
        caption_init(&caption, &one);
        bool counts = flame_counts(options, event);
        json_array_append_new(
            events,
            json_pack("{ss si sf sb sb ss so}", "name", caption.event, "unit",
                      counts ? UNIT_EVENTS : (int)event->unit, "scale",
                      counts ? 1 : event_value(event, 1), "isSummed",
                      (event->flags & EVENT_IS_SUMMED) != 0, "spans",
                      event->flags & EVENT_SPANS_TIME && !counts && !options->is_diff, "summary",
                      caption.summary, "warnings", json_strings(&caption.warnings)));
    }
    return events;
}

static json_t *describe_classes()
{
    json_t *classes = json_array();
    array_each(style, code_classes)
        json_array_append_new(classes,
                              json_pack("{ss si si}", "legend", style->legend, "colour",
                                        (int)style->colour, "farColour", (int)style->far_colour));
    return classes;
}

void page_data_pack(Buffer *data, const Selection *selection, int event,
                    const FlameOptions *options)
{
    Packer packer = {selection->profile,
                     selection->names,
                     options,
                     .source_lines.built_unix_ns = selection->profile->totals.started_unix_ns,
                     .shown_names = json_pack("[s]", "all"),
                     .threads = json_array(),
                     .sources = json_object(),
                     .spreads = json_array()};
    add_spread(&packer, 0);
    size_t node_count = fill_columns(&packer, selection);
    AUTO_FREE char *title = text_printable(flame_title(options, selection->profile));
    AUTO_FREE char *subtitle = text_printable(options->subtitle ? options->subtitle : "");
    const char *view = options->shape == FLAME_IN_TIME_ORDER ? "chart"
                       : options->shape == FLAME_REVERSED    ? "inverted"
                       : options->grows_down                 ? "icicle"
                                                             : "flame";
    json_auto_t *meta = json_pack(
        "{ss ss ss ss si sb so so so so so so s[ooo]}", "title", title, "subtitle", subtitle,
        "verdict", options->verdict ? options->verdict : "", "view", view, "event", event, "isDiff",
        options->is_diff, "names", packer.shown_names, "classes", describe_classes(), "events",
        describe_events(selection, options), "threads", packer.threads, "sources", packer.sources,
        "spreads", packer.spreads, "rows", json_count(packer.place_count), json_count(node_count),
        json_count(selection->samples.count));
    AUTO_FREE char *text = allocated(json_dumps(meta, JSON_COMPACT | JSON_REAL_PRECISION(10)));
    buffer_append(data, text, strlen(text) + 1);
    array_each(column, packer.columns) {
        buffer_append(data, column->items, column->count);
        vector_free(column);
    }
    palette_deinit(&packer.palette);
    source_lines_deinit(&packer.source_lines);
    map_deinit(&packer.name_rows);
    map_deinit(&packer.place_rows);
    map_deinit(&packer.thread_rows);
}
