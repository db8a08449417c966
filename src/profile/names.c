#include "profile/names.h"

#include "base/map.h"
#include "base/text.h"
#include "object/demangle.h"

#include <inttypes.h>

NameId names_add(Names *names, const char *raw)
{
    AUTO_FREE char *printable = text_printable(raw);
    return string_pool_intern(&names->pool, printable);
}

NameId names_of_string(Names *names, StringId id)
{
    if (!names->of_string[id])
        names->of_string[id] = names_add(names, profile_string(names->profile, id));
    return names->of_string[id];
}

static NameId demangled(Names *names, StringId symbol, DemangleDetail detail)
{
    AUTO_FREE char *text = demangle(profile_string(names->profile, symbol), detail);
    return names_add(names, text);
}

static NameId by_place(Names *names, const Function *function)
{
    const Module *home = &names->profile->modules.items[function->module];
    bool is_from_text = home->flags & MODULE_HAS_FINAL_NAMES; /* Then it is as FlameGraph has it. */
    if (home->kind == BINARY_ANONYMOUS && !is_from_text)
        return names_add(names, "[anon]");
    const char *module = names_module(names, function->module);
    int length = (int)strlen(module);
    if (module[0] == '[' && module[length - 1] == ']' &&
        (!is_from_text || home->kind == BINARY_UNKNOWN)) {
        module++;
        length -= 2;
    }
    AUTO_FREE char *text =
        function->start ? string_format("[%.*s+0x%" PRIx64 "]", length, module, function->start)
                        : string_format("[%.*s]", length, module);
    return names_add(names, text);
}

static bool is_final(const Profile *profile, const Function *function)
{
    return profile->modules.items[function->module].flags & MODULE_HAS_FINAL_NAMES;
}

/* Overloads share a short name. They get their signatures back, so that each keeps its own box. */
static void separate_overloads(Names *names)
{
    const Profile *profile = names->profile;
    AUTO(map_deinit) Map first_symbol = {}, overloaded = {};
    for (FunctionId id = 1; id < profile->functions.count; id++) {
        const Function *function = &profile->functions.items[id];
        StringId symbol = is_final(profile, function) ? 0 : function->symbol;
        NameId name = names->of_function[id];
        StringId first = (StringId)map_get(&first_symbol, name);
        if (!first && symbol)
            map_put(&first_symbol, name, symbol);
        else if (symbol && first != symbol && !map_get(&overloaded, name) &&
                 demangled(names, first, DEMANGLE_SIGNATURE) !=
                     demangled(names, symbol, DEMANGLE_SIGNATURE))
            map_put(&overloaded, name, true);
    }
    for (FunctionId id = 1; id < profile->functions.count; id++)
        if (profile->functions.items[id].symbol && map_get(&overloaded, names->of_function[id]))
            names->of_function[id] =
                demangled(names, profile->functions.items[id].symbol, DEMANGLE_SIGNATURE);
}

void names_init(Names *names, const Profile *profile)
{
    *names = (Names){profile, .of_function = NEW_ARRAY(NameId, profile->functions.count),
                     .of_module = NEW_ARRAY(NameId, profile->modules.count),
                     .of_string = NEW_ARRAY(NameId, profile->strings.count)};
    names_add(names, "");
    for (ModuleId id = 0; id < profile->modules.count; id++) {
        const char *name = basename(profile_string(profile, profile->modules.items[id].path));
        names->of_module[id] = names_add(names, *name ? name : "[unknown]");
    }
    for (FunctionId id = 0; id < profile->functions.count; id++) {
        const Function *function = &profile->functions.items[id];
        names->of_function[id] = !function->symbol ? by_place(names, function)
                                 : is_final(profile, function)
                                     ? names_of_string(names, function->symbol)
                                     : demangled(names, function->symbol, DEMANGLE_NAME);
    }
    separate_overloads(names);
}

void names_deinit(Names *names)
{
    string_pool_deinit(&names->pool);
    free(names->of_function);
    free(names->of_module);
    free(names->of_string);
}
