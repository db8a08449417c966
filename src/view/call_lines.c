#include "view/call_lines.h"

#include "object/demangle.h"
#include "profile/names.h"
#include "syscalls/argument_text.h"

#include <errno.h>
#include <inttypes.h>

enum { RESULT_COLUMN = 95, LARGEST_BATCH = 64 << 10 };

#define FRAME_INDENT "                                       "

/* Right-aligned, with three decimal places. printf would be most of the cost of a line. */
static void append_milliseconds(Buffer *text, uint64_t ns, size_t width)
{
    char digits[32];
    size_t at = sizeof digits;
    for (uint64_t rest = (ns + 500) / 1000; rest || at > sizeof digits - 5; rest /= 10) {
        if (at == sizeof digits - 3)
            digits[--at] = '.';
        digits[--at] = (char)('0' + rest % 10);
    }
    while (sizeof digits - at < width)
        digits[--at] = ' ';
    buffer_append(text, digits + at, sizeof digits - at);
}

/* The text is printable already. */
static void append_json_string(Buffer *text, const char *key, Bytes value)
{
    BUFFER_PUT(text, key, "\"");
    for (size_t i = 0; i < value.size; i++) {
        buffer_append(text, "\\", value.data[i] == '"' || value.data[i] == '\\');
        vector_push(text, value.data[i]);
    }
    vector_push(text, '"');
}

static void append_json_number(Buffer *text, const char *key, uint64_t value)
{
    buffer_append_string(text, key);
    buffer_append_decimal(text, value);
}

static void append_printable(Buffer *text, const char *raw)
{
    size_t plain = 0;
    while (raw[plain] >= ' ' && raw[plain] < 0x7f)
        plain++;
    AUTO_FREE char *printable = raw[plain] ? text_printable(raw) : nullptr;
    buffer_append_string(text, printable ? printable : raw);
}

static void begin_line(CallLines *lines, const Trace *trace, uint64_t started_ns,
                       const uint64_t *length_ns)
{
    Buffer *text = &lines->text;
    uint64_t time_ns = started_ns - MIN(started_ns, lines->origin_ns);
    if (lines->is_json) {
        lines->value.count = 0;
        append_printable(&lines->value, trace->thread_name);
        append_json_number(text, "{\"time_ns\":", time_ns);
        if (length_ns)
            append_json_number(text, ",\"duration_ns\":", *length_ns);
        append_json_string(text, ",\"comm\":", buffer_bytes(&lines->value));
        append_json_number(text, ",\"pid\":", trace->pid);
        append_json_number(text, ",\"tid\":", trace->tid);
        return;
    }
    append_milliseconds(text, time_ns, 10);
    buffer_append_string(text, length_ns ? " (" : " (         ): ");
    if (length_ns) {
        append_milliseconds(text, *length_ns, 6);
        buffer_append_string(text, " ms): ");
    }
    append_printable(text, trace->thread_name);
    append_json_number(text, "/", trace->tid);
    vector_push(text, ' ');
}

/* Each takes its text from `value`. */
static void begin_arguments(CallLines *lines)
{
    if (lines->is_json)
        append_json_string(&lines->text, ",\"name\":", buffer_bytes(&lines->value));
    BUFFER_PUT(&lines->text, lines->is_json ? ",\"args\":{" : buffer_string(&lines->value),
               lines->is_json ? "" : "(");
    lines->value.count = 0;
}

/* In JSON a number is one, a string loses its quotes, and a descriptor's path is a member too. */
static void add_json_argument(Buffer *text, const char *name, const char *value)
{
    size_t length = strlen(value), sign = *value == '-',
           end = sign + strspn(value + sign, "0123456789");
    bool is_number =
        end > sign && (value[sign] != '0' || end == sign + 1) && (!value[end] || value[end] == '<');
    BUFFER_PUT(text, "\"", name, "\":");
    buffer_append(text, value, is_number ? end : 0);
    if (is_number && !value[end])
        return;
    if (is_number)
        BUFFER_PUT(text, ",\"", name, "_path\":");
    bool is_wrapped = is_number || (length > 1 && *value == '"' && value[length - 1] == '"');
    size_t start = (is_number ? end : 0) + is_wrapped;
    append_json_string(text, "",
                       (Bytes){(const uint8_t *)value + start, length - start - is_wrapped});
}

