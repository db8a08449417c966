/* Colours that say what kind of code a name stands for. */
#pragma once

#include "base/error.h"
#include "profile/names.h"

/* Where one name has several, the later wins. */
typedef enum CodeClass {
    CODE_THREAD,
    CODE_INLINED,
    CODE_USER,
    CODE_GENERATED,
    CODE_SCRIPT,
    CODE_KERNEL,
    CODE_UNNAMED,
    CODE_BLOCKED,
    CODE_RUNNABLE,
    CODE_INCOMPLETE,
    CODE_CLASS_COUNT,
} CodeClass;

typedef struct CodeClassStyle {
    const char *legend;
    uint32_t colour, far_colour; /* as 0xRRGGBB; each name gets its own blend of the two */
} CodeClassStyle;

extern const CodeClassStyle code_classes[CODE_CLASS_COUNT];

/* One of flamegraph.pl's palettes. */
typedef struct ColourScheme ColourScheme;

[[nodiscard]] Error *palette_find_scheme(const char *name, const ColourScheme **scheme);

/* One of flamegraph.pl's backgrounds by name, or #RRGGBB. */
[[nodiscard]] Error *palette_find_background(const char *name, uint32_t *colour);

/* For a change from -1, all gone, to 1, all new. */
uint32_t palette_change_colour(double change);

typedef struct Palette {
    const Names *names;
    uint8_t *class_of_name;
    const ColourScheme *scheme; /* null to colour by class */
    unsigned used_classes;      /* a bit for each that has been asked for */
} Palette;

/* No name may be added afterwards. */
void palette_init(Palette *palette, Names *names);
void palette_deinit(Palette *palette);
uint32_t palette_colour(Palette *palette, NameId name, bool is_root);
