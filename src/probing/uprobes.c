/* Points in a program's functions. */
#include "arch/decoder.h"
#include "object/demangle.h"
#include "probing/host.h"
#include "probing/program_types.h"

/* Without the version of a symbol such as memcpy@@GLIBC_2.14. */
static char *plain_name(const Symbol *symbol)
{
    return string_format("%.*s", (int)strcspn(symbol->name, "@"), symbol->name);
}

static bool is_called(const Symbol *symbol, const char *pattern)
{
    if (!strchr(symbol->name, '@') && !string_starts_with(symbol->name, "_Z") &&
        !string_starts_with(symbol->name, "_R"))
        return matches(pattern, symbol->name);
    AUTO_FREE char *name = plain_name(symbol);
    AUTO_FREE char *shown =
        demangle(name, strchr(pattern, '(') ? DEMANGLE_SIGNATURE : DEMANGLE_NAME);
    return matches(pattern, name) || matches(pattern, shown) || string_equals(pattern, shown);
}

/* What a Symbol does not tell, by address: STT_GNU_IFUNC, or STT_FUNC for one with no size. */
static void note_functions(const ElfFile *elf, Map *types)
{
    Section *full = elf_file_section(elf, ".symtab");
    SymbolTable table = symbol_table_of(elf, full ? full : elf_file_section(elf, ".dynsym"));
    GElf_Sym entry;
    for (size_t index = 0; symbol_table_get(&table, index, &entry); index++) {
        unsigned type = GELF_ST_TYPE(entry.st_info);
        if (type == STT_GNU_IFUNC || (type == STT_FUNC && !entry.st_size))
            map_put(types, entry.st_value, type);
    }
}

/* A mere label may be data, or the middle of a function, so no wildcard stands for one. */
static void add_matches(Search *search, const ElfFile *elf, const char *pattern, Map *types,
                        Symbols *found)
{
    AUTO_VECTOR Symbols all = {};
    if (!elf)
        return;
    symbols_add_file(&all, elf);
    note_functions(elf, types);
    vector_each(symbol, &all)
        if (is_called(symbol, pattern) &&
            (!symbol->is_label || map_get(types, symbol->start) || !has_wildcard(pattern)))
            vector_push(found, *symbol);
    vector_each(symbol, &all)
        spelling_consider(&search->spelling, found->count ? "" : symbol->name);
}

/* A breakpoint within an instruction would corrupt the program. */
static Error *check_boundary(const Host *host, const ElfFile *elf, uint64_t start, uint64_t address)
{
    if (address == start)
        return nullptr;
    Decoder *decoder;
    TRY(decoder_create(host->world.arch, false, &decoder));
    for (Bytes code; start < address && (code = elf_file_bytes_at(elf, start)).size;)
        start += decoder->decode(decoder, code, start).size;
    decoder->destroy(decoder);
    return start == address ? nullptr
                            : error_new("no instruction starts at %#jx", (uintmax_t)address);
}

static bool is_go(const Binary *binary, uint64_t address)
{
    GoCode code;
    return binary->go.function_count ? go_table_find(&binary->go, address, &code)
                                     : elf_file_section(binary->file, ".go.buildinfo") != nullptr;
}

static Error *add_uprobe(Search *search, ProbedFile *file, const char *shown, const Symbol *symbol,
                         uint64_t offset)
{
    const Binary *binary = file->binary;
    uint64_t address = symbol->start + offset, file_offset;
    if (search->name->kind == PROBE_URETPROBE && !search->host->is_listing) {
        if (is_go(binary, address))
            return error_advise(
                error_new("a uretprobe would crash %s, since it is Go code", symbol->name),
                "Go moves and reads its stacks, and a uretprobe changes the return "
                "address there. Put a uprobe on the function's ret instructions, "
                "as FUNCTION+OFFSET.");
        /* These are not called, so what is on top of the stack is no return address. */
        if (offset || address == binary->file->header.e_entry || strstr(symbol->name, ".cold"))
            return has_wildcard(search_part(search, 0))
                       ? nullptr
                       : error_new("a uretprobe must be at the start of a function that is called");
    }
    if (!probed_file_offset(file, address, &file_offset) || (offset && address >= symbol->end))
        return error_new("%#jx is outside the code of %s", (uintmax_t)address, symbol->name);
    TRY(check_boundary(search->host, binary->file, symbol->start, address));
    AUTO_FREE char *name = plain_name(symbol), *function = demangle(name, DEMANGLE_SIGNATURE);
    Point *point =
        offset ? search_add(search, HOOK_UPROBE, "%s:%s+%ju", shown, name, (uintmax_t)offset)
               : search_add(search, HOOK_UPROBE, "%s:%s", shown, name);
    point->function = source_format(search->source, "%s", function);
    point->path = file->stable_path;
    point->offset = file_offset;
    point->elf_address = address;
    if (search->uses & USES_ARGS && search->name->kind == PROBE_UPROBE && !offset)
        program_types_add_arguments(search, file, point);
    return nullptr;
}

static Error *add_at_address(Search *search, ProbedFile *file, const char *shown, uint64_t address)
{
    const Symbol *symbol = symbols_find(binary_symbols(file->binary), address, 0);
    Symbol nameless = {address, address + 1, .name = search_part(search, 0)};
    return add_uprobe(search, file, shown, symbol ? symbol : &nameless,
                      symbol ? address - symbol->start : 0);
}

static Error *find_in_file(Search *search, ProbedFile *file, const char *shown)
{
    char *pattern = source_format(search->source, "%s", search_part(search, 0)), *rest;
    uint64_t address = strtoull(pattern, &rest, 0), offset = 0;
    if (!*rest)
        return add_at_address(search, file, shown, address);
    char *plus = strrchr(pattern, '+');
    if (plus && plus[1] && (offset = strtoull(plus + 1, &rest, 0), !*rest))
        *plus = '\0';
    else
        offset = 0;
    Binary *binary = file->binary;
    AUTO_VECTOR Symbols found = {};
    AUTO(map_deinit) Map types = {};
    add_matches(search, binary->file, pattern, &types, &found);
    if (!found.count && !elf_file_section(binary->file, ".symtab"))
        add_matches(search, binary_debug_file(binary), pattern, &types, &found);
    if (!search->host->is_listing) /* One probe for all the names of one function. */
        symbols_finish(&found);
    vector_each(symbol, &found) {
        Point **added = search->last;
        TRY(add_uprobe(search, file, shown, symbol, offset));
        if (*added && map_get(&types, symbol->start) == STT_GNU_IFUNC && !has_wildcard(pattern))
            (*added)->remark =
                source_format(search->source,
                              "%s only picks one of several versions as a program starts, so its "
                              "calls are not seen; probe the versions, as '__%s_*'",
                              pattern, pattern);
    }
    return nullptr;
}

Error *find_uprobes(Search *search)
{
    const char *path = search_part(search, 1);
    TRY(search_files(search, path, find_in_file));
    /* glibc 2.34 emptied these into libc. */
    bool has_moved = string_equals(path, "libpthread") || string_equals(path, "libdl") ||
                     string_equals(path, "librt");
    return !search->count && has_moved ? search_files(search, "libc", find_in_file) : nullptr;
}
