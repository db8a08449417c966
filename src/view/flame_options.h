/* How a flame graph should look. The page takes the titles and the shape, and the SVG all of it. */
#pragma once

#include "analysis/diff.h"
#include "analysis/flame_tree.h"
#include "view/palette.h"

typedef struct FlameOptions {
    const char *title;    /* null for the recorded command */
    const char *subtitle; /* null, as each text below may be, for none or the usual */
    const char *verdict;  /* lines for the top of a page, which are printable already */
    const char *count_name, *name_type, *font;
    unsigned width, row_height;   /* in pixels */
    double font_size, font_width; /* the second is a letter's, as a fraction of the first */
    double least_width;           /* narrower boxes are left out */
    const ColourScheme *scheme;   /* null to colour by the kind of code */
    uint32_t background;          /* as 0xRRGGBB */
    const Diff *diff;             /* may be null; in a diff, it knows how far the runs differ */
    FlameShape shape;
    bool grows_down;
    bool counts_samples; /* weigh by samples, and not by their periods */
    bool is_diff;        /* the selection has two events: after, and then before */
    bool negates;
    bool embeds_source;
} FlameOptions;

#define FLAME_DEFAULTS                                                                             \
    {.width = 1200,                                                                                \
     .row_height = 17,                                                                             \
     .font_size = 12,                                                                              \
     .font_width = 0.6025,                                                                         \
     .least_width = 0.1,                                                                           \
     .background = 0xfbfaf7}

static inline const char *flame_title(const FlameOptions *options, const Profile *profile)
{
    const char *command = profile_note(profile, "command");
    return options->title ? options->title : *command ? command : "Flame graph";
}

static inline bool flame_counts(const FlameOptions *options, const SampledEvent *event)
{
    return options->counts_samples && !(event->flags & EVENT_IS_SUMMED);
}
