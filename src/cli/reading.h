/* What every verb that reads a recording shares: its input, its filters and its output. */
#pragma once

#include "cli/view_options.h"
#include "export/export.h"

#include <argp.h>

typedef struct Reading {
    const char *input, *output, *event;
    Filter filter;
    ViewOptions views;
    bool keeps_all_events; /* a view is then only where to start */
    DebugSearch search;
    bool is_differential, names_by_address;
    bool replaces_input; /* the output may be the same file */
    bool is_private;     /* the output tells as much as a recording, and gets mode 0600 */
    bool prefers_pipe;   /* with no input named, a pipe on standard input comes first */

    /* After reading_open: */
    Profile profile;
    Names names;
    OutputFile file;
} Reading;

/* Its input is a Reading. It takes one bare word as the input's name. */
extern const struct argp reading_argp;
extern const struct argp_child reading_children[];

/* Opens the output alone, for a verb that must know early whether it can be written. */
[[nodiscard]] Error *reading_open_output(Reading *reading);

/* Loads any one file with its options. Initialises the profile, whatever the result. */
[[nodiscard]] Error *reading_load(const Reading *reading, const char *path, Profile *profile);

/* Once its profile is complete: makes the chosen view of any waits, and the names. */
[[nodiscard]] Error *reading_settle(Reading *reading);

/* Loads the input, and opens the output. */
[[nodiscard]] Error *reading_open(Reading *reading);

/* The samples of one event: the one chosen, or else the first. Says which, if there are several. */
[[nodiscard]] Error *reading_select_one_event(Reading *reading, CodeMatch match,
                                              Selection *selection);

/* The samples of the chosen event, or else of all. */
[[nodiscard]] Error *reading_select(Reading *reading, CodeMatch match, Selection *selection);

/* For a view whose own format has no room to say how far it can be trusted. */
void reading_say_caption(const Selection *selection);

/* Writes what the filters keep, and finishes. */
[[nodiscard]] Error *reading_export(Reading *reading, const ExportFormat *format, bool is_quiet);

/* Flushes the output and gives it its name. */
[[nodiscard]] Error *reading_finish(Reading *reading);
void reading_deinit(Reading *reading);
