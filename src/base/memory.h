/* Allocation that cannot fail, and cleanup at the end of a scope.
 * sear is a program, not a library: when memory runs out it stops, and what it wrote stays valid.
 */
#pragma once

#include <stdarg.h>
#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_at_scope_exit)
#define AUTO_CLOSE AUTO(close_at_scope_exit)
#define AUTO_FCLOSE AUTO(fclose_at_scope_exit)

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define array_each(item, array)                                                                    \
    for (typeof(&(array)[0]) item = (array); item < (array) + LENGTH(array); item++)

/* The result that qsort wants, without the overflow of a subtraction. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* The nearest that fits, since a cast of one that does not is undefined. */
static inline uint64_t rounded_count(double value)
{
    return value >= 0x1p64 ? UINT64_MAX : value > 0 ? (uint64_t)(value + 0.5) : 0;
}

/* Returns `allocation`, or ends the program if it is null. */
__attribute__((returns_nonnull)) void *allocated(void *allocation);

/* Backs the next few megabytes of the heap with huge pages. For a job that is over in milliseconds,
 * faulting in small ones is a fifth of the time. */
void memory_prefer_huge_pages();

#define NEW_ARRAY(type, count) ((type *)allocated(calloc(MAX((size_t)(count), 1), sizeof(type))))
#define NEW(type) NEW_ARRAY(type, 1)

char *string_copy(const char *text);
PRINTF_LIKE(1) char *string_format(const char *format, ...);
char *string_vformat(const char *format, va_list arguments);

/* In a printf-like function: its own format and arguments, as a new string. */
#define FORMATTED(format)                                                                          \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted = string_vformat(format, arguments);                                       \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })

static inline bool string_equals(const char *left, const char *right)
{
    return strcmp(left, right) == 0;
}

static inline bool string_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool string_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && string_equals(text + length - tail, suffix);
}

static inline void free_at_scope_exit(void *variable)
{
    free(*(void **)variable);
}

static inline void close_at_scope_exit(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

static inline void fclose_at_scope_exit(FILE **file)
{
    if (*file)
        fclose(*file);
}
