#include "format/lines.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>

enum { MOST_NUMBERS_LISTED = 10, MOST_LINES_TRIED = 20 };

void lines_deinit(Lines *lines)
{
    vector_free(&lines->line);
    vector_free(&lines->refused_numbers);
}

Bytes lines_peek(Lines *lines)
{
    for (size_t searched = 0; searched <= LONGEST_LINE;) {
        Bytes bytes = input_peek(lines->input, searched + 1);
        if (bytes.size <= searched)
            return bytes;
        const uint8_t *end = memchr(bytes.data + searched, '\n', bytes.size - searched);
        if (end)
            return (Bytes){bytes.data, (size_t)(end - bytes.data) + 1};
        searched = bytes.size;
    }
    lines->is_too_long = true;
    return (Bytes){};
}

static char *trimmed_copy(Buffer *copy, Bytes line)
{
    while (line.size && isspace(line.data[line.size - 1]))
        line.size--;
    copy->count = 0;
    buffer_append(copy, line.data, line.size);
    /* A NUL would hide the rest of the line. */
    for (char *at = buffer_string(copy);
         (at = memchr(at, 0, copy->count - (size_t)(at - (char *)copy->items)));)
        *at = '\1';
    return buffer_string(copy);
}

char *lines_take(Lines *lines, Bytes line)
{
    lines->number++;
    input_consume(lines->input, line.size);
    return trimmed_copy(&lines->line, line);
}

char *lines_next(Lines *lines)
{
    Bytes line = lines_peek(lines);
    return line.size ? lines_take(lines, line) : nullptr;
}

void lines_refuse(Lines *lines)
{
    if (lines->refused_count++ < MOST_NUMBERS_LISTED)
        buffer_format(&lines->refused_numbers, "%s%" PRIu64, lines->refused_count > 1 ? ", " : "",
                      lines->number);
}

Error *lines_finish(Lines *lines, Profile *profile, const char *format_name)
{
    if (lines->is_too_long)
        return error_new("line %" PRIu64 " is longer than 64 MB", lines->number + 1);
    profile->totals.is_finished = true;
    profile_add_note(profile, 0, "format", format_name);
    if (!lines->refused_count)
        return nullptr;
    AUTO_FREE char *text = string_format(
        "%s %s could not be read as %s: %s %s%s", figure_count(lines->refused_count).text,
        lines->refused_count == 1 ? "line" : "lines", format_name,
        lines->refused_count == 1 ? "line" : "lines", buffer_string(&lines->refused_numbers),
        lines->refused_count > MOST_NUMBERS_LISTED ? " and more" : "");
    profile_add_note(profile, 0, NOTE_WARNING, text);
    return profile->samples.count ? nullptr : error_new("%s", text);
}

bool line_is_comment(const char *line)
{
    return (line[0] == '#' && (!line[1] || isspace((unsigned char)line[1]) || line[1] == '#')) ||
           string_starts_with(line, "// ");
}

static char *next_telling_line(Cursor *text, Buffer *copy)
{
    while (text->left) {
        const uint8_t *end = memchr(text->at, '\n', text->left);
        char *line =
            trimmed_copy(copy, cursor_take(text, end ? (size_t)(end - text->at) + 1 : text->left));
        if (*line && !line_is_comment(line))
            return line;
    }
    return nullptr;
}

bool lines_start_like(Bytes start, bool (*test)(char *line, const char *next))
{
    Cursor text = cursor_over(start);
    AUTO_VECTOR Buffer line = {}, next = {};
    for (int tried = 0; tried < MOST_LINES_TRIED && next_telling_line(&text, &line); tried++) {
        const char *following = next_telling_line(&(Cursor){text.at, text.left, false}, &next);
        if (test(buffer_string(&line), following ? following : ""))
            return true;
    }
    return false;
}

ModuleId text_module(Profile *profile, const char *path, BinaryKind kind)
{
    return intern(&profile->modules, (Module){profile_intern(profile, path), 0, kind,
                                              .flags = MODULE_HAS_FINAL_NAMES});
}

FrameId text_frame(Profile *profile, TextFrames *known, const char *name)
{
    static const struct {
        const char *suffix, *path;
        BinaryKind kind;
    } homes[] = {{"_[k]", "[kernel]", BINARY_KERNEL},
                 {"_[j]", "[generated]", BINARY_ANONYMOUS},
                 {"", "[unknown]", BINARY_UNKNOWN}};
    StringId symbol = profile_intern(profile, name);
    vector_cover(&known->by_name, symbol);
    if (known->by_name.items[symbol])
        return known->by_name.items[symbol];
    size_t home = 0;
    while (!string_ends_with(name, homes[home].suffix))
        home++;
    if (!known->modules[home])
        known->modules[home] = text_module(profile, homes[home].path, homes[home].kind);
    vector_push(&profile->functions, (Function){0, symbol, known->modules[home]});
    vector_push(&profile->locations,
                (Location){.function = (FunctionId)profile->functions.count - 1});
    vector_push(&profile->frames, (Frame){.location = (LocationId)profile->locations.count - 1});
    return known->by_name.items[symbol] = (FrameId)profile->frames.count - 1;
}
