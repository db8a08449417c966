/* pprof's profile.proto. Its parts may come in any order, so it is walked once for each kind. */
#include "base/protobuf.h"
#include "base/text.h"
#include "event/tracepoint.h"
#include "format/limits.h"
#include "format/lines.h"
#include "format/pprof_tags.h"
#include "profile/names.h"

enum { LARGEST_PROFILE = INT32_MAX, MOST_TYPES = 256, MOST_MADE_PER_BYTE = 32 };

typedef VECTOR(uint64_t) Numbers;

typedef struct Reader {
    Profile *profile;
    Input *input;
    Bytes whole;
    IdList strings;
    Map modules, functions, frames; /* by pprof's ids; a function is its name and its file */
    IdList event_of_value;
    Numbers scale_of_value; /* to its event's unit */
    Numbers locations, values;
    uint64_t negative_count;
    bool is_malformed;
} Reader;

bool pprof_recognise(Bytes start)
{
    /* It has no magic number, but is binary and made of fields with a few small tags. */
    Cursor cursor = cursor_over(start);
    ProtoField field;
    unsigned count = 0, seen = 0;
    for (; count < 64 && proto_next(&cursor, &field); count++) {
        if (!field.tag || field.tag > PPROF_TAG_COUNT ||
            (field.tag <= PPROF_STRING && !field.has_bytes))
            return false;
        seen |= 1U << field.tag;
    }
    return (count == 64 && seen & ((2U << PPROF_STRING) - 1)) ||
           (!cursor.failed && seen >> PPROF_STRING & seen >> PPROF_SAMPLE_TYPE & 1);
}

static StringId string_at(Reader *reader, uint64_t index)
{
    reader->is_malformed |= index >= reader->strings.count;
    return index < reader->strings.count ? reader->strings.items[index] : 0;
}

static void read_string(Reader *reader, Bytes bytes)
{
    AUTO_FREE char *text =
        allocated(strndup(bytes.size ? (const char *)bytes.data : "", bytes.size));
    vector_push(&reader->strings, profile_intern(reader->profile, text));
}

static void read_mapping(Reader *reader, Bytes message)
{
    uint64_t fields[PPROF_MOST_TAGS];
    proto_numbers(message, fields, LENGTH(fields));
    StringId path = string_at(reader, fields[MAPPING_FILE]);
    bool is_kernel = string_starts_with(profile_string(reader->profile, path), "[kernel");
    map_put(
        &reader->modules, fields[MAPPING_ID],
        intern(&reader->profile->modules, (Module){path, 0, is_kernel ? BINARY_KERNEL : BINARY_FILE,
                                                   .flags = MODULE_HAS_FINAL_NAMES}));
}

static void read_function(Reader *reader, Bytes message)
{
    uint64_t fields[PPROF_MOST_TAGS];
    proto_numbers(message, fields, LENGTH(fields));
    StringId name = string_at(reader, fields[FUNCTION_NAME] ? fields[FUNCTION_NAME]
                                                            : fields[FUNCTION_SYSTEM_NAME]);
    if (name)
        map_put(&reader->functions, fields[FUNCTION_ID],
                map_pair(name, string_at(reader, fields[FUNCTION_FILE])));
}

static void read_location(Reader *reader, Bytes message)
{
    Profile *profile = reader->profile;
    uint64_t fields[PPROF_MOST_TAGS], line[PPROF_MOST_TAGS];
    proto_numbers(message, fields, LENGTH(fields));
    ModuleId module = (ModuleId)map_get(&reader->modules, fields[LOCATION_MAPPING]);
    module = module ? module : text_module(profile, "[unknown]", BINARY_UNKNOWN);
    AUTO_VECTOR VECTOR(Bytes) lines = {};
    ProtoField field;
    for (Cursor cursor = cursor_over(message);
         proto_next(&cursor, &field) && lines.count <= MOST_INLINED;)
        if (field.tag == LOCATION_LINE)
            vector_push(&lines, field.bytes);
    if (!lines.count)
        vector_push(&lines, (Bytes){});
    LocationId location = 0;
    for (; lines.count; lines.count--) {
        proto_numbers(vector_last(&lines), line, LENGTH(line));
        uint64_t name_and_file = map_get(&reader->functions, line[LINE_FUNCTION]);
        FunctionId function =
            intern(&profile->functions, (Function){0, (StringId)(name_and_file >> 32), module});
        location = intern(&profile->locations, (Location){function, (StringId)name_and_file,
                                                          (uint32_t)line[LINE_NUMBER], location});
    }
    map_put(&reader->frames, fields[LOCATION_ID],
            intern(&profile->frames, (Frame){fields[LOCATION_ADDRESS], location, 0}));
}

