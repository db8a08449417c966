/* One run of a script: it is attached, its records are acted on as they come, and its maps are
 * printed at the end. */
#pragma once

#include "base/output_file.h"
#include "probing/attachments.h"
#include "probing/map_rows.h"

typedef struct SessionOptions {
    FILE *out, *errors;  /* the second is for errorf */
    OutputFile *profile; /* for the maps that are keyed by stacks; may be null */
    bool is_json, is_quiet;
    uint32_t pid, child; /* of -p and -c, or 0 */
    const DebugSearch *search;
} SessionOptions;

typedef struct Session {
    Script *script;
    SessionOptions options;
    UserStacks *user_stacks;
    Loader loader;
    Attachments attachments;
    Frames frames;
    MapStore store;
    struct ring_buffer *ring;
    Buffer arrived;           /* records not yet acted on, each after a word with its size */
    Buffer text;              /* not yet written */
    uint64_t *overflow_shown; /* by map: what earlier printings have accounted for */
    int write_failure;
} Session;

/* Attaches, and runs BEGIN. Whatever it prints comes after the probes are live. It must not be
 * moved afterwards, and must be deinitialised even on failure. */
[[nodiscard]] Error *session_start(Session *session, Script *script, const SessionOptions *options);
void session_deinit(Session *session);

/* Becomes readable when there are records. */
int session_doorbell(const Session *session);

/* Acts on them. False once the script has called exit, or nothing more can be written. */
bool session_serve(Session *session);

void session_print_maps(Session *session);

/* Stops the probes, runs END, and prints the maps. */
[[nodiscard]] Error *session_finish(Session *session);

/* Appends a line for each kind of thing that has been lost so far. */
void session_losses(const Session *session, StringList *lines);

/* For the session's own files. */
void session_act(Session *session, const Action *action, uint8_t *payload, size_t size);
void session_print_map(Session *session, const ScriptMap *map, bool clears, uint64_t top,
                       uint64_t divisor);
void session_gather(Session *session);
uint64_t session_updates_lost(const Session *session, const ScriptMap *map);
