/* The stacks that bpftrace and bcc print, innermost frame first:
 *
 *     @[                          vfs_read
 *         vfs_read+12             --
 *     ,                           main
 *         main+40                 -    app (812)
 *     , app]: 31                      31
 */
#include "base/text.h"
#include "format/limits.h"
#include "format/lines.h"

#include <ctype.h>

typedef struct Reader {
    Profile *profile;
    TextFrames known;
    IdList frames;
    Buffer keys; /* those that are not stacks */
    uint32_t pid;
    uint16_t event;
    bool is_in_map;
} Reader;

static const char *past_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static bool opens_map(const char *line)
{
    return line[0] == '@' &&
           line[1 + strspn(line + 1,
                           "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")] ==
               '[';
}

static bool is_bcc_count(const char *line)
{
    return isblank((unsigned char)*line) && text_parse_number(past_blanks(line), &(uint64_t){});
}

static bool is_bcc_process(const char *line)
{
    return isblank((unsigned char)*line) && string_starts_with(past_blanks(line), "- ");
}

static bool is_tracer_line(char *line, const char *next)
{
    return (opens_map(line) && !strchr(line, ';')) || string_starts_with(line, "Attaching ") ||
           strstr(line, "Hit Ctrl-C to end") ||
           (strstr(line, "Sampling at") && strstr(line, "Hertz")) ||
           (is_bcc_process(line) && is_bcc_count(next)) ||
           (string_starts_with(line, "    ") && !strchr(past_blanks(line), ' ') &&
            !isdigit((unsigned char)*past_blanks(line)) && string_starts_with(next, "    ") &&
            !strchr(past_blanks(next), ' '));
}

bool tracer_recognise(Bytes start)
{
    return lines_start_like(start, is_tracer_line);
}

/* Drops the address before a name, and the offset and the module after it. */
static void add_frame(Reader *reader, char *line)
{
    char *name = (char *)past_blanks(line);
    size_t digits = strspn(name, "0123456789abcdef");
    if (digits >= 6 && name[digits] == ' ' && strpbrk(name, "0123456789") < name + digits)
        name = (char *)past_blanks(name + digits);
    char *module = strstr(name, " (/");
    if (module || (module = strstr(name, " ([")))
        *module = '\0';
    char *plus = strrchr(name, '+');
    if (plus && plus > name && isdigit((unsigned char)plus[1]) &&
        !plus[1 + strspn(plus + 1, "0123456789abcdefx")])
        *plus = '\0';
    vector_push(&reader->frames, text_frame(reader->profile, &reader->known, name));
}

static void add_sample(Reader *reader, uint64_t weight)
{
    Profile *profile = reader->profile;
    Sample sample = {.period = weight, .event = reader->event, .end = STACK_UNKNOWN};
    for (; reader->frames.count; reader->frames.count--)
        sample.stack =
            intern(&profile->stacks, (Stack){sample.stack, vector_last(&reader->frames)});
    sample.thread =
        intern(&profile->threads, (Thread){reader->pid, reader->pid,
                                           profile_intern(profile, buffer_string(&reader->keys))});
    vector_push(&profile->samples, sample);
    reader->keys.count = 0;
    reader->pid = UNKNOWN_ID;
}

static void choose_event(Reader *reader, const char *name)
{
    reader->event =
        profile_event(reader->profile, (SampledEvent){profile_intern(reader->profile, name),
                                                      UNIT_EVENTS, .flags = EVENT_IS_SUMMED});
}

/* The part of a map's key that is on one line with its brackets or commas. */
static bool read_keys(Reader *reader, char *text)
{
    if (string_ends_with(text, "]:")) { /* A histogram follows, which is no one weight. */
        reader->frames.count = reader->keys.count = 0;
        reader->is_in_map = false;
        return false;
    }
    char *end = strstr(text, "]: ");
    uint64_t weight = 0;
    if (end) {
        reader->is_in_map = false;
        if (!text_parse_number(end + 3, &weight))
            return false;
        *end = '\0';
    }
    for (char *key; (key = strsep(&text, ","));)
        if (*past_blanks(key))
            buffer_format(&reader->keys, "%s%s", reader->keys.count ? " " : "", past_blanks(key));
    if (end)
        add_sample(reader, weight);
    return true;
}

static bool read_line(Reader *reader, char *line)
{
    if (opens_map(line)) {
        reader->frames.count = reader->keys.count = 0;
        reader->is_in_map = true;
        choose_event(reader, strsep(&line, "["));
        return read_keys(reader, line);
    }
    if (!isblank((unsigned char)*line))
        return reader->is_in_map
                   ? read_keys(reader, line)
                   : !reader->profile->samples.count || string_starts_with(line, "Detaching");
    if (!reader->is_in_map && is_bcc_count(line)) {
        choose_event(reader, "samples");
        add_sample(reader, strtoull(line, nullptr, 10));
    } else if (is_bcc_process(line)) {
        char *pid = strrchr(line, '(');
        if (pid && pid[-1] == ' ') {
            reader->pid = (uint32_t)strtoul(pid + 1, nullptr, 10);
            pid[-1] = '\0';
        }
        buffer_append_string(&reader->keys, past_blanks(strchr(line, '-') + 1));
    } else if (!string_equals(past_blanks(line), "--")) {
        add_frame(reader, line);
    }
    return true;
}

Error *tracer_read(Input *input, const ReadOptions *, Profile *profile)
{
    AUTO(lines_deinit) Lines lines = {.input = input};
    Reader reader = {profile, .pid = UNKNOWN_ID};
    for (char *line; limits_allow_depth(input, reader.frames.count) && (line = lines_next(&lines));)
        if (*line && !line_is_comment(line) && !read_line(&reader, line))
            lines_refuse(&lines);
    if (reader.frames.count) /* A last stack with no count. */
        lines_refuse(&lines);
    vector_free(&reader.frames);
    vector_free(&reader.known.by_name);
    vector_free(&reader.keys);
    return lines_finish(&lines, profile, "bpftrace or bcc stacks");
}