static void read_type(Reader *reader, Bytes message)
{
    static const struct {
        const char *name;
        Unit unit;
        uint64_t scale;
    } units[] = {{"nanoseconds", UNIT_NANOSECONDS, 1},
                 {"microseconds", UNIT_NANOSECONDS, 1000},
                 {"milliseconds", UNIT_NANOSECONDS, 1000000},
                 {"seconds", UNIT_NANOSECONDS, 1000000000},
                 {"bytes", UNIT_BYTES, 1},
                 {"kilobytes", UNIT_BYTES, 1 << 10},
                 {nullptr, UNIT_EVENTS, 1}};
    uint64_t fields[PPROF_MOST_TAGS];
    proto_numbers(message, fields, LENGTH(fields));
    const char *unit = profile_string(reader->profile, string_at(reader, fields[TYPE_UNIT]));
    size_t row = 0;
    while (units[row].name && !string_equals(units[row].name, unit))
        row++;
    reader->is_malformed |= reader->profile->events.count >= MOST_TYPES;
    vector_push(&reader->event_of_value, (uint32_t)reader->profile->events.count);
    vector_push(&reader->scale_of_value, units[row].scale);
    vector_push(&reader->profile->events,
                (SampledEvent){string_at(reader, fields[TYPE_NAME]), units[row].unit,
                               .flags = EVENT_IS_SUMMED});
}

/* sear shows the first event by default, and pprof the one that it names, or else the last. */
static void put_default_first(Reader *reader, StringId name)
{
    SampledEvent *events = reader->profile->events.items;
    if (!reader->event_of_value.items)
        return;
    uint32_t chosen = (uint32_t)reader->profile->events.count - 1;
    for (uint32_t i = 0; name && i < chosen; i++)
        chosen = events[i].name == name ? i : chosen;
    SampledEvent first = events[0];
    events[0] = events[chosen];
    events[chosen] = first;
    reader->event_of_value.items[0] = chosen;
    reader->event_of_value.items[chosen] = 0;
}

static void append_numbers(Numbers *numbers, const ProtoField *field)
{
    if (!field->has_bytes)
        vector_push(numbers, field->number);
    for (Cursor packed = cursor_over(field->bytes); packed.left;)
        vector_push(numbers, cursor_uleb(&packed));
}

static void read_label(Reader *reader, Bytes message, Thread *thread, Sample *sample)
{
    uint64_t fields[PPROF_MOST_TAGS];
    proto_numbers(message, fields, LENGTH(fields));
    Label label = {fields[LABEL_NUMBER], string_at(reader, fields[LABEL_KEY]),
                   string_at(reader, fields[LABEL_TEXT]),
                   fields[LABEL_TEXT] ? VALUE_TEXT : VALUE_SIGNED, sample->labels};
    const char *key = profile_string(reader->profile, label.name);
    if (label.text && string_equals(key, "comm"))
        thread->name = label.text;
    else if (!label.text && (string_equals(key, "pid") || string_equals(key, "tid")))
        *(*key == 'p' ? &thread->pid : &thread->tid) = (uint32_t)label.number;
    else
        sample->labels = intern(&reader->profile->labels, label);
}

static void read_stack(Reader *reader, Sample *sample)
{
    Profile *profile = reader->profile;
    for (; reader->locations.count; reader->locations.count--) {
        FrameId frame = (FrameId)map_get(&reader->frames, vector_last(&reader->locations));
        reader->is_malformed |= !frame;
        StringId name = profile_function_at(profile, profile->frames.items[frame].location)->symbol;
        if (!sample->stack && string_equals(profile_string(profile, name), INCOMPLETE_MARK))
            sample->end = STACK_MARKED_INCOMPLETE;
        else
            sample->stack = intern(&profile->stacks, (Stack){sample->stack, frame});
    }
}