static void add_argument(CallLines *lines, const char *name, bool is_first)
{
    buffer_append_string(&lines->text, is_first ? "" : lines->is_json ? "," : ", ");
    if (lines->is_json)
        add_json_argument(&lines->text, name, buffer_string(&lines->value));
    else
        BUFFER_PUT(&lines->text, name, ": ", buffer_string(&lines->value));
    lines->value.count = 0;
}

static void add_result(CallLines *lines, const Signature *signature, const SystemCall *call,
                       size_t line_start)
{
    Buffer *text = &lines->text;
    bool is_blocked = call->flags & CALL_IS_OPEN && call->ended_ns > call->started_ns;
    char spare[16];
    if (!lines->is_json) {
        size_t padding = RESULT_COLUMN - MIN(text->count - line_start, RESULT_COLUMN - 1);
        memset(vector_reserve(text, padding), ' ', padding);
        text->count += padding;
        buffer_append_string(text, !is_blocked                  ? "= "
                                   : call->flags & CALL_IS_LAST ? "... still blocked"
                                                                : "...");
        if (!(call->flags & CALL_IS_OPEN))
            result_append(text, signature, call);
        else if (!is_blocked)
            vector_push(text, '?');
    } else if (call->flags & CALL_IS_OPEN) {
        buffer_append_string(text, is_blocked ? ",\"blocked\":true" : "");
    } else if (errno_of(call->result)) {
        BUFFER_PUT(text, ",\"result\":-1,\"errno\":\"", errno_name(errno_of(call->result), spare),
                   "\"");
    } else {
        buffer_format(text, ",\"result\":%" PRId64, (int64_t)call->result);
    }
}

static void add_call(CallLines *lines, const Trace *trace)
{
    SystemCall call;
    memcpy(&call, trace->call.data, sizeof call);
    const Signature *signature =
        catalog_find(lines->catalog, call.number, call.flags & CALL_IS_32_BIT);
    uint64_t length_ns = call.ended_ns - call.started_ns;
    bool has_length = !(call.flags & CALL_LACKS_START) && length_ns &&
                      (!(call.flags & CALL_IS_OPEN) || call.flags & CALL_IS_LAST);
    size_t line_start = lines->text.count;
    begin_line(lines, trace, call.started_ns, has_length ? &length_ns : nullptr);
    if (call.flags & CALL_WAS_ANNOUNCED && !(call.flags & CALL_IS_OPEN))
        buffer_append_string(&lines->text,
                             lines->is_json ? ",\"continued\":true" : "... [continued]: ");
    lines->value.count = 0;
    catalog_append_name(lines->catalog, call.number, call.flags & CALL_IS_32_BIT, &lines->value);
    begin_arguments(lines);
    for (size_t i = 0; i < signature->count && !(call.flags & CALL_LACKS_ARGUMENTS); i++)
        if (argument_append(&lines->value, signature, i, &call,
                            bytes_slice(trace->call, sizeof call, SIZE_MAX)))
            add_argument(lines, signature->parameters[i].name, !i);
    vector_push(&lines->text, lines->is_json ? '}' : ')');
    add_result(lines, signature, &call, line_start);
}

static void add_tracepoint(CallLines *lines, const Profile *profile, const Trace *trace)
{
    begin_line(lines, trace, trace->sample.time_ns, nullptr);
    lines->value.count = 0;
    append_printable(&lines->value,
                     profile_string(profile, profile->events.items[trace->sample.event].name));
    begin_arguments(lines);
    for (const FieldValue *field = trace->fields; field < trace->fields + trace->field_count;
         field++) {
        if (field->kind == VALUE_TEXT)
            append_printable(&lines->value, field->text);
        else
            buffer_format(&lines->value,
                          field->kind == VALUE_SIGNED    ? "%" PRId64
                          : field->kind == VALUE_ADDRESS ? "%#" PRIx64
                                                         : "%" PRIu64,
                          field->number);
        add_argument(lines, field->name, field == trace->fields);
    }
    vector_push(&lines->text, lines->is_json ? '}' : ')');
}

