#include "resolve/namer.h"

#include "kernel/procfs.h"
#include "object/plt.h"

typedef struct NamedModule {
    ModuleId id;
    DebugInfo *debug_info;
    StringList problems; /* not yet noted in the profile */
} NamedModule;

void namer_init(Namer *namer, Profile *profile)
{
    *namer = (Namer){.profile = profile};
    kallsyms_init(&namer->kallsyms, "/proc/kallsyms");
}

void namer_deinit(Namer *namer)
{
    map_each(entry, &namer->modules) {
        NamedModule *module = entry->pointer;
        debug_info_destroy(module->debug_info);
        string_list_deinit(&module->problems);
        free(module);
    }
    map_deinit(&namer->modules);
    kallsyms_deinit(&namer->kallsyms);
    symbol_lookup_destroy(namer->symbol_lookup);
    vector_free(&namer->places);
}

static ModuleId add_module(Profile *profile, const char *path, const char *build_id,
                           BinaryKind kind, uint32_t flags)
{
    StringId path_id = profile_intern(profile, path);
    return intern(&profile->modules,
                  (Module){path_id, profile_intern(profile, build_id), kind, flags});
}

static NamedModule *module_of(Namer *namer, Binary *binary)
{
    NamedModule *module = map_get_pointer(&namer->modules, (uintptr_t)binary);
    if (module)
        return module;
    map_put_pointer(&namer->modules, (uintptr_t)binary, module = NEW(NamedModule));
    binary_symbols(binary);
    module->debug_info = debug_info_open(binary, &module->problems);
    if (binary->problem)
        vector_push(&module->problems, string_copy(binary->problem));
    AUTO_FREE char *build_id = binary->file ? elf_file_build_id(binary->file) : NULL;
    size_t known = namer->profile->modules.count;
    module->id = add_module(namer->profile, binary->path, build_id, binary->kind,
                            (binary->has_full_symbols ? MODULE_HAS_SYMBOLS : 0) |
                                (module->debug_info ? MODULE_HAS_LINES : 0));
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
        const char *name = target.name ? target.name : resolver ? resolver->name : NULL;
        return (Function){stub.start, name ? intern_symbol(profile, name, "@plt") : 0, module};
    }
    GoCode go;
    if (go_table_find(&site->binary->go, site->address, &go))
        return (Function){go.start, profile_intern(profile, go.function), module};
    const Symbol *symbol = symbols_find(symbols, site->address, site->function_start);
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
        vector_push(places, (SourcePlace){0});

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

static const KernelSymbol *kernel_symbol(Namer *namer, uint64_t address)
{
    /* At 2, the kernel's addresses are to be hidden even from root. */
    if (!namer->has_tried_lookup && procfs_setting("kptr_restrict", 2) < 2)
        namer->symbol_lookup = symbol_lookup_create();
    namer->has_tried_lookup = true;
    return namer->symbol_lookup ? symbol_lookup_find(namer->symbol_lookup, address)
                                : kallsyms_find(&namer->kallsyms, address);
}

static FrameId kernel_frame(Namer *namer, const Site *site)
{
    Profile *profile = namer->profile;
    const Symbol *announced = symbols_find(&site->binary->symbols, site->address, 0);
    KernelSymbol own =
        announced ? (KernelSymbol){announced->start, announced->name, NULL} : (KernelSymbol){0};
    const KernelSymbol *symbol = announced ? &own : kernel_symbol(namer, site->address);
    bool is_hidden = namer->kallsyms.is_hidden;
    ModuleId module =
        add_module(profile, symbol && symbol->module ? symbol->module : site->binary->path, NULL,
                   BINARY_KERNEL, is_hidden ? 0 : MODULE_HAS_SYMBOLS);
    if (is_hidden && !namer->has_noted_hidden_kernel)
        profile_add_note(profile, module, NOTE_PROBLEM,
                         "its addresses are hidden; sudo sysctl kernel.kptr_restrict=0 shows them");
    namer->has_noted_hidden_kernel |= is_hidden;
    Function function =
        symbol ? (Function){symbol->start, profile_intern(profile, symbol->name), module}
               : (Function){0, profile_intern(profile, "[kernel]"), module};
    LocationId location = add_location(profile, function, &(SourcePlace){0}, 0);
    return intern(&profile->frames, (Frame){symbol ? site->address : 0, location, 0});
}

FrameId namer_frame(Namer *namer, const Site *site)
{
    if (site->binary->kind == BINARY_KERNEL)
        return kernel_frame(namer, site);
    LocationId location = namer_location(namer, site);
    return intern(&namer->profile->frames, (Frame){site->address, location, 0});
}
