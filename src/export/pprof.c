/* pprof's profile.proto. Samples that differ only in time are summed. The first value counts them,
 * and each event has a value of its own. */
#include "base/protobuf.h"
#include "event/tracepoint.h"
#include "export/export.h"
#include "format/pprof_tags.h"

typedef struct Group {
    StackId stack;
    ThreadId thread;
    LabelId labels;
    uint16_t event, is_incomplete;
} Group;

typedef struct Writer {
    FILE *out;
    const Selection *selection;
    StringPool strings;
    Buffer field, message, part;
    IdList value_of_event; /* plus one */
    size_t value_count;
    bool has_counts;
    bool *is_frame_used;
    INTERNED(Location) functions; /* a function and a file each */
} Writer;

static uint64_t string_index(Writer *writer, const char *text)
{
    return string_pool_intern(&writer->strings, text);
}

static uint64_t shown_index(Writer *writer, StringId id)
{
    return string_index(writer, names_string(writer->selection->names, id));
}

static void finish_message(Writer *writer, uint64_t tag)
{
    proto_put_part(&writer->field, tag, &writer->message);
    fwrite(writer->field.items, 1, writer->field.count, writer->out);
    writer->field.count = 0;
}

static void write_type(Writer *writer, uint64_t tag, const char *name, Unit unit)
{
    proto_put_number(&writer->message, TYPE_NAME, string_index(writer, name));
    proto_put_number(&writer->message, TYPE_UNIT,
                     string_index(writer, unit == UNIT_NANOSECONDS ? "nanoseconds"
                                          : unit == UNIT_BYTES     ? "bytes"
                                                                   : "count"));
    finish_message(writer, tag);
}

static void write_types(Writer *writer, const Group *groups, size_t count)
{
    const Profile *profile = writer->selection->profile;
    vector_cover(&writer->value_of_event, profile->events.count);
    for (size_t i = 0; i < count; i++) {
        writer->value_of_event.items[groups[i].event] = 1;
        writer->has_counts |= !(profile->events.items[groups[i].event].flags & EVENT_IS_SUMMED);
    }
    const char *count_name = "samples"; /* As other tools have it, unless an event has that name. */
    vector_each(event, &profile->events)
        count_name = string_equals(profile_string(profile, event->name), "samples") ? "sample count"
                                                                                    : count_name;
    if ((writer->value_count = writer->has_counts |= !count))
        write_type(writer, PPROF_SAMPLE_TYPE, count_name, UNIT_EVENTS);
    for (size_t id = 0; id < profile->events.count; id++) {
        const SampledEvent *event = &profile->events.items[id];
        const char *name = names_string(writer->selection->names, event->name);
        if (!writer->value_of_event.items[id])
            continue;
        if (writer->value_count == writer->has_counts) {
            proto_put_number(&writer->field, PPROF_DEFAULT_TYPE, string_index(writer, name));
            write_type(writer, PPROF_PERIOD_TYPE, name, event->unit);
        }
        writer->value_of_event.items[id] = (uint32_t)++writer->value_count;
        write_type(writer, PPROF_SAMPLE_TYPE, name, event->unit);
    }
}

static void add_label(Writer *writer, uint64_t key, uint64_t text, uint64_t number)
{
    proto_put_number(&writer->part, LABEL_KEY, key);
    proto_put_number(&writer->part, LABEL_TEXT, text);
    proto_put_number(&writer->part, LABEL_NUMBER, number);
    proto_put_part(&writer->message, SAMPLE_LABEL, &writer->part);
}

/* Frame 0 is never a real one, so its place in the list of locations goes to this mark. */
static uint64_t location_id(FrameId frame)
{
    return (uint64_t)frame + 1;
}

static void write_sample(Writer *writer, Group group, Weight weight)
{
    const Profile *profile = writer->selection->profile;
    for (StackId stack = group.stack; stack; stack = profile->stacks.items[stack].caller) {
        writer->is_frame_used[profile->stacks.items[stack].frame] = true;
        buffer_append_uleb(&writer->part, location_id(profile->stacks.items[stack].frame));
    }
    writer->is_frame_used[0] |= group.is_incomplete;
    if (group.is_incomplete)
        buffer_append_uleb(&writer->part, location_id(0));
    proto_put_part(&writer->message, SAMPLE_LOCATIONS, &writer->part);
    const SampledEvent *event = &profile->events.items[group.event];
    uint64_t period =
        event->decimal_places ? rounded_count(event_value(event, weight.period)) : weight.period;
    for (size_t value = 1; value <= writer->value_count; value++)
        buffer_append_uleb(&writer->part, value == writer->value_of_event.items[group.event]
                                              ? period
                                          : value == 1 && writer->has_counts ? weight.count
                                                                             : 0);
    proto_put_part(&writer->message, SAMPLE_VALUES, &writer->part);

    const Thread *thread = &profile->threads.items[group.thread];
    if (thread->name)
        add_label(writer, string_index(writer, "comm"), shown_index(writer, thread->name), 0);
    if (thread->pid && thread->pid != UNKNOWN_ID)
        add_label(writer, string_index(writer, "pid"), 0, thread->pid);
    if (thread->tid && thread->tid != UNKNOWN_ID)
        add_label(writer, string_index(writer, "tid"), 0, thread->tid);
    for (LabelId id = group.labels; id; id = profile->labels.items[id].previous) {
        const Label *label = &profile->labels.items[id];
        add_label(writer, shown_index(writer, label->name), shown_index(writer, label->text),
                  label->number);
    }
    finish_message(writer, PPROF_SAMPLE);
}

