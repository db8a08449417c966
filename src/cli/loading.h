/* Finds the input that a person means, and reads it, with a progress bar if that takes a while. */
#pragma once

#include "format/reader.h"

typedef struct Loading {
    const char *path;   /* null for the default; "-" for standard input */
    const char *output; /* may be null; it is refused as an input */
    bool prefers_pipe;  /* with no path, a pipe on standard input comes first */
    ReadOptions options;
} Loading;

/* Initialises the profile, whatever the result. */
[[nodiscard]] Error *loading_run(const Loading *loading, Profile *profile);
