#include "resolve/namer.h"

#include "object/plt.h"
#include "object/variables.h"
#include "profile/access.h"

typedef struct NamedModule {
    ModuleId id;
    DebugInfo *debug_info;
    Variables variables;
    StringList problems; /* not yet noted in the profile */
} NamedModule;

void namer_init(Namer *namer, Profile *profile)
{
    *namer = (Namer){.profile = profile};
}

static void destroy_module(NamedModule *module)
{
    if (!module)
        return;
    variables_deinit(&module->variables);
    debug_info_destroy(module->debug_info);
    string_list_deinit(&module->problems);
    free(module);
}

void namer_forget(Namer *namer, const Binary *binary)
{
    destroy_module(map_get_pointer(&namer->modules, (uintptr_t)binary));
    map_remove(&namer->modules, (uintptr_t)binary);
}

void namer_deinit(Namer *namer)
{
    map_each(entry, &namer->modules)
        destroy_module(entry->pointer);
    map_deinit(&namer->modules);
    kernel_namer_deinit(&namer->kernel);
    script_namer_deinit(&namer->scripts);
    vector_free(&namer->places);
}

static ModuleId add_module(Profile *profile, const Binary *binary, bool has_lines)
{
    const ElfFile *file = binary->file;
    AUTO_FREE char *own_id = file ? hex_text(file->build_id) : nullptr;
    StringId path = profile_intern(profile, binary->path);
    uint32_t flags = (binary->has_full_symbols ? MODULE_HAS_SYMBOLS : 0) |
                     (has_lines ? MODULE_HAS_LINES : 0) | (file ? 0 : MODULE_HAS_FILE_OFFSETS);
    return intern(&profile->modules,
                  (Module){path, profile_intern(profile, file ? own_id : binary->build_id),
                           binary->kind, flags, file ? elf_file_code_bias(file) : 0,
                           file && !file->build_id.size ? elf_file_code_hash(file) : 0});
}

static NamedModule *module_of(Namer *namer, Binary *binary)
{
    NamedModule *module = map_get_pointer(&namer->modules, (uintptr_t)binary);
    if (module)
        return module;
    map_put_pointer(&namer->modules, (uintptr_t)binary, module = NEW(NamedModule));
    binary_symbols(binary);
    module->debug_info = namer->skips_lines ? nullptr : debug_info_open(binary, &module->problems);
    if (binary->problem)
        vector_push(&module->problems, string_copy(binary->problem));
    size_t known = namer->profile->modules.count;
    module->id = add_module(namer->profile, binary, module->debug_info != nullptr);
    if (!module->debug_info && module->id == known) {
        vector_each(line, &binary->search_log)
            profile_add_note(namer->profile, module->id, NOTE_SEARCHED, *line);
    }
    return module;
}

static LocationId add_location(Profile *profile, Function function, const SourcePlace *place,
                               LocationId inlined_into)
{
    FunctionId id = intern(&profile->functions, function);
    return intern(&profile->locations,
                  (Location){id, profile_intern(profile, place->file), place->line, inlined_into});
}

/* Without the version of a symbol such as memcpy@@GLIBC_2.14. */
static StringId intern_symbol(Profile *profile, const char *name, const char *suffix)
{
    AUTO_FREE char *text = string_format("%.*s%s", (int)strcspn(name, "@"), name, suffix);
    return profile_intern(profile, text);
}

static Function function_at(Profile *profile, const Site *site, ModuleId module)
{
    const Symbols *symbols = binary_symbols(site->binary);
    const ElfFile *file = site->binary->file;
    Stub stub;
    if (file && plt_stub_at(file, site->address, &stub)) {
        StubTarget target = plt_target(file, &stub);
        const Symbol *resolver = symbols_find(symbols, target.resolver, 0);
        const char *name = target.name ? target.name : resolver ? resolver->name : nullptr;
        return (Function){stub.start, name ? intern_symbol(profile, name, "@plt") : 0, module};
    }
    GoCode go;
    if (go_table_find(&site->binary->go, site->address, &go))
        return (Function){go.start, profile_intern(profile, go.function), module};
    const Symbol *symbol = symbols_find(symbols, site->address, site->function_start);
    if (symbol && !file) /* It came with a recording, perhaps in several pieces. */
        return (Function){0, profile_intern(profile, symbol->name), module};
    if (symbol)
        return (Function){symbol->start, intern_symbol(profile, symbol->name, ""), module};
    return (Function){site->function_start, 0, module};
}

LocationId namer_location(Namer *namer, const Site *site)
{
    Profile *profile = namer->profile;
    NamedModule *module = module_of(namer, site->binary);
    SourcePlaces *places = &namer->places;
    places->count = 0;
    if (module->debug_info)
        debug_info_find(module->debug_info, site->address, places);
    vector_each(problem, &module->problems)
        profile_add_note(profile, module->id, NOTE_PROBLEM, *problem);
    string_list_deinit(&module->problems);
    GoCode go;
    if (!places->count && go_table_find(&site->binary->go, site->address, &go))
        vector_push(places, (SourcePlace){go.function, go.file, go.line});
    if (!places->count)
        vector_push(places, (SourcePlace){});

    Function function = function_at(profile, site, module->id);
    if (!function.symbol)
        function.symbol = profile_intern(profile, vector_last(places).function);
    LocationId location = add_location(profile, function, &vector_last(places), 0);
    for (size_t inner = places->count - 1; inner-- > 0;) {
        const SourcePlace *place = &places->items[inner];
        if (place->function)
            location = add_location(
                profile, (Function){0, profile_intern(profile, place->function), module->id}, place,
                location);
    }
    return location;
}

FrameId namer_frame(Namer *namer, const Site *site)
{
    if (site->binary->kind == BINARY_KERNEL)
        return kernel_namer_frame(&namer->kernel, namer->profile, site);
    LocationId location =
        site->binary->kind == BINARY_SCRIPT
            ? script_namer_location(&namer->scripts, namer->profile, (const ScriptSite *)site)
            : namer_location(namer, site);
    return intern(&namer->profile->frames, (Frame){site->address, location, 0});
}

LabelId namer_data_labels(Namer *namer, Binary *binary, uint64_t elf_address, LabelId previous)
{
    NamedModule *module = module_of(namer, binary);
    AUTO_VECTOR Buffer path = {};
    const Symbol *symbol = variables_find(&module->variables, binary,
                                          debug_info_dwarf(module->debug_info), elf_address, &path);
    if (!symbol)
        return previous;
    AUTO_FREE char *name = allocated(strndup(symbol->name, strcspn(symbol->name, "@")));
    LabelId last = profile_text_label(namer->profile, LABEL_SYMBOL, name, previous);
    return path.count ? profile_text_label(namer->profile, LABEL_FIELD, buffer_string(&path), last)
                      : last;
}
