/* `perf script` text.
 *
 * Nearly every line is a frame that has been seen before, and is followed by the same caller as
 * last time. So each distinct line is parsed once and remembers the line that followed it, and
 * most lines cost one comparison. */
#include "event/tracepoint.h"
#include "format/limits.h"
#include "format/lines.h"
#include "format/script_frames.h"
#include "profile/names.h"

#include <ctype.h>

typedef struct Line {
    struct Line *next;         /* what followed it last time */
    const struct Line *source; /* the line under a frame that gives its file and number */
    uint32_t size;
    enum { LINE_FRAME, LINE_SOURCE, LINE_INCOMPLETE } kind;
    FrameId frame;         /* made when first needed */
    StackId caller, stack; /* the last stack that it was added to, and what that made */
    bool is_inlined;
    char text[];
} Line;

typedef struct Step {
    const Line *line;
    StackId stack;
} Step;

typedef struct Reader {
    Profile *profile;
    Lines lines;
    Map known_lines, known_stacks; /* by hash */
    Arena memory;
    Line *last_line, *first_line;
    Sample sample;
    uint64_t latest_ns;
    bool has_sample, has_seen_heading, follows_blank;
    bool has_time;         /* the last heading had one */
    VECTOR(Line *) frames; /* of the sample, innermost first */
    VECTOR(Step) steps;    /* of the one before, outermost first */
    Buffer scratch;
} Reader;

static bool is_frame_like(const char *line)
{
    return script_starts_with_address(line) &&
           (isblank((unsigned char)*line) || string_ends_with(line, ")"));
}

static bool is_script_line(char *line, const char *next)
{
    const char *last_word = strrchr(line, ' ');
    bool ends_in_number = last_word && !last_word[strspn(last_word, " 0123456789.")];
    if (ends_in_number && strchr(line, ';'))
        return false;
    return script_has_time(line) || (is_frame_like(line) && !ends_in_number) ||
           (*next == '\t' && !isblank((unsigned char)*line)) ||
           (last_word && string_ends_with(line, ":") && is_frame_like(next)) ||
           (*line == ' ' && string_ends_with(line, ")"));
}

bool script_recognise(Bytes start)
{
    return lines_start_like(start, is_script_line);
}

static char *text_of(Reader *reader, const Line *line)
{
    size_t size = line->size;
    while (size && isspace((unsigned char)line->text[size - 1]))
        size--;
    reader->scratch.count = 0;
    buffer_append(&reader->scratch, line->text, size);
    return buffer_string(&reader->scratch);
}

static FrameId frame_of(Reader *reader, Line *line)
{
    if (line->frame)
        return line->frame;
    AUTO_FREE char *source = line->source ? string_copy(text_of(reader, line->source)) : nullptr;
    ScriptFrame frame;
    script_parse_frame(text_of(reader, line), &frame);
    line->is_inlined = frame.is_inlined || (source && string_ends_with(source, " (inlined)"));
    return line->frame = script_frame(reader->profile, &frame,
                                      source ? source + strspn(source, " ") : nullptr);
}

static StackId extend(Reader *reader, StackId caller, Line *line)
{
    if (line->stack && line->caller == caller)
        return line->stack;
    Profile *profile = reader->profile;
    Stack stack = {caller, frame_of(reader, line)};
    if (line->is_inlined && caller &&
        profile_top_frame(profile, caller)->address == profile->frames.items[stack.frame].address) {
        Stack outer = profile->stacks.items[caller];
        stack = (Stack){outer.caller, script_frame_inlined(profile, stack.frame, outer.frame)};
    }
    line->caller = caller;
    return line->stack = intern(&profile->stacks, stack);
}

static StackId build_stack(Reader *reader)
{
    size_t depth = reader->frames.count, shared = 0;
    while (shared < MIN(depth, reader->steps.count) &&
           reader->steps.items[shared].line == reader->frames.items[depth - 1 - shared])
        shared++;
    reader->steps.count = shared;
    StackId stack = shared ? vector_last(&reader->steps).stack : 0;
    for (size_t inner = depth - shared; inner-- > 0;) {
        stack = extend(reader, stack, reader->frames.items[inner]);
        vector_push(&reader->steps, (Step){reader->frames.items[inner], stack});
    }
    return stack;
}

