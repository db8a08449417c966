#include "format/script_syntax.h"

#include "base/clock.h"

enum { MOST_WORDS = 24, PERIOD_WIDTH = 10, MODE_WIDTH = 6, ADDRESS_WIDTH = 16 };

typedef struct Word {
    char *start, *end;
} Word;

typedef struct Words {
    Word at[MOST_WORDS];
    int count;
} Words;

static bool is_space(char character)
{
    return character == ' ' || character == '\t';
}

static const char *past_digits(const char *text)
{
    while (*text >= '0' && *text <= '9')
        text++;
    return text;
}

static uint64_t number_at(const char *text)
{
    uint64_t value = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        value = value * 10 + (uint64_t)(*text - '0');
    return value;
}

static void split(const char *line, Words *words)
{
    char *at = (char *)line;
    for (words->count = 0; words->count < MOST_WORDS; words->count++) {
        while (is_space(*at))
            at++;
        if (!*at)
            return;
        words->at[words->count].start = at;
        while (*at && !is_space(*at))
            at++;
        words->at[words->count].end = at;
    }
}

static bool is_number(Word word)
{
    return past_digits(word.start) == word.end;
}

static bool is_time(Word word)
{
    const char *point = past_digits(word.start);
    return point > word.start && *point == '.' && past_digits(point + 1) == word.end - 1 &&
           word.end[-1] == ':';
}

static bool is_cpu(Word word)
{
    return *word.start == '[' &&
           past_digits(word.start + 1 + (word.start[1] == '-')) == word.end - 1 &&
           word.end[-1] == ']' && word.end - word.start > 2;
}

static bool is_ids(Word word)
{
    const char *end = past_digits(word.start + (*word.start == '-'));
    if (end > word.start && *end == '/')
        end = past_digits(end + 1 + (end[1] == '-'));
    return end == word.end && end[-1] != '-' && end[-1] != '/';
}

static bool is_event(Word word)
{
    return word.end[-1] == ':' && word.end - word.start > 1;
}

/* The two words of -F tod, as in 2024-01-31 12:00:00.5. */
static bool is_time_of_day(const Word *word)
{
    return word->end - word->start == 10 && *past_digits(word->start) == '-' &&
           word->start[7] == '-' && *past_digits(word[1].start) == ':';
}

static int find(const Words *words, int from, bool (*test)(Word))
{
    while (from < words->count && !test(words->at[from]))
        from++;
    return from;
}

bool script_has_time(const char *line)
{
    Words words;
    split(line, &words);
    return find(&words, 0, is_time) < words.count;
}

bool script_starts_with_address(const char *line)
{
    line += strspn(line, " \t");
    size_t digits = strspn(line, "0123456789abcdef");
    return digits && digits <= ADDRESS_WIDTH && (!line[digits] || is_space(line[digits]));
}

static uint64_t time_at(const char *text)
{
    uint64_t ns = number_at(text) * NS_PER_SECOND, unit = NS_PER_SECOND;
    for (text = past_digits(text) + 1; *text != ':'; text++)
        ns += (uint64_t)(*text - '0') * (unit /= 10);
    return ns;
}

static uint32_t id_at(const char *text)
{
    return *text == '-' ? UNKNOWN_ID : (uint32_t)number_at(text);
}

/* The first word past the thread's name, ids and CPU. */
static int find_anchor(const Words *words)
{
    int time = find(words, 0, is_time);
    /* A name may itself look like a time, but the real one follows an id or a CPU. */
    for (int later = time; later < words->count; later = find(words, later + 1, is_time))
        if (later && (is_ids(words->at[later - 1]) || is_cpu(words->at[later - 1])))
            return later;
    if (time < words->count)
        return time;
    int anchor = find(words, 0, is_event);
    if (anchor == 0 && find(words, 1, is_event) < words->count)
        anchor = find(words, 1, is_event);
    /* With neither, a frame may follow on the same line: its address is set off by spaces. */
    for (int i = 1; i + 1 < anchor && anchor == words->count; i++)
        if (words->at[i].end - words->at[i - 1].end > ADDRESS_WIDTH &&
            script_starts_with_address(words->at[i].start))
            return i;
    /* A lone number is a period if it is padded like one, and otherwise an id. */
    bool has_period =
        anchor && is_number(words->at[anchor - 1]) &&
        (anchor == 1 || words->at[anchor - 1].end - words->at[anchor - 2].end > PERIOD_WIDTH);
    return anchor - has_period;
}

