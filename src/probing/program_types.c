#include "probing/program_types.h"

#include "arch/saved_registers.h"
#include "object/dwarf_file.h"

#include <dwarf.h>

enum { DEEPEST_TYPE = 32 };

struct ProgramTypes {
    Dwarf *dwarf;
    Source *source;
    Map records; /* by offset */
};

/* Only a program's own DWARF: a library's separate file is slow to open, and would take over the
 * names of the kernel's structs. */
static ProgramTypes *types_of(ProbedFile *file, Source *source)
{
    if (!file->types) {
        file->types = NEW(ProgramTypes);
        ElfFile *elf = file->binary->file;
        file->types->dwarf = elf_file_section(elf, ".debug_info") ? dwarf_file_open(elf) : nullptr;
        file->types->source = source;
    }
    return file->types;
}

void program_types_destroy(ProgramTypes *types)
{
    if (!types)
        return;
    dwarf_end(types->dwarf);
    map_deinit(&types->records);
    free(types);
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

static const char *name_of(Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);
    return name ? name : "";
}

/* Without typedefs and qualifiers. False for void. */
static bool type_die_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

#define die_each_child(child, parent)                                                              \
    for (Dwarf_Die child, *more_ = dwarf_child(parent, &child) ? nullptr : &child; more_;          \
         more_ = dwarf_siblingof(&child, &child) ? nullptr : &child)

static Type *type_of(ProgramTypes *types, Dwarf_Die *owner, unsigned depth);

static void complete_record(void *context, Type *record)
{
    ProgramTypes *types = context;
    Dwarf_Die die;
    if (!dwarf_offdie(types->dwarf, record->origin.key, &die) ||
        dwarf_hasattr(&die, DW_AT_declaration))
        return;
    Field **last = &record->fields;
    die_each_child(member, &die) {
        if ((dwarf_tag(&member) != DW_TAG_member && dwarf_tag(&member) != DW_TAG_inheritance) ||
            dwarf_hasattr(&member, DW_AT_declaration))
            continue;
        Type *type = type_of(types, &member, 0);
        uint64_t width = MIN(number_of(&member, DW_AT_bit_size), 64);
        uint64_t bit = number_of(&member, DW_AT_data_member_location) * 8 +
                       number_of(&member, DW_AT_data_bit_offset);
        if (dwarf_hasattr(&member,
                          DW_AT_bit_offset)) /* Before DWARF 5, from the top of its unit. */
            bit += (uint64_t)type->size * 8 - number_of(&member, DW_AT_bit_offset) - width;
        *last = SOURCE_NEW(types->source, Field);
        **last = (Field){name_of(&member), type,           (uint32_t)(bit / 8 % INT32_MAX),
                         bit % 8,          (uint8_t)width, nullptr};
        last = &(*last)->next;
    }
    record->size = (uint32_t)MIN(number_of(&die, DW_AT_byte_size), INT32_MAX);
    record->is_complete = true;
}

static Type *record_of(ProgramTypes *types, Dwarf_Die *die)
{
    Type *record = map_get_pointer(&types->records, dwarf_dieoffset(die));
    if (record)
        return record;
    record = type_new(types->source, TYPE_RECORD, 0);
    record->name = name_of(die);
    record->is_union = dwarf_tag(die) == DW_TAG_union_type;
    record->origin = (TypeOrigin){complete_record, types, dwarf_dieoffset(die)};
    map_put_pointer(&types->records, dwarf_dieoffset(die), record);
    return record;
}

static Type *array_of(ProgramTypes *types, Dwarf_Die *die, Type *element)
{
    uint32_t counts[DEEPEST_TYPE], rank = 0;
    die_each_child(range, die)
        if (rank < LENGTH(counts))
            counts[rank++] = (uint32_t)(dwarf_hasattr(&range, DW_AT_upper_bound)
                                            ? number_of(&range, DW_AT_upper_bound) + 1
                                            : number_of(&range, DW_AT_count));
    while (rank)
        element = type_array(types->source, element, counts[--rank]);
    return element;
}

