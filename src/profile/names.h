/* A profile's strings as they are shown: demangled, and safe for any terminal. */
#pragma once

#include "profile/profile.h"

#define INCOMPLETE_MARK "[incomplete]"

typedef uint32_t NameId;

typedef struct Names {
    const Profile *profile;
    StringPool pool; /* so equal names have equal ids */
    NameId *of_function, *of_module;
    NameId *of_string; /* filled on demand */
} Names;

/* The profile must not change while its names are in use. */
void names_init(Names *names, const Profile *profile);
void names_deinit(Names *names);

/* `raw` made printable. */
NameId names_add(Names *names, const char *raw);
NameId names_of_string(Names *names, StringId id);

static inline const char *names_text(const Names *names, NameId id)
{
    return names->pool.items[id];
}

static inline const char *names_string(Names *names, StringId id)
{
    return names_text(names, names_of_string(names, id));
}

/* Without its parameters, unless they are all that tells it from another. */
static inline const char *names_function(const Names *names, FunctionId function)
{
    return names_text(names, names->of_function[function]);
}

/* Without its directory. */
static inline const char *names_module(const Names *names, ModuleId module)
{
    return names_text(names, names->of_module[module]);
}
