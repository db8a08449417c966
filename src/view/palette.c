#include "view/palette.h"

const CodeClassStyle code_classes[CODE_CLASS_COUNT] = {
    [CODE_THREAD] = {"thread", 0xdcd8cf, 0xdcd8cf},
    [CODE_INLINED] = {"inlined", 0xf9e08c, 0xf6d170},
    [CODE_USER] = {"user", 0xf6a55b, 0xee8468},
    [CODE_GENERATED] = {"generated at run time", 0x97d28b, 0x7cc49a},
    [CODE_KERNEL] = {"kernel", 0x92bdee, 0x7fcbe0},
    [CODE_UNNAMED] = {"no name", 0xd5b9a4, 0xc7ab9e},
    [CODE_INCOMPLETE] = {"callers missing", 0xc9a7e0, 0xc9a7e0},
};

static CodeClass class_of(const Profile *profile, const Location *location)
{
    const Function *function = &profile->functions.items[location->function];
    uint32_t kind = profile->modules.items[function->module].kind;
    if (string_ends_with(profile_string(profile, function->symbol), "_[i]"))
        return CODE_INLINED;
    return kind == BINARY_KERNEL      ? CODE_KERNEL
           : kind == BINARY_ANONYMOUS ? CODE_GENERATED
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
    palette->used_classes |= 1U << class;
    const char *text = names_text(palette->names, name);
    uint32_t blend = XXH3_64bits(text, strlen(text)) & 0xff, colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        uint32_t near = code_classes[class].colour >> shift & 0xff;
        uint32_t far = code_classes[class].far_colour >> shift & 0xff;
        colour |= (near * (0xff - blend) + far * blend) / 0xff << shift;
    }
    return colour;
}