/* The letters of -F misc, which are padded and follow an id or a CPU. */
static bool is_mode(const Word *word)
{
    return word->start + strspn(word->start, "KUHGg") == word->end &&
           word[1].start - word->start >= MODE_WIDTH && (is_ids(word[-1]) || is_cpu(word[-1]));
}

static void parse_front(const Words *words, int anchor, ScriptHeading *heading)
{
    if (anchor >= 2 && is_time_of_day(&words->at[anchor - 2]))
        anchor -= 2;
    if (anchor >= 2 && anchor < words->count && is_mode(&words->at[anchor - 1]))
        anchor--;
    if (anchor && is_cpu(words->at[anchor - 1]))
        heading->cpu = (uint32_t)number_at(words->at[--anchor].start + 1);
    if (anchor && is_ids(words->at[anchor - 1])) {
        Word ids = words->at[--anchor];
        const char *slash = memchr(ids.start, '/', (size_t)(ids.end - ids.start));
        heading->pid = slash ? id_at(ids.start) : UNKNOWN_ID;
        heading->tid = id_at(slash ? slash + 1 : ids.start);
    }
    if (anchor) {
        heading->comm = words->at[0].start;
        *words->at[anchor - 1].end = '\0';
    }
}

void script_parse_heading(char *line, ScriptHeading *heading)
{
    Words words;
    split(line, &words);
    *heading = (ScriptHeading){"", "", line + strlen(line), UNKNOWN_ID, UNKNOWN_ID, .period = 1};
    int anchor = find_anchor(&words), next = anchor;
    if ((heading->has_time = next < words.count && is_time(words.at[next])))
        heading->time_ns = time_at(words.at[next++].start);
    /* Digits alone could also be the address of a frame, which is padded more widely. */
    heading->has_period = next < words.count && is_number(words.at[next]) &&
                          (!next || words.at[next].end - words.at[next - 1].end <= ADDRESS_WIDTH ||
                           (next + 1 < words.count && is_event(words.at[next + 1])));
    if (heading->has_period)
        heading->period = number_at(words.at[next++].start);
    if (next < words.count && is_event(words.at[next])) {
        heading->event = words.at[next].start;
        words.at[next++].end[-1] = '\0';
    }
    if (next < words.count)
        heading->rest = words.at[next].start;
    parse_front(&words, anchor, heading);
}

char *script_find_frame(char *rest)
{
    if (!*rest || !script_starts_with_address(rest))
        return nullptr;
    char *frame = rest;
    for (char *gap = strchr(rest, ' '), *end; gap && !string_starts_with(gap, " =>"); gap = end) {
        char *word = gap + strspn(gap, " ");
        if ((end = strchr(word, ' ')) && end - gap > ADDRESS_WIDTH &&
            script_starts_with_address(word))
            frame = word;
    }
    return frame;
}

/* Where the parenthesis that ends the line opens, if it holds a module and not parameters. */
static char *find_module(char *text)
{
    size_t length = strlen(text);
    if (!length || text[length - 1] != ')')
        return nullptr;
    for (char *at = text + length - 1; at >= text; at--)
        if (*at == '(' && at[1] == '/' && (at == text || at[-1] == ' '))
            return at;
    int depth = 0;
    for (char *at = text + length - 1; at >= text; at--)
        if ((depth += (*at == ')') - (*at == '(')) == 0)
            return at == text || at[-1] == ' ' ? at : nullptr;
    return nullptr;
}

void script_parse_frame(char *line, ScriptFrame *frame)
{
    *frame = (ScriptFrame){.module = ""};
    if (script_starts_with_address(line))
        frame->address = strtoull(line, &line, 16);
    line += strspn(line, " \t");
    char *module = find_module(line), *end = line + strlen(line);
    if (module) {
        end[-1] = '\0';
        frame->is_inlined = string_equals(module + 1, "inlined");
        frame->module = frame->is_inlined ? "" : module + 1;
        for (end = module; end > line && end[-1] == ' '; end--) {
        }
        *end = '\0';
    }
    char *offset = strrchr(line, '+');
    if (offset && string_starts_with(offset, "+0x") &&
        offset + 3 + strspn(offset + 3, "0123456789abcdef") == end)
        *offset = '\0';
    frame->symbol = string_equals(line, "[unknown]") ? "" : line;
}