static Type *type_of(ProgramTypes *types, Dwarf_Die *owner, unsigned depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_TYPE || !type_die_of(owner, &die))
        return type_void();
    uint64_t encoding = number_of(&die, DW_AT_encoding);
    switch (dwarf_tag(&die)) {
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        if (dwarf_hasattr(&die, DW_AT_type)) /* clang gives an enum no encoding of its own. */
            return type_of(types, &die, depth + 1);
        if (number_of(&die, DW_AT_byte_size) > WORD)
            return type_array(types->source, type_integer(1, false),
                              (uint32_t)number_of(&die, DW_AT_byte_size));
        return string_equals(name_of(&die), "char")
                   ? type_character()
                   : type_integer((uint32_t)number_of(&die, DW_AT_byte_size),
                                  encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return type_pointer(types->source, type_of(types, &die, depth + 1));
    case DW_TAG_array_type:
        return array_of(types, &die, type_of(types, &die, depth + 1));
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return record_of(types, &die);
    default:
        return type_void();
    }
}

Type *program_types_record(ProbedFile *file, Source *source, const char *name, bool is_union)
{
    ProgramTypes *types = types_of(file, source);
    Dwarf_CU *unit = nullptr;
    for (Dwarf_Die top; types->dwarf && dwarf_get_units(types->dwarf, unit, &unit, nullptr, nullptr,
                                                        &top, nullptr) == 0;) {
        die_each_child(die, &top) {
            int tag = dwarf_tag(&die);
            if ((is_union ? tag == DW_TAG_union_type
                          : tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
                string_equals(name_of(&die), name) && !dwarf_hasattr(&die, DW_AT_declaration))
                return record_of(types, &die);
        }
    }
    return nullptr;
}

typedef struct FunctionSearch {
    uint64_t address;
    Dwarf_Die found;
} FunctionSearch;

static int consider_function(Dwarf_Die *function, void *context)
{
    FunctionSearch *job = context;
    job->found = *function;
    return dwarf_haspc(function, job->address) > 0 ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool find_function(Dwarf *dwarf, FunctionSearch *job)
{
    Dwarf_CU *unit = nullptr;
    for (Dwarf_Die top;
         dwarf && dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &top, nullptr) == 0;)
        if (dwarf_haspc(&top, job->address) > 0 &&
            dwarf_getfuncs(&top, consider_function, job, 0) > 0)
            return true;
    return false;
}

static bool is_floating(Dwarf_Die *owner)
{
    Dwarf_Die type;
    return type_die_of(owner, &type) && number_of(&type, DW_AT_encoding) == DW_ATE_float;
}

/* Beyond C, a small class is returned through a hidden first argument if it has a destructor or the
 * like, which DWARF does not always tell. */
static bool may_be_returned_in_memory(Dwarf_Die *function, const Type *result)
{
    Dwarf_Die unit;
    int language = dwarf_srclang(dwarf_diecu(function, &unit, nullptr, nullptr));
    return result->kind == TYPE_RECORD && result->size <= 2 * WORD && language != DW_LANG_C89 &&
           language != DW_LANG_C && language != DW_LANG_C99 && language != DW_LANG_C11;
}

void program_types_add_arguments(Search *search, ProbedFile *file, Point *point)
{
    ProgramTypes *types = types_of(file, search->source);
    const Arch *arch = search->host->world.arch;
    FunctionSearch job = {.address = point->elf_address};
    if (!find_function(types->dwarf, &job))
        return;
    Type *result = type_of(types, &job.found, 0);
    type_complete(result);
    /* A large result's address takes a register on x86-64. A compiler's clone follows no rule. */
    unsigned index = result->size > 2 * WORD && !arch->has_link_register;
    bool is_lost = strchr(point->function, '.') || file->binary->go.function_count ||
                   (!arch->has_link_register && may_be_returned_in_memory(&job.found, result));
    int64_t stack_offset = arch->has_link_register ? 0 : WORD;
    die_each_child(parameter, &job.found) {
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter)
            continue;
        Argument argument = {name_of(&parameter), ARGUMENT_UNREADABLE, .size = WORD,
                             .type = type_of(types, &parameter, 0)};
        is_lost |= !type_is_number(argument.type);
        int saved = is_lost || is_floating(&parameter) ? INT_MIN
                                                       : saved_register_of_argument(arch, index++);
        if (saved != INT_MIN) {
            argument.kind = saved >= 0 ? ARGUMENT_IN_CONTEXT : ARGUMENT_POINTED_AT;
            argument.offset = (uint32_t)(saved >= 0 ? saved : arch->saved.sp) * WORD;
            argument.number = stack_offset;
            stack_offset += saved >= 0 ? 0 : WORD;
        }
        search_add_argument(search, point, argument);
    }
}
