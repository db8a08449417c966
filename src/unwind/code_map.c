#include "unwind/code_map.h"

#include "base/intern.h"
#include "object/plt.h"

/* The code at a program's entry point often has no unwind data, and is never longer than this. */
enum { ENTRY_CODE_SIZE = 96 };

CodeMap *code_map_create(Binary *binary)
{
    CodeMap *map = NEW(CodeMap);
    map->binary = binary;
    map->arch = binary->file ? arch_for_elf(binary->file->header.e_machine) : nullptr;
    return map;
}

void code_map_destroy(CodeMap *map)
{
    array_each(table, map->tables)
        cfi_deinit(table);
    map_deinit(&map->sites);
    map_deinit(&map->rules);
    arena_deinit(&map->site_memory);
    arena_deinit(&map->memory);
    binary_destroy(map->binary);
    free(map);
}

Arena code_map_retire_sites(CodeMap *map)
{
    Arena retired = map->site_memory;
    map->site_memory = (Arena){};
    map_deinit(&map->sites);
    return retired;
}

/* A few hundred distinct rules serve a whole library, and stay in the cache. */
static const Rule *stored(CodeMap *map, const Rule *rule)
{
    size_t size = rule_size(rule);
    uint64_t hash = XXH3_64bits(rule, size);
    const Rule *twin = map_get_pointer(&map->rules, hash);
    if (twin && rule_size(twin) == size && memcmp(twin, rule, size) == 0)
        return twin;
    twin = arena_copy(&map->memory, rule, size);
    map_put_pointer(&map->rules, hash, twin);
    return twin;
}

static void open_next_table(CodeMap *map)
{
    size_t index = map->opened_tables++;
    if (index == 0)
        cfi_init_eh_frame(&map->tables[index], map->binary->file);
    else if (index == 1)
        cfi_init_debug_frame(&map->tables[index], map->binary->file);
    else if (binary_debug_file(map->binary))
        cfi_init_debug_frame(&map->tables[index], map->binary->debug_file);
}

/* `end` gets the end of the entry that was found. */
static bool rule_from_cfi(CodeMap *map, Site *site, Rule *rule, uint64_t *end)
{
    Fde fde;
    for (size_t index = 0; index < LENGTH(map->tables); index++) {
        if (index == map->opened_tables)
            open_next_table(map);
        if (cfi_find(&map->tables[index], site->address, &fde, &site->function_start)) {
            site->function_start = fde.start;
            site->is_start_exact = true;
            *end = fde.end;
            return rule_compile(&fde, site->address, rule);
        }
    }
    return false;
}

/* Linkers write no unwind data for stubs, or some that is right for only one of their layouts. */
static bool rule_for_stub(const CodeMap *map, Site *site, Rule *rule)
{
    Stub stub;
    if (!plt_stub_at(map->binary->file, site->address, &stub))
        return false;
    site->function_start = stub.start;
    site->is_start_exact = true;
    *rule = rule_for_leaf(map->arch, stub.pushed_bytes);
    return true;
}

/* A handler "returns" to the first byte of this code, so it is looked up one byte before it. */
static bool rule_for_trampoline(const CodeMap *map, Site *site, Rule *rule)
{
    Bytes pattern = map->arch->signal_return;
    for (uint64_t back = 0; back <= pattern.size + 1; back++) {
        uint64_t start = site->address + 1 - back;
        if (bytes_start_with(elf_file_bytes_at(map->binary->file, start), pattern)) {
            site->address = site->function_start = start;
            site->is_start_exact = true;
            *rule = rule_for_signal_return(map->arch);
            return true;
        }
    }
    return false;
}

/* A fiber's first function has a return address that no call left there. */
static bool rule_for_fiber(const CodeMap *map, Site *site, Rule *rule)
{
    array_each(pattern, map->arch->fiber_ends) {
        if (bytes_start_with(elf_file_bytes_at(map->binary->file, site->address + 1), *pattern)) {
            site->function_start = ++site->address;
            *rule = (Rule){.is_entry = true};
            return true;
        }
    }
    return false;
}

/* glibc describes none of the few instructions that a thread and its maker both run. */
static bool rule_after_clone(const CodeMap *map, Site *site, Rule *rule)
{
    enum { REACH = 16 };
    Bytes before =
        bytes_slice(elf_file_bytes_at(map->binary->file, site->address - REACH), 0, REACH);
    array_each(call, map->arch->clone_calls)
        site->is_after_clone |=
            before.size && call->size && memmem(before.data, before.size, call->data, call->size);
    *rule = rule_for_leaf(map->arch, 0);
    return site->is_after_clone;
}

static bool rule_from_go(const CodeMap *map, Site *site, Rule *rule)
{
    GoCode code;
    if (!go_table_find(&map->binary->go, site->address, &code))
        return false;
    site->function_start = code.start;
    site->is_start_exact = true;
    *rule = rule_for_go(map->arch, &code);
    return true;
}

/* Without unwind data, the symbols still say where the function starts. */
static bool rule_for_entry(const CodeMap *map, Site *site, Rule *rule)
{
    const ElfFile *file = map->binary->file;
    const Section *section = elf_file_section_at(file, site->address);
    if (section)
        site->function_start = MAX(site->function_start, section->header.sh_addr);
    uint64_t entry = file->header.e_entry;
    bool is_entry = entry >= site->function_start && site->address - entry < ENTRY_CODE_SIZE;
    const Symbol *symbol =
        symbols_find(binary_symbols(map->binary), site->address, site->function_start);
    if (symbol) {
        site->function_start = symbol->start;
        site->is_start_exact = true;
        is_entry &= symbol->is_label || symbol->start == entry;
    }
    *rule = (Rule){.is_entry = true};
    return is_entry;
}

static bool find_rule(CodeMap *map, Site *site, Rule *rule)
{
    if (rule_for_stub(map, site, rule) || rule_from_go(map, site, rule))
        return true;
    uint64_t end = 0;
    bool has_cfi = rule_from_cfi(map, site, rule, &end);
    /* Reading the code itself would page in much of a large binary, so it is the last resort. */
    return ((!has_cfi || rule->is_signal_frame) && rule_for_trampoline(map, site, rule)) ||
           ((!has_cfi || site->address + 1 == end) && rule_for_fiber(map, site, rule)) || has_cfi ||
           rule_after_clone(map, site, rule) ||
           (!site->is_start_exact && rule_for_entry(map, site, rule));
}

Site *code_map_add_site(CodeMap *map, uint64_t file_offset)
{
    const ElfFile *file = map->binary->file;
    Site *site = arena_allocate(&map->site_memory, sizeof *site);
    *site = (Site){.binary = map->binary,
                   .address = file ? elf_file_address_of(file, file_offset) : file_offset};
    Rule rule;
    if (map->arch && find_rule(map, site, &rule))
        site->rule = stored(map, &rule);
    map_put_pointer(&map->sites, file_offset, site);
    return site;
}
