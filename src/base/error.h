/* What failed, on what, and what to do next.
 * A function that can fail returns an Error, or null on success. The caller owns it. */
#pragma once

#include "base/memory.h"

typedef struct Error {
    char *message;
    char *advice; /* null when there is nothing to suggest */
    int number;   /* the errno behind it, or 0 */
} Error;

[[nodiscard]] PRINTF_LIKE(1) __attribute__((returns_nonnull)) Error *error_new(const char *format,
                                                                               ...);

/* The message ends with the system's words for `number`. */
[[nodiscard]] PRINTF_LIKE(2) Error *error_system(int number, const char *format, ...);

/* Both return `error`, and pass a null one through. */
[[nodiscard]] PRINTF_LIKE(2) Error *error_advise(Error *error, const char *format, ...);
[[nodiscard]] PRINTF_LIKE(2) Error *error_prefix(Error *error, const char *format, ...);

void error_destroy(Error *error);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        Error *failure_ = (call);                                                                  \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)
