/* Folded stacks: `root;...;leaf WEIGHT`. */
#include "format/limits.h"
#include "format/lines.h"
#include "profile/names.h"

#include <ctype.h>
#include <inttypes.h>

enum { LONG_LINE = 1 << 16 };

typedef struct Decimal {
    uint64_t digits;
    unsigned places;
} Decimal;

typedef struct Step {
    size_t end; /* in the previous line */
    StackId stack;
} Step;

typedef struct Reader {
    Profile *profile;
    TextFrames known;
    /* Sorted lines mostly start as the one before did, and that part needs no hashing. */
    Buffer previous;
    VECTOR(Step) steps;
    uint64_t totals[2];
} Reader;

/* Cuts the last word off the line if it is a number. Places past the ninth are dropped. */
static bool take_weight(char *line, size_t *length, Decimal *weight)
{
    size_t start = *length;
    while (start && (isdigit((unsigned char)line[start - 1]) || line[start - 1] == '.'))
        start--;
    if (start && !isblank((unsigned char)line[start - 1]))
        return false;
    *weight = (Decimal){};
    bool is_fraction = false, has_digit = false;
    for (const char *at = line + start; at < line + *length; at++) {
        if (*at == '.' && is_fraction)
            return false;
        has_digit |= *at != '.';
        if (*at != '.' && weight->places < MOST_DECIMAL_PLACES &&
            (ckd_mul(&weight->digits, weight->digits, 10) ||
             ckd_add(&weight->digits, weight->digits, *at - '0')))
            return false;
        weight->places += is_fraction && weight->places < MOST_DECIMAL_PLACES;
        is_fraction |= *at == '.';
    }
    for (; weight->places && weight->digits % 10 == 0; weight->places--)
        weight->digits /= 10;
    while (start && isblank((unsigned char)line[start - 1]))
        start--;
    if (has_digit)
        line[ *length = start] = '\0';
    return has_digit;
}

static bool is_folded_line(char *line, const char *)
{
    size_t length = strlen(line);
    return take_weight(line, &length, &(Decimal){}) && length;
}

bool folded_recognise(Bytes start)
{
    /* One deep stack can be longer than all that a recogniser is shown. */
    return lines_start_like(start, is_folded_line) ||
           (start.size > UINT16_MAX && !memchr(start.data, '\n', start.size) &&
            memchr(start.data, ';', start.size));
}

static uint64_t count_frames(const char *line)
{
    uint64_t count = 1;
    for (; *line; line++)
        count += *line == ';';
    return count;
}

static StackId stack_of(Reader *reader, char *text, size_t length)
{
    size_t shared = 0, start = 0;
    for (; shared < reader->steps.count; start = reader->steps.items[shared++].end) {
        size_t end = reader->steps.items[shared].end;
        if (end > length ||
            memcmp(text + start, reader->previous.items + start, end - start) != 0 ||
            text[end - 1] != ';')
            break;
    }
    reader->steps.count = shared;
    reader->previous.count = start;
    buffer_append(&reader->previous, text + start, length + 1 - start);
    StackId stack = shared ? vector_last(&reader->steps).stack : 0;
    for (char *rest = text + start; rest;) {
        char *name = rest;
        if ((rest = strchr(rest, ';')))
            *rest++ = '\0';
        stack = intern(&reader->profile->stacks,
                       (Stack){stack, text_frame(reader->profile, &reader->known, name)});
        vector_push(&reader->steps, (Step){rest ? (size_t)(rest - text) : length + 1, stack});
    }
    return stack;
}

/* Weights are kept as whole numbers, in as many decimal places as the finest one needs. */
static bool scale(Reader *reader, Decimal *weight)
{
    Profile *profile = reader->profile;
    unsigned places = profile->events.items[0].decimal_places;
    for (size_t event = 0; places < weight->places && event < profile->events.count; event++)
        if (!period_widen(&reader->totals[event], places, weight->places) ||
            !profile_widen_event(profile, event, weight->places))
            return false;
    return period_widen(&weight->digits, weight->places, places);
}

static bool add_samples(Reader *reader, char *text, size_t length, Decimal *weights, size_t count)
{
    Sample sample = {.end = STACK_UNKNOWN};
    char *rest = strchr(text, ';');
    if (rest && string_starts_with(rest, ";" INCOMPLETE_MARK ";")) {
        *rest = '\0';
        sample.thread =
            intern(&reader->profile->threads,
                   (Thread){UNKNOWN_ID, UNKNOWN_ID, profile_intern(reader->profile, text)});
        sample.end = STACK_MARKED_INCOMPLETE;
        rest += strlen(";" INCOMPLETE_MARK ";");
        length -= (size_t)(rest - text);
        text = rest;
    }
    sample.stack = stack_of(reader, text, length);
    for (size_t event = 0; event < count; event++) {
        sample.event = (uint16_t)event;
        Decimal *weight = &weights[sample.event];
        if (!scale(reader, weight) ||
            ckd_add(&reader->totals[sample.event], reader->totals[sample.event], weight->digits))
            return false;
        sample.period = weight->digits;
        sample.flags = sample.event ? SAMPLE_DERIVED : 0;
        vector_push(&reader->profile->samples, sample);
    }
    return true;
}

static void reader_deinit(Reader *reader)
{
    vector_free(&reader->known.by_name);
    vector_free(&reader->previous);
    vector_free(&reader->steps);
}

static void describe(Profile *profile, const char *name)
{
    vector_push(&profile->events, (SampledEvent){profile_intern(profile, name), UNIT_EVENTS,
                                                 .flags = EVENT_IS_SUMMED});
}

Error *folded_read(Input *input, const ReadOptions *options, Profile *profile)
{
    AUTO(lines_deinit) Lines lines = {.input = input};
    AUTO(reader_deinit) Reader reader = {.profile = profile};
    describe(profile, options->is_differential ? "after" : "samples");
    if (options->is_differential)
        describe(profile, "before");
    bool looks_differential = !options->is_differential;
    for (char *line; (line = lines_next(&lines));) {
        size_t length = lines.line.count;
        if (!length || line_is_comment(line))
            continue;
        Decimal weights[2];
        if (!take_weight(line, &length, &weights[0]) ||
            (options->is_differential && !take_weight(line, &length, &weights[1]))) {
            if (*line != '#')
                lines_refuse(&lines);
            continue;
        }
        const char *last_word = memrchr(line, ' ', length);
        looks_differential &= last_word && !last_word[strspn(last_word, " 0123456789.")];
        if (length > LONG_LINE && !limits_allow_depth(input, count_frames(line)))
            break;
        size_t indent = strspn(line, " \t");
        if (!add_samples(&reader, line + indent, length - indent, weights,
                         1 + options->is_differential))
            return error_new("at line %" PRIu64 ", its weights add up to more than 2^64",
                             lines.number);
    }
    if (looks_differential && profile->samples.count > 1)
        profile_add_note(
            profile, 0, NOTE_WARNING,
            "every line ends in two numbers, and the first was taken as part of a name; "
            "if they are weights before and after, give --differential");
    return lines_finish(&lines, profile, "folded stacks");
}