static void write_samples(Writer *writer)
{
    const Selection *selection = writer->selection;
    INTERNED(Group) groups = {};
    AUTO_VECTOR VECTOR(Weight) weights = {};
    vector_each(index, &selection->samples) {
        const Sample *sample = &selection->profile->samples.items[*index];
        uint32_t id = intern(&groups, (Group){sample->stack, sample->thread, sample->labels,
                                              sample->event, stack_end_is_incomplete(sample->end)});
        vector_cover(&weights, id);
        weight_add(&weights.items[id], (Weight){sample->period, 1});
    }
    write_types(writer, groups.items, groups.count);
    for (size_t id = 0; id < weights.count; id++)
        write_sample(writer, groups.items[id], weights.items[id]);
    interned_free(&groups);
}

static void add_line(Writer *writer, FunctionId function, StringId file, uint32_t line)
{
    proto_put_number(&writer->part, LINE_FUNCTION,
                     1 + (uint64_t)intern(&writer->functions, (Location){function, file, 0, 0}));
    proto_put_number(&writer->part, LINE_NUMBER, line);
    proto_put_part(&writer->message, LOCATION_LINE, &writer->part);
}

static void write_location(Writer *writer, FrameId id)
{
    const Profile *profile = writer->selection->profile;
    const Frame *frame = &profile->frames.items[id];
    proto_put_number(&writer->message, LOCATION_ID, location_id(id));
    proto_put_number(&writer->message, LOCATION_MAPPING,
                     profile_function_at(profile, frame->location)->module);
    proto_put_number(&writer->message, LOCATION_ADDRESS, frame->address);
    LocationId location = selection_location(writer->selection, id);
    do {
        const Location *place = &profile->locations.items[location];
        add_line(writer, place->function, place->file, place->line);
        location = place->inlined_into;
    } while (location);
    finish_message(writer, PPROF_LOCATION);
}

static void write_function(Writer *writer, size_t index)
{
    const Location *function = &writer->functions.items[index];
    const char *name = function->function
                           ? names_function(writer->selection->names, function->function)
                           : INCOMPLETE_MARK;
    proto_put_number(&writer->message, FUNCTION_ID, index + 1);
    proto_put_number(&writer->message, FUNCTION_NAME, string_index(writer, name));
    proto_put_number(
        &writer->message, FUNCTION_SYSTEM_NAME,
        shown_index(writer,
                    writer->selection->profile->functions.items[function->function].symbol));
    proto_put_number(&writer->message, FUNCTION_FILE, shown_index(writer, function->file));
    finish_message(writer, PPROF_FUNCTION);
}

/* Addresses are ELF addresses, so each module is as if loaded where its file says. */
static void write_mapping(Writer *writer, ModuleId id)
{
    const Module *module = &writer->selection->profile->modules.items[id];
    proto_put_number(&writer->message, MAPPING_ID, id);
    proto_put_number(&writer->message, MAPPING_START, module->bias);
    proto_put_number(&writer->message, MAPPING_LIMIT, UINT64_MAX);
    proto_put_number(&writer->message, MAPPING_FILE, shown_index(writer, module->path));
    proto_put_number(&writer->message, MAPPING_BUILD_ID, shown_index(writer, module->build_id));
    for (uint64_t tag = MAPPING_HAS_FUNCTIONS; tag <= MAPPING_HAS_INLINES; tag++)
        proto_put_number(&writer->message, tag, true);
    finish_message(writer, PPROF_MAPPING);
}

/* pprof takes the first for the main program, so libraries and the kernel wait. */
static void write_mappings(Writer *writer)
{
    const Profile *profile = writer->selection->profile;
    AUTO_FREE bool *is_used = NEW_ARRAY(bool, profile->modules.count);
    for (FrameId id = 1; id < profile->frames.count; id++)
        is_used[profile_function_at(profile, profile->frames.items[id].location)->module] |=
            writer->is_frame_used[id];
    for (int pass = 0; pass < 2; pass++) {
        for (ModuleId id = 1; id < profile->modules.count; id++) {
            bool is_program = profile->modules.items[id].kind == BINARY_FILE &&
                              !strstr(names_module(writer->selection->names, id), ".so");
            if (is_used[id] && is_program == !pass)
                write_mapping(writer, id);
        }
    }
}

void export_pprof(FILE *out, const Selection *selection)
{
    const Profile *profile = selection->profile;
    Writer writer = {out, selection, .is_frame_used = NEW_ARRAY(bool, profile->frames.count)};
    string_index(&writer, "");
    proto_put_number(&writer.field, PPROF_TIME, profile->totals.started_unix_ns);
    proto_put_number(&writer.field, PPROF_DURATION, profile->totals.duration_ns);
    write_samples(&writer);
    write_mappings(&writer);
    for (FrameId id = 0; id < profile->frames.count; id++)
        if (writer.is_frame_used[id])
            write_location(&writer, id);
    for (size_t index = 0; index < writer.functions.count; index++)
        write_function(&writer, index);
    vector_each(text, &writer.strings) {
        buffer_append_string(&writer.message, *text);
        finish_message(&writer, PPROF_STRING);
    }
    string_pool_deinit(&writer.strings);
    vector_free(&writer.field);
    vector_free(&writer.message);
    vector_free(&writer.part);
    vector_free(&writer.value_of_event);
    interned_free(&writer.functions);
    free(writer.is_frame_used);
}
