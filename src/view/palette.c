#include "view/palette.h"

#include "base/buffer.h"
#include "profile/waits.h"

#include <math.h>

const CodeClassStyle code_classes[CODE_CLASS_COUNT] = {
    [CODE_THREAD] = {"thread", 0xdcd8cf, 0xdcd8cf},
    [CODE_INLINED] = {"inlined", 0xf9e08c, 0xf6d170},
    [CODE_USER] = {"user", 0xf6a55b, 0xee8468},
    [CODE_GENERATED] = {"generated at run time", 0x97d28b, 0x7cc49a},
    [CODE_SCRIPT] = {"Python", 0xb9d96f, 0x9fd07a},
    [CODE_KERNEL] = {"kernel", 0x92bdee, 0x7fcbe0},
    [CODE_UNNAMED] = {"no name", 0xd5b9a4, 0xc7ab9e},
    [CODE_BLOCKED] = {"blocked", 0x8e9bd8, 0x8e9bd8},
    [CODE_RUNNABLE] = {"waiting for a CPU", 0xee7fa4, 0xee7fa4},
    [CODE_INCOMPLETE] = {"callers missing", 0xc9a7e0, 0xc9a7e0},
};

typedef struct Hue {
    uint32_t near, far;
} Hue;

enum { USUAL, HOT, MEMORY, IO, RED, GREEN, BLUE, AQUA, YELLOW, PURPLE, ORANGE };

static const Hue hues[] = {
    [HOT] = {0xe8502c, 0xfad232},    [MEMORY] = {0x1ebe1e, 0x1ef0d2},
    [IO] = {0x7878d2, 0x9696f5},     [RED] = {0xdc5a5a, 0xff8a82},
    [GREEN] = {0x4cc84c, 0x78f078},  [BLUE] = {0x7878e6, 0x9696ff},
    [AQUA] = {0x3cb4b4, 0x6edcdc},   [YELLOW] = {0xc8c83c, 0xe6e646},
    [PURPLE] = {0xc864c8, 0xf096f0}, [ORANGE] = {0xdc8214, 0xffa028},
};

/* The schemes for languages and for wakers give each kind of code a hue of its own. */
struct ColourScheme {
    const char *name;
    int usual, kernel, generated, inlined, cpp;
};

static const ColourScheme schemes[] = {
    {"hot", .usual = HOT},
    {"mem", .usual = MEMORY},
    {"io", .usual = IO},
    {"wakeup", .usual = AQUA},
    {"chain", .usual = BLUE},
    {"java", RED, ORANGE, GREEN, AQUA, YELLOW},
    {"js", RED, ORANGE, GREEN, AQUA, YELLOW},
    {"perl", RED, ORANGE, GREEN, AQUA, YELLOW},
    {"red", .usual = RED},
    {"green", .usual = GREEN},
    {"blue", .usual = BLUE},
    {"aqua", .usual = AQUA},
    {"yellow", .usual = YELLOW},
    {"purple", .usual = PURPLE},
    {"orange", .usual = ORANGE},
};

Error *palette_find_scheme(const char *name, const ColourScheme **scheme)
{
    AUTO_VECTOR Buffer known = {};
    array_each(row, schemes) {
        *scheme = row;
        if (string_equals(name, row->name))
            return nullptr;
        buffer_format(&known, " %s", row->name);
    }
    return error_advise(error_new("unknown colours '%s'", name), "There are:%s",
                        buffer_string(&known));
}

Error *palette_find_background(const char *name, uint32_t *colour)
{
    static const char *const named[][2] = {
        {"yellow", "#eeeecf"}, {"blue", "#e7e7f7"}, {"green", "#e7f7e7"}, {"grey", "#f0f0f0"}};
    array_each(row, named)
        name = string_equals(name, (*row)[0]) ? (*row)[1] : name;
    if (name[0] != '#' || strlen(name) != 7 || strspn(name + 1, "0123456789abcdefABCDEF") != 6)
        return error_new("a background is yellow, blue, green, grey or #RRGGBB, not '%s'", name);
    *colour = (uint32_t)strtoul(name + 1, nullptr, 16);
    return nullptr;
}

static uint32_t blend(Hue hue, uint32_t amount)
{
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8)
        colour |=
            ((hue.near >> shift & 0xff) * (0xff - amount) + (hue.far >> shift & 0xff) * amount) /
                0xff
            << shift;
    return colour;
}

uint32_t palette_change_colour(double change)
{
    return blend((Hue){code_classes[CODE_THREAD].colour, change > 0 ? 0xf25c4a : 0x5b9df0},
                 (uint32_t)(0xff * sqrt(fabs(change))));
}

static Hue hue_in(const ColourScheme *scheme, CodeClass class, const char *name)
{
    bool is_class_path = name[0] != '[' && strchr(name, '/');
    int hue = class == CODE_KERNEL                                               ? scheme->kernel
              : class == CODE_INLINED                                            ? scheme->inlined
              : class == CODE_GENERATED || class == CODE_SCRIPT || is_class_path ? scheme->generated
              : strstr(name, "::")                                               ? scheme->cpp
                                                                                 : scheme->usual;
    return hues[hue == USUAL ? scheme->usual : hue];
}

static CodeClass class_of(const Profile *profile, const Location *location)
{
    const Function *function = &profile->functions.items[location->function];
    uint32_t kind = profile->modules.items[function->module].kind;
    if (string_ends_with(profile_string(profile, function->symbol), "_[i]"))
        return CODE_INLINED;
    if (kind == BINARY_WAIT) {
        WaitClass class = wait_class_named(profile_string(profile, function->symbol));
        return class < WAIT_FOR_CPU       ? CODE_BLOCKED
               : class < WAIT_CLASS_COUNT ? CODE_RUNNABLE
                                          : CODE_THREAD;
    }
    return kind == BINARY_KERNEL      ? CODE_KERNEL
           : kind == BINARY_ANONYMOUS ? CODE_GENERATED
           : kind == BINARY_SCRIPT    ? CODE_SCRIPT
           : location->inlined_into   ? CODE_INLINED
           : function->symbol         ? CODE_USER
                                      : CODE_UNNAMED;
}

void palette_init(Palette *palette, Names *names)
{
    NameId incomplete = names_add(names, INCOMPLETE_MARK);
    *palette = (Palette){names, .class_of_name = NEW_ARRAY(uint8_t, names->pool.count)};
    vector_each(location, &names->profile->locations) {
        uint8_t *class = &palette->class_of_name[names->of_function[location->function]];
        *class = (uint8_t)MAX(*class, class_of(names->profile, location));
    }
    palette->class_of_name[incomplete] = CODE_INCOMPLETE;
}

void palette_deinit(Palette *palette)
{
    free(palette->class_of_name);
}

uint32_t palette_colour(Palette *palette, NameId name, bool is_root)
{
    CodeClass class = is_root ? CODE_THREAD : palette->class_of_name[name];
    palette->used_classes |= palette->scheme ? 0 : 1U << class;
    const char *text = names_text(palette->names, name);
    Hue hue = palette->scheme ? hue_in(palette->scheme, class, text)
                              : (Hue){code_classes[class].colour, code_classes[class].far_colour};
    return blend(hue, XXH3_64bits(text, strlen(text)) & 0xff);
}
