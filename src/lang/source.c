#include "lang/source.h"

#include "base/buffer.h"
#include "base/text.h"

enum { SHOWN_BEFORE = 60, SHOWN_IN_ALL = 110 };

void source_init(Source *source, const char *name, const char *text)
{
    *source = (Source){.name = name};
    if (string_starts_with(text, "\xef\xbb\xbf"))
        text += 3;
    char *copy = arena_allocate(&source->memory, strlen(text) + 1);
    source->text = copy;
    for (; *text; text++)
        if (*text != '\r' || text[1] != '\n')
            *copy++ = *text == '\r' ? '\n' : *text;
    *copy = '\0';
}

void source_deinit(Source *source)
{
    arena_deinit(&source->memory);
}

char *source_format(Source *source, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    return arena_string(&source->memory, text, strlen(text));
}

char *source_text(Source *source, Span span)
{
    return arena_string(&source->memory, source->text + span.start, span.end - span.start);
}

static uint32_t line_start(const Source *source, uint32_t offset)
{
    while (offset && source->text[offset - 1] != '\n')
        offset--;
    return offset;
}

const char *source_place(Source *source, Span span)
{
    unsigned line = 1;
    for (uint32_t at = 0; at < span.start; at++)
        line += source->text[at] == '\n';
    return source_format(source, "%s:%u:%u", source->name, line,
                         span.start - line_start(source, span.start) + 1);
}

static char *shown_part(Source *source, uint32_t start, uint32_t end)
{
    char *part = source_text(source, (Span){start, end});
    for (char *tab = part; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return text_printable(part);
}

Error *source_point_at(Source *source, Span span, Error *error)
{
    uint32_t line = line_start(source, span.start);
    uint32_t first = span.start - MIN(span.start - line, SHOWN_BEFORE);
    uint32_t last = first + (uint32_t)MIN(strcspn(source->text + first, "\n"), SHOWN_IN_ALL);
    uint32_t end = MIN(MAX(span.end, span.start), last);
    AUTO_FREE char *before = shown_part(source, first, span.start),
                   *marked = shown_part(source, span.start, end),
                   *after = shown_part(source, end, last);
    const char *cut = first > line ? "..." : "";
    AUTO_VECTOR Buffer picture = {};
    buffer_format(&picture, "%s%s%s%s\n%*s^", cut, before, marked, after,
                  (int)(strlen(cut) + text_width(before)), "");
    for (size_t column = 1; column < text_width(marked); column++)
        vector_push(&picture, '~');
    if (error->advice && *error->advice)
        BUFFER_PUT(&picture, "\n", error->advice);
    free(error->advice);
    error->advice = string_copy(buffer_string(&picture));
    return error_prefix(error, "%s", source_place(source, span));
}

void source_pass_on(Source *source, Error *error)
{
    source->error = error;
    longjmp(*source->escape, 1);
}

void source_raise(Source *source, Span span, Error *error)
{
    source_pass_on(source, source->is_trying ? error : source_point_at(source, span, error));
}

void source_abandon(Source *source, Span span, Error *error)
{
    source->is_trying = false;
    source_raise(source, span, error);
}

void source_begin_failing(Source *source)
{
    if (source->is_trying)
        source_pass_on(source, nullptr);
}

const char *source_suggestion(Source *source, Spelling *spelling, const char *otherwise)
{
    AUTO_FREE char *suggestion = spelling_finish(spelling);
    return suggestion ? source_format(source, "%s", suggestion) : otherwise;
}

Error *source_attempt(Source *source, void (*pass)(void *context), void *context)
{
    jmp_buf escape, *outer = source->escape;
    source->escape = &escape;
    if (!setjmp(escape))
        pass(context);
    source->escape = outer;
    Error *error = source->error;
    source->error = nullptr;
    return error;
}

void source_try(Source *source, void (*pass)(void *context), void *context)
{
    bool was_trying = source->is_trying;
    source->is_trying = true;
    Error *error = source_attempt(source, pass, context);
    if (!source->is_trying)
        source_pass_on(source, error);
    error_destroy(error);
    source->is_trying = was_trying;
}
