#include "resolve/script_namer.h"

#include "kernel/root.h"

#include <sys/stat.h>

enum { LARGEST_SOURCE = 16 << 20 };

void script_namer_deinit(ScriptNamer *namer)
{
    map_each(entry, &namer->files) {
        map_deinit(entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&namer->files);
    arena_deinit(&namer->memory);
}

static Map *read_names(ScriptNamer *namer, const ScriptSite *line)
{
    Map *names = NEW(Map);
    const Binary *file = line->site.binary;
    AUTO_CLOSE int descriptor =
        file->path[0] == '/' ? root_open_file(file->root, file->path, 0) : -1;
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 || status.st_size > LARGEST_SOURCE)
        return names;
    AUTO_FREE uint8_t *source = NEW_ARRAY(uint8_t, status.st_size);
    ssize_t size = read(descriptor, source, (size_t)status.st_size);
    line->dialect->qualify((Bytes){source, (size_t)MAX(size, 0)}, &namer->memory, names);
    return names;
}

/* The source is believed only if it defines that very name on that very line. */
static const char *qualified_name(ScriptNamer *namer, const ScriptSite *line)
{
    if (!line->dialect->qualify)
        return line->function;
    uintptr_t key = (uintptr_t)line->site.binary;
    if (!map_get(&namer->files, key))
        map_put_pointer(&namer->files, key, read_names(namer, line));
    const char *name =
        map_get_pointer(map_get_pointer(&namer->files, key), line->site.function_start);
    const char *dot = name ? strrchr(name, '.') : nullptr;
    return dot && string_equals(dot + 1, line->function) ? name : line->function;
}

LocationId script_namer_location(ScriptNamer *namer, Profile *profile, const ScriptSite *line)
{
    StringId path = profile_intern(profile, line->site.binary->path);
    ModuleId module = intern(&profile->modules,
                             (Module){path, 0, BINARY_SCRIPT, .flags = MODULE_HAS_FINAL_NAMES});
    StringId name = profile_intern(profile, qualified_name(namer, line));
    FunctionId function =
        intern(&profile->functions, (Function){line->site.function_start, name, module});
    return intern(&profile->locations, (Location){function, path, (uint32_t)line->site.address, 0});
}
