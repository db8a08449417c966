/* The two kinds of line in `perf script` text, taken apart in place.
 *
 *     COMM [PID/]TID [CPU] TIME: PERIOD EVENT: REST
 *             ADDRESS SYMBOL+0xOFFSET (MODULE)
 *
 * Any field may be left out, and a thread's name can hold anything at all. So a heading is read
 * outwards from the field that is easiest to know. */
#pragma once

#include "profile/profile.h"

typedef struct ScriptHeading {
    const char *comm, *event; /* "" if left out */
    char *rest;
    uint32_t pid, tid, cpu;
    uint64_t time_ns, period;
    bool has_time, has_period;
} ScriptHeading;

typedef struct ScriptFrame {
    uint64_t address;
    const char *symbol, *module; /* "" if left out or unknown */
    bool is_inlined;
} ScriptFrame;

void script_parse_heading(char *line, ScriptHeading *heading);

/* The frame in the rest of a heading, past any address of data; or null. */
char *script_find_frame(char *rest);
void script_parse_frame(char *line, ScriptFrame *frame);

bool script_has_time(const char *line);
bool script_starts_with_address(const char *line);