static void finish_sample(Reader *reader)
{
    if (!reader->has_sample)
        return;
    uint64_t hash = XXH3_64bits(reader->frames.items, reader->frames.count * sizeof(Line *));
    if (!(reader->sample.stack = (StackId)map_get(&reader->known_stacks, hash)))
        map_put(&reader->known_stacks, hash, reader->sample.stack = build_stack(reader));
    vector_push(&reader->profile->samples, reader->sample);
    reader->frames.count = 0;
    reader->has_sample = false;
}

static LabelId labels_of(Profile *profile, char *text)
{
    if (!strchr(text, '='))
        return intern(&profile->labels, (Label){0, profile_intern(profile, "text"),
                                                profile_intern(profile, text), VALUE_TEXT, 0});
    LabelId last = 0;
    size_t count = 0;
    for (char *word; count <= LONGEST_CHAIN && (word = strsep(&text, " "));) {
        StringId name = strchr(word + (*word != '\0'), '=') && *word != '='
                            ? profile_intern(profile, strsep(&word, "="))
                            : 0;
        count += name != 0;
        if (name)
            last = intern(&profile->labels,
                          (Label){0, name, profile_intern(profile, word), VALUE_TEXT, last});
    }
    return last;
}

static Line *remember(Reader *reader, Bytes text, int kind)
{
    uint64_t hash = XXH3_64bits(text.data, text.size);
    Line *line = map_get_pointer(&reader->known_lines, hash);
    if (line && line->size == text.size && memcmp(line->text, text.data, text.size) == 0)
        return line;
    if (kind < 0)
        return nullptr;
    line = arena_allocate(&reader->memory, sizeof *line + text.size);
    *line = (Line){.size = (uint32_t)text.size, .kind = kind};
    memcpy(line->text, text.data, text.size);
    map_put_pointer(&reader->known_lines, hash, line);
    return line;
}

static void start_sample(Reader *reader, const ScriptHeading *heading)
{
    Profile *profile = reader->profile;
    finish_sample(reader);
    bool is_time = heading->has_period && (string_starts_with(heading->event, "cpu-clock") ||
                                           string_starts_with(heading->event, "task-clock") ||
                                           string_starts_with(heading->event, PERF_WAITS_EVENT));
    SampledEvent event = {profile_intern(profile, *heading->event ? heading->event : "samples"),
                          is_time ? UNIT_NANOSECONDS : UNIT_EVENTS, .flags = EVENT_HIDES_LOSSES};
    Thread thread = {heading->pid, heading->tid, profile_intern(profile, heading->comm)};
    uint64_t time_ns = heading->time_ns < AFTER_ALL_NS ? heading->time_ns : reader->latest_ns;
    reader->latest_ns = MAX(reader->latest_ns, time_ns);
    reader->sample = (Sample){time_ns,
                              heading->period,
                              0,
                              intern(&profile->threads, thread),
                              heading->cpu,
                              profile_event(profile, event),
                              .end = STACK_UNKNOWN};
    reader->has_sample = true;
    reader->frames.count = 0; /* Lines under another kind of record may have looked like some. */
    reader->last_line = nullptr;
}

/* Some fields, such as registers, instructions and source code, get lines of their own. */
static bool is_stray(const Reader *reader, const ScriptHeading *heading, const char *text)
{
    if (heading->has_time || !reader->has_sample)
        return false;
    if (reader->follows_blank)
        return reader->has_time && *text == '|';
    return reader->has_time || (!*heading->event && heading->tid == UNKNOWN_ID);
}

static void read_heading(Reader *reader, char *text)
{
    /* Options such as --show-task-events print records that are not samples. */
    const char *record = strstr(text, "PERF_RECORD_");
    if (record && (record == text || record[-1] == ' ')) {
        finish_sample(reader);
        reader->has_seen_heading |= record > text;
        return;
    }
    ScriptHeading heading;
    script_parse_heading(text, &heading);
    if (is_stray(reader, &heading, text)) {
        lines_refuse(&reader->lines);
        return;
    }
    start_sample(reader, &heading);
    reader->has_seen_heading = true;
    reader->has_time = heading.has_time;
    const char *frame = script_find_frame(heading.rest);
    if (frame) {
        vector_push(&reader->frames,
                    remember(reader, (Bytes){(const uint8_t *)frame, strlen(frame)}, LINE_FRAME));
        reader->sample.end = STACK_NOT_ASKED_FOR;
    } else if (*heading.rest) {
        reader->sample.labels = labels_of(reader->profile, heading.rest);
    }
}