static void append_frame(Buffer *text, bool is_json, Bytes name)
{
    if (is_json)
        append_json_string(text, ",", name);
    else
        buffer_format(text, "\n" FRAME_INDENT "%.*s", (int)name.size, name.data);
}

static const char *frame_text(CallLines *lines, const Profile *profile, FrameId frame)
{
    const char *known = map_get_pointer(&lines->frames, frame);
    if (known)
        return known;
    Buffer text = {};
    for (LocationId id = profile->frames.items[frame].location; id;
         id = profile->locations.items[id].inlined_into) {
        const Location *place = &profile->locations.items[id];
        const Function *function = &profile->functions.items[place->function];
        AUTO_FREE char *name =
            function->symbol
                ? demangle(profile_string(profile, function->symbol), DEMANGLE_NAME)
                : string_format("[%#" PRIx64 "]", profile->frames.items[frame].address);
        AUTO_FREE char *raw =
            place->file
                ? string_format("%s (%s:%u)", name, basename(profile_string(profile, place->file)),
                                place->line)
                : string_format(
                      "%s (%s)", name,
                      profile_string(profile, profile->modules.items[function->module].path));
        AUTO_FREE char *printable = text_printable(raw);
        append_frame(&text, lines->is_json, (Bytes){(const uint8_t *)printable, strlen(printable)});
    }
    map_put_pointer(&lines->frames, frame, buffer_string(&text));
    return buffer_string(&text);
}

static void add_stack(CallLines *lines, const Profile *profile, const Trace *trace,
                      const Sample *sample)
{
    Buffer *text = &lines->text;
    buffer_append_string(text, lines->is_json ? ",\"stack\":" : "");
    size_t start = text->count;
    StackId stack = trace->call.size ? profile->stacks.items[sample->stack].caller : sample->stack;
    for (size_t depth = 0; stack && depth < lines->most_frames;
         depth++, stack = profile->stacks.items[stack].caller)
        buffer_append_string(text, frame_text(lines, profile, profile->stacks.items[stack].frame));
    if (text->count == start || (!stack && stack_end_is_incomplete(sample->end)))
        append_frame(text, lines->is_json,
                     (Bytes){(const uint8_t *)INCOMPLETE_MARK, strlen(INCOMPLETE_MARK)});
    if (lines->is_json) {
        text->items[start] = '[';
        vector_push(text, ']');
    }
}

static void write_out(CallLines *lines)
{
    fwrite(buffer_string(&lines->text), 1, lines->text.count, lines->out);
    lines->text.count = 0;
}

static void accept_trace(void *context, const Profile *profile, const Trace *trace,
                         const Sample *sample)
{
    CallLines *lines = context;
    if (trace->call.size)
        add_call(lines, trace);
    else
        add_tracepoint(lines, profile, trace);
    if (sample)
        add_stack(lines, profile, trace, sample);
    buffer_append_string(&lines->text, lines->is_json ? "}\n" : "\n");
    if (lines->text.count > LARGEST_BATCH)
        write_out(lines);
}

static Error *catch_up(void *context, uint64_t lost)
{
    CallLines *lines = context;
    if (lost > lines->lost)
        buffer_format(&lines->text,
                      lines->is_json ? "{\"lost\":%" PRIu64 "}\n" : "LOST %" PRIu64 " events!\n",
                      lost - lines->lost);
    lines->lost = lost;
    write_out(lines);
    return fflush(lines->out) || ferror(lines->out) ? error_system(errno, "cannot write the trace")
                                                    : nullptr;
}

Diversion call_lines_diversion(CallLines *lines)
{
    return (Diversion){accept_trace, catch_up, lines, lines->most_frames > 0};
}

void call_lines_deinit(CallLines *lines)
{
    map_each(entry, &lines->frames)
        free(entry->pointer);
    map_deinit(&lines->frames);
    vector_free(&lines->text);
    vector_free(&lines->value);
}