static void read_sample(Reader *reader, Bytes message)
{
    Sample sample = {.end = STACK_UNKNOWN};
    Thread thread = {UNKNOWN_ID, UNKNOWN_ID, 0};
    reader->values.count = 0;
    ProtoField field;
    for (Cursor cursor = cursor_over(message); proto_next(&cursor, &field);) {
        if (field.tag == SAMPLE_LOCATIONS || field.tag == SAMPLE_VALUES)
            append_numbers(field.tag == SAMPLE_VALUES ? &reader->values : &reader->locations,
                           &field);
        else if (field.tag == SAMPLE_LABEL)
            read_label(reader, field.bytes, &thread, &sample);
    }
    read_stack(reader, &sample);
    sample.thread = intern(&reader->profile->threads, thread);
    reader->is_malformed |= reader->values.count != reader->event_of_value.count;
    for (size_t i = 0; i < reader->values.count && !reader->is_malformed; i++) {
        sample.period = reader->values.items[i];
        sample.event = (uint16_t)reader->event_of_value.items[i];
        reader->negative_count += (int64_t)sample.period < 0;
        if ((int64_t)sample.period <= 0)
            continue;
        reader->is_malformed |=
            ckd_mul(&sample.period, sample.period, reader->scale_of_value.items[i]);
        vector_push(&reader->profile->samples, sample);
        sample.flags = SAMPLE_DERIVED;
    }
}

static void read_each(Reader *reader, uint64_t tag, void (*read)(Reader *, Bytes))
{
    Cursor cursor = cursor_over(reader->whole);
    for (ProtoField field; !reader->is_malformed && proto_next(&cursor, &field);) {
        if (field.tag != tag)
            continue;
        /* No message but a string is long, and each byte of one can become a row. */
        uint64_t most_made = field.bytes.size * (tag == PPROF_STRING ? 1 : MOST_MADE_PER_BYTE);
        if (!limits_have_room(reader->input, most_made + reader->strings.count * sizeof(StringId)))
            return;
        read(reader, field.bytes);
    }
    reader->is_malformed |= cursor.failed;
}

static void reader_deinit(Reader *reader)
{
    vector_free(&reader->strings);
    map_deinit(&reader->modules);
    map_deinit(&reader->functions);
    map_deinit(&reader->frames);
    vector_free(&reader->event_of_value);
    vector_free(&reader->scale_of_value);
    vector_free(&reader->locations);
    vector_free(&reader->values);
}

Error *pprof_read(Input *input, const ReadOptions *, Profile *profile)
{
    AUTO(reader_deinit)
    Reader reader = {profile, input, .whole = input_peek(input, (size_t)LARGEST_PROFILE + 1)};
    if (reader.whole.size > LARGEST_PROFILE)
        return error_new("it is larger than the 2 GB that a pprof profile can be");
    uint64_t fields[PPROF_MOST_TAGS];
    proto_numbers(reader.whole, fields, LENGTH(fields));
    read_each(&reader, PPROF_STRING, read_string);
    read_each(&reader, PPROF_SAMPLE_TYPE, read_type);
    if (profile->events.count)
        put_default_first(&reader, string_at(&reader, fields[PPROF_DEFAULT_TYPE]));
    read_each(&reader, PPROF_MAPPING, read_mapping);
    read_each(&reader, PPROF_FUNCTION, read_function);
    read_each(&reader, PPROF_LOCATION, read_location);
    read_each(&reader, PPROF_SAMPLE, read_sample);
    if (reader.is_malformed)
        return error_new("it starts as a pprof profile, but is cut or malformed");
    profile->totals = (Totals){fields[PPROF_TIME], fields[PPROF_DURATION], .is_finished = true};
    profile_add_note(profile, 0, "format", "pprof");
    AUTO_FREE char *warning =
        string_format("%s negative values were left out: it is a difference of two profiles",
                      figure_count(reader.negative_count).text);
    if (reader.negative_count)
        profile_add_note(profile, 0, NOTE_WARNING, warning);
    return nullptr;
}
