/* A script's text, and errors that point into it.
 *
 * The passes allocate from one arena and stop at the first error, so failing is a jump to whoever
 * set `escape`, and no pass has error paths of its own. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/spelling.h"

#include <setjmp.h>

enum { LARGEST_SCRIPT = 1 << 20 };

typedef struct Span {
    uint32_t start, end; /* offsets into the text */
} Span;

typedef struct Source {
    const char *name, *text;
    Arena memory; /* for all that is made from the text */
    jmp_buf *escape;
    Error *error;
    bool is_trying; /* nobody will read an error, so none is worded */
} Source;

#define SOURCE_NEW(source, type)                                                                   \
    ((type *)memset(arena_allocate(&(source)->memory, sizeof(type)), 0, sizeof(type)))

/* Copies the text, without any byte order mark or carriage returns. */
void source_init(Source *source, const char *name, const char *text);
void source_deinit(Source *source);

/* Both last as long as the source. */
PRINTF_LIKE(2) char *source_format(Source *source, const char *format, ...);
char *source_text(Source *source, Span span);

/* "name:line:column" */
const char *source_place(Source *source, Span span);

/* Takes over the error, and gives it the place, the line and a caret. */
[[nodiscard]] Error *source_point_at(Source *source, Span span, Error *error);

/* For an error that points somewhere already, or nowhere. */
[[noreturn]] void source_pass_on(Source *source, Error *error);

[[noreturn]] void source_raise(Source *source, Span span, Error *error);

/* For a failure that was slow to find, and that no later pass can mend. It ends a try too. */
[[noreturn]] void source_abandon(Source *source, Span span, Error *error);

/* Comes before any costly wording of an error, and does not return if nobody will read it. */
void source_begin_failing(Source *source);

#define SOURCE_FAIL(source, span, ...)                                                             \
    (source_begin_failing(source), source_raise(source, span, error_new(__VA_ARGS__)))
#define SOURCE_FAIL_ADVISING(source, span, advice, ...)                                            \
    (source_begin_failing(source),                                                                 \
     source_raise(source, span, error_advise(error_new(__VA_ARGS__), "%s", advice)))

/* "Did you mean ...?", or `otherwise` if nothing was near. Finishes the spelling. */
const char *source_suggestion(Source *source, Spelling *spelling, const char *otherwise);

/* Runs a pass, and gives the error that it raised. */
[[nodiscard]] Error *source_attempt(Source *source, void (*pass)(void *context), void *context);

/* Runs a pass as far as it gets. */
void source_try(Source *source, void (*pass)(void *context), void *context);

/* What names are looked up by. `space` keeps those of different kinds or owners apart. */
static inline uint64_t name_key(const char *name, uint64_t space)
{
    return XXH3_64bits_withSeed(name, strlen(name), space);
}

static inline Span span_join(Span first, Span last)
{
    return (Span){first.start, MAX(first.end, last.end)};
}
