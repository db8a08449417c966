#include "resolve/kernel_namer.h"

void kernel_namer_deinit(KernelNamer *namer)
{
    kallsyms_deinit(&namer->list);
    symbol_lookup_destroy(namer->lookup);
    *namer = (KernelNamer){};
}

static ModuleId module_of(const KernelNamer *namer, Profile *profile, const Binary *binary,
                          const char *path)
{
    bool is_core = string_equals(path, KERNEL_NAME);
    bool has_symbols =
        binary->symbols.count || (namer->kernel->kallsyms_path && !namer->list.is_hidden);
    StringId path_id = profile_intern(profile, path);
    return intern(
        &profile->modules,
        (Module){path_id, is_core ? profile_intern(profile, namer->kernel->build_id) : 0,
                 BINARY_KERNEL, has_symbols ? MODULE_HAS_SYMBOLS : 0,
                 .bias = is_core && namer->list.text ? namer->list.text - namer->shift : 0});
}

static void set_up(KernelNamer *namer, Profile *profile, const Binary *kernel)
{
    kernel_namer_deinit(namer);
    namer->kernel = kernel;
    kallsyms_init(&namer->list, kernel->kallsyms_path ? kernel->kallsyms_path : "/dev/null");
    kallsyms_read_start(&namer->list);
    uint64_t start = kernel->starts_at_stext ? namer->list.stext : namer->list.text;
    namer->shift = kernel->kernel_start && start ? start - kernel->kernel_start : 0;
    bool is_running =
        kernel->kallsyms_path && string_equals(kernel->kallsyms_path, RUNNING_KALLSYMS);
    if (is_running && !namer->list.is_hidden)
        namer->lookup = symbol_lookup_create();
    const char *problem =
        kernel->symbols.count ? nullptr
        : namer->list.is_hidden
            ? "its addresses are hidden; sudo sysctl kernel.kptr_restrict=0 shows them"
        : !kernel->kallsyms_path
            ? "it is not the running kernel; to name it, unpack `perf archive`'s file in ~/.debug"
            : nullptr;
    if (problem)
        profile_add_note(profile, module_of(namer, profile, kernel, kernel->path), NOTE_PROBLEM,
                         problem);
}

static bool find_symbol(KernelNamer *namer, const Site *site, KernelSymbol *symbol)
{
    const Symbol *own = symbols_find(&site->binary->symbols, site->address, 0);
    if (own) {
        *symbol = (KernelSymbol){site->binary->kernel ? own->start : 0, own->name, nullptr};
        return true;
    }
    uint64_t address = site->address + namer->shift;
    const KernelSymbol *found = namer->lookup ? symbol_lookup_find(namer->lookup, address)
                                              : kallsyms_find(&namer->list, address);
    /* After another boot, modules are elsewhere, and not all by the same distance. */
    if (!found || (namer->shift && (found->module || site->binary->kernel)))
        return false;
    *symbol = (KernelSymbol){found->start - namer->shift, found->name, found->module};
    return true;
}

FrameId kernel_namer_frame(KernelNamer *namer, Profile *profile, const Site *site)
{
    const Binary *kernel = site->binary->kernel ? site->binary->kernel : site->binary;
    if (kernel != namer->kernel)
        set_up(namer, profile, kernel);
    KernelSymbol symbol = {};
    bool is_hidden = !find_symbol(namer, site, &symbol) && namer->list.is_hidden;
    ModuleId module =
        module_of(namer, profile, site->binary, symbol.module ? symbol.module : site->binary->path);
    FunctionId function =
        intern(&profile->functions,
               (Function){symbol.start,
                          profile_intern(profile, is_hidden ? "[kernel]" : symbol.name), module});
    LocationId location = intern(&profile->locations, (Location){.function = function});
    return intern(&profile->frames, (Frame){is_hidden ? 0 : site->address, location, 0});
}
