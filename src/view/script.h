/* Samples one by one, laid out as `perf script` does. */
#pragma once

#include "analysis/selection.h"

typedef struct ScriptOptions {
    unsigned fields; /* 0 for the usual ones */
    bool shows_nanoseconds;
    bool hides_stacks;
    uint64_t most_frames; /* 0 for all */
} ScriptOptions;

/* Takes a list such as "comm,pid,ip", or changes to the usual one such as "+pid,-dso". */
[[nodiscard]] Error *script_parse_fields(const char *text, unsigned *fields);

void script_print(FILE *out, const Selection *selection, const ScriptOptions *options);