static void use_line(Reader *reader, Line *line)
{
    /* With no fields before the stacks, only blank lines part the samples. */
    if (!reader->has_seen_heading && (reader->follows_blank || !reader->has_sample))
        start_sample(reader,
                     &(ScriptHeading){"", "", nullptr, UNKNOWN_ID, UNKNOWN_ID, .period = 1});
    *(reader->last_line ? &reader->last_line->next : &reader->first_line) = line;
    reader->last_line = line;
    reader->follows_blank = false;
    /* A stack follows after all, so the heading ended in an address of data. */
    if (reader->sample.end == STACK_NOT_ASKED_FOR && line->kind == LINE_FRAME) {
        reader->sample.end = STACK_UNKNOWN;
        reader->frames.count = 0;
    }
    if (line->kind == LINE_FRAME)
        vector_push(&reader->frames, line);
    else if (line->kind == LINE_INCOMPLETE)
        reader->sample.end = STACK_MARKED_INCOMPLETE;
    else if (reader->frames.count)
        vector_last(&reader->frames)->source = line;
}

/* -1 for a heading. */
static int kind_of(const Reader *reader, const char *text)
{
    bool is_in_stack = (reader->has_sample && !reader->follows_blank) || !reader->has_seen_heading;
    if (*text == '\t' || ((is_in_stack || string_starts_with(text, "  ")) && is_frame_like(text) &&
                          !script_has_time(text) && reader->sample.end != STACK_NOT_ASKED_FOR))
        return strstr(text, " " INCOMPLETE_MARK) ? LINE_INCOMPLETE : LINE_FRAME;
    bool is_source = reader->frames.count && string_starts_with(text, "  ") && text[2] != ' ' &&
                     (!strchr(text + 2, ' ') || string_ends_with(text, " (inlined)"));
    return is_source ? LINE_SOURCE : -1;
}

static void read_new_line(Reader *reader, Bytes raw)
{
    char *text = lines_take(&reader->lines, raw);
    if (!*text) {
        reader->follows_blank = true;
        return;
    }
    if (line_is_comment(text) || (*text == '#' && !script_has_time(text)))
        return;
    int kind = kind_of(reader, text);
    bool is_damaged_frame = kind == LINE_FRAME && !script_starts_with_address(text) &&
                            reader->last_line && reader->last_line->kind == LINE_FRAME &&
                            script_starts_with_address(text_of(reader, reader->last_line));
    if (is_damaged_frame || strchr(text, '\1'))
        lines_refuse(&reader->lines);
    else if (kind < 0)
        read_heading(reader, text);
    else
        use_line(reader, remember(reader, raw, kind));
    reader->follows_blank = false;
}

static bool read_line(Reader *reader)
{
    Input *input = reader->lines.input;
    Line *line = reader->last_line ? reader->last_line->next : reader->first_line;
    Bytes ahead = line ? input_peek(input, line->size) : (Bytes){};
    if (!line || ahead.size < line->size || memcmp(ahead.data, line->text, line->size) != 0) {
        Bytes raw = lines_peek(&reader->lines);
        if (!raw.size)
            return false;
        line = raw.size > 2 && raw.data[0] <= ' ' ? remember(reader, raw, -1) : nullptr;
        if (!line) {
            read_new_line(reader, raw);
            return true;
        }
    }
    input_consume(input, line->size);
    reader->lines.number++;
    use_line(reader, line);
    return true;
}

Error *script_read(Input *input, const ReadOptions *, Profile *profile)
{
    Reader reader = {profile, .lines.input = input};
    while (read_line(&reader) && !input->failure)
        if (reader.frames.count > UINT16_MAX)
            limits_allow_depth(input, reader.frames.count);
    finish_sample(&reader);
    script_frames_tidy(profile);
    Error *error = lines_finish(&reader.lines, profile, "perf script text");
    lines_deinit(&reader.lines);
    map_deinit(&reader.known_lines);
    map_deinit(&reader.known_stacks);
    arena_deinit(&reader.memory);
    vector_free(&reader.frames);
    vector_free(&reader.steps);
    vector_free(&reader.scratch);
    return error;
}
