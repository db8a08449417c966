#include "object/debug_info.h"

#include "kernel/root.h"
#include "object/die_name.h"
#include "object/dwarf_file.h"

#include <dwarf.h>
#include <sys/stat.h>

enum { MOST_DEPTH = 256 };

typedef struct Range {
    uint64_t start, end;
    uint32_t child;
} Range;

/* A unit, a function or an inlined call: code that holds smaller pieces of code. */
typedef struct Scope {
    Dwarf_Die die;
    Dwarf_Off die_offset; /* for a unit that only the index has named, and whose `die` is unread */
    enum { UNLISTED, LISTED, LISTED_WITH_NESTED } state;
    VECTOR(struct Scope) children;
    VECTOR(Range) ranges; /* of the children, sorted */
} Scope;

struct DebugInfo {
    Binary *binary;
    StringList *problems;
    const ElfFile *file;
    Dwarf *dwarf, *shared_dwarf;
    ElfFile *shared_file;
    Scope everything;  /* its children are the units */
    Map indexed_units; /* from an entry's offset to the unit's place among those, plus one */
    DieNames names;
    bool lacks_split_unit;
};

static void scope_deinit(Scope *scope)
{
    vector_each(child, &scope->children)
        scope_deinit(child);
    vector_free(&scope->children);
    vector_free(&scope->ranges);
}

/* The linker moves the code that it discards to address 0 or 1. */
static bool is_kept_code(uint64_t start, uint64_t end)
{
    return start > 1 && start < end;
}

static void scope_add(Scope *scope, Dwarf_Die *die)
{
    size_t before = scope->ranges.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (is_kept_code(start, end))
            vector_push(&scope->ranges, (Range){start, end, (uint32_t)scope->children.count});
    if (scope->ranges.count > before)
        vector_push(&scope->children, (Scope){.die = *die});
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const Range *)left)->start, ((const Range *)right)->start);
}

static Scope *scope_child_at(const Scope *scope, uint64_t address)
{
    size_t rank = vector_rank(&scope->ranges, start, address);
    const Range *range = rank ? &scope->ranges.items[rank - 1] : nullptr;
    return range && address < range->end ? &scope->children.items[range->child] : nullptr;
}

static bool may_hold_code(int tag, bool with_nested)
{
    if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
        tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
        return true;
    return with_nested &&
           (tag == DW_TAG_subprogram || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
            tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type);
}

static void collect(Scope *scope, Dwarf_Die *parent, int wanted_tag, unsigned depth)
{
    Dwarf_Die die;
    if (depth > MOST_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == wanted_tag)
            scope_add(scope, &die);
        if (may_hold_code(tag, scope->state == LISTED_WITH_NESTED))
            collect(scope, &die, wanted_tag, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void scope_list(Scope *scope, Dwarf_Die *root, int wanted_tag)
{
    scope_deinit(scope);
    scope->state++;
    collect(scope, root, wanted_tag, 0);
    vector_sort(&scope->ranges, by_start);
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    return dwarf_formstring(dwarf_attr(die, name, &(Dwarf_Attribute){}));
}

/* libdw opens a split unit's file by itself. Let it only if that is a regular file which the
 * target's own root holds under the same name. */
static bool may_open_split_file(const DebugInfo *info, Dwarf_Die *skeleton)
{
    const char *directory = string_attribute(skeleton, DW_AT_comp_dir);
    const char *name = string_attribute(skeleton, DW_AT_dwo_name);
    name = name ? name : string_attribute(skeleton, DW_AT_GNU_dwo_name);
    if (!name || (name[0] != '/' && !directory))
        return false;
    AUTO_FREE char *path = string_format("%s/%s", name[0] == '/' ? "" : directory, name);
    AUTO_CLOSE int descriptor = root_open_file(info->binary->root, path, 0);
    struct stat inside, outside;
    return descriptor >= 0 && fstat(descriptor, &inside) == 0 && stat(path, &outside) == 0 &&
           inside.st_dev == outside.st_dev && inside.st_ino == outside.st_ino;
}

/* The entry under which a unit's functions stand: its own, or that of its split half. */
static Dwarf_Die unit_root(DebugInfo *info, Scope *unit)
{
    uint8_t type = 0;
    Dwarf_Die split = {};
    dwarf_cu_info(unit->die.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr);
    if (type != DW_UT_skeleton)
        return unit->die;
    if (may_open_split_file(info, &unit->die))
        dwarf_cu_info(unit->die.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
    if (!split.addr && !info->lacks_split_unit)
        vector_push(info->problems,
                    string_copy("its split DWARF (.dwo) files are missing, stale or packed in a "
                                ".dwp, so inlined calls are not shown"));
    info->lacks_split_unit |= !split.addr;
    return split.addr ? split : unit->die;
}

/* Listing a unit reads all through it, and little of that is needed again. */
static void put_aside(const DebugInfo *info, Dwarf_Die *unit)
{
    Dwarf_Off offset = dwarf_dieoffset(unit), end;
    if (dwarf_next_unit(info->dwarf, offset - dwarf_cuoffset(unit), &end, nullptr, nullptr, nullptr,
                        nullptr, nullptr, nullptr, nullptr) == 0)
        elf_file_put_aside(info->file, (Bytes){unit->addr, end - offset});
}

/* Most of a unit is types, and few functions are defined inside one: look there only on a miss. */
static Scope *function_at(DebugInfo *info, Scope *unit, uint64_t address)
{
    Scope *function;
    while (!(function = scope_child_at(unit, address)) && unit->state != LISTED_WITH_NESTED) {
        Dwarf_Die root = unit_root(info, unit);
        scope_list(unit, &root, DW_TAG_subprogram);
        put_aside(info, &unit->die);
    }
    return function;
}

static SourcePlace place_at(const char *file, uint64_t line)
{
    return file && line ? (SourcePlace){.file = file, .line = (uint32_t)line} : (SourcePlace){};
}

static SourcePlace call_place(Scope *unit, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &index) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(&unit->die, &files, nullptr) != 0)
        return (SourcePlace){};
    return place_at(dwarf_filesrc(files, index, nullptr, nullptr), line);
}

static SourcePlace line_place(Scope *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (SourcePlace){};
    return place_at(dwarf_linesrc(row, nullptr, nullptr), (unsigned)line);
}

static void add_places(DebugInfo *info, Scope *unit, Scope *scope, uint64_t address,
                       SourcePlaces *places, unsigned depth)
{
    if (scope->state == UNLISTED)
        scope_list(scope, &scope->die, DW_TAG_inlined_subroutine);
    Scope *call = depth < MOST_DEPTH ? scope_child_at(scope, address) : nullptr;
    if (call)
        add_places(info, unit, call, address, places, depth + 1);
    SourcePlace place = call ? call_place(unit, &call->die) : line_place(unit, address);
    place.function = die_name(&info->names, &scope->die);
    vector_push(places, place);
}

static void list_indexed_units(DebugInfo *info)
{
    Scope *everything = &info->everything;
    Dwarf_Aranges *index;
    size_t count;
    if (dwarf_getaranges(info->dwarf, &index, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off offset;
        if (dwarf_getarangeinfo(dwarf_onearange(index, i), &start, &size, &offset) != 0 ||
            !is_kept_code(start, start + size))
            continue;
        if (!map_get(&info->indexed_units, offset)) {
            vector_push(&everything->children, (Scope){.die_offset = offset});
            map_put(&info->indexed_units, offset, everything->children.count);
        }
        uint32_t child = (uint32_t)map_get(&info->indexed_units, offset) - 1;
        vector_push(&everything->ranges, (Range){start, start + size, child});
    }
    vector_sort(&everything->ranges, by_start);
}

/* clang writes no index, so a mixed build's covers only some units. */
static void list_other_units(DebugInfo *info)
{
    info->everything.state = LISTED;
    Dwarf_Die die;
    for (Dwarf_CU *unit = nullptr;
         dwarf_get_units(info->dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;)
        if (die.addr && !map_get(&info->indexed_units, dwarf_dieoffset(&die)))
            scope_add(&info->everything, &die);
    vector_sort(&info->everything.ranges, by_start);
}

static Scope *unit_at(DebugInfo *info, uint64_t address)
{
    if (!scope_child_at(&info->everything, address) && info->everything.state == UNLISTED)
        list_other_units(info);
    Scope *unit = scope_child_at(&info->everything, address);
    return unit && (unit->die.addr || dwarf_offdie(info->dwarf, unit->die_offset, &unit->die))
               ? unit
               : nullptr;
}

void debug_info_find(DebugInfo *info, uint64_t elf_address, SourcePlaces *places)
{
    places->count = 0;
    Scope *unit = unit_at(info, elf_address);
    Scope *function = unit ? function_at(info, unit, elf_address) : nullptr;
    if (function)
        add_places(info, unit, function, elf_address, places, 0);
    else if (unit)
        vector_push(places, line_place(unit, elf_address));
}

static void open_shared_file(DebugInfo *info, const ElfFile *file)
{
    AUTO(string_list_deinit) StringList log = {};
    DebugQuery query = {info->binary->search, info->binary->root, info->binary->path, &log};
    info->shared_file = debug_file_find_shared(&query, file);
    info->shared_dwarf = info->shared_file ? dwarf_file_open(info->shared_file) : nullptr;
    if (info->shared_dwarf)
        dwarf_setalt(info->dwarf, info->shared_dwarf);
    else if (log.count)
        vector_push(info->problems, string_format("inlined calls lack names, because the file that "
                                                  "dwz made is missing (%s)",
                                                  log.items[0]));
}

DebugInfo *debug_info_open(Binary *binary, StringList *problems)
{
    ElfFile *file = binary_debug_file(binary) ? binary->debug_file : binary->file;
    if (!file || !elf_file_section(file, ".debug_info"))
        return nullptr;
    Dwarf *dwarf = dwarf_file_open(file);
    vector_each(section, &file->sections)
        if (!strstr(section->name, "debug_frame") && section->is_damaged)
            vector_push(problems, string_format("%s cannot be decompressed", section->name));
    if (!dwarf) {
        vector_push(problems, string_format("its DWARF cannot be read: %s", dwarf_errmsg(-1)));
        return nullptr;
    }
    DebugInfo *info = NEW(DebugInfo);
    *info = (DebugInfo){binary, problems, file, .dwarf = dwarf};
    open_shared_file(info, file);
    list_indexed_units(info);
    return info;
}

struct Dwarf *debug_info_dwarf(const DebugInfo *info)
{
    return info ? info->dwarf : nullptr;
}

void debug_info_destroy(DebugInfo *info)
{
    if (!info)
        return;
    scope_deinit(&info->everything);
    map_deinit(&info->indexed_units);
    die_names_deinit(&info->names);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    elf_file_destroy(info->shared_file);
    free(info);
}
