#include "object/variables.h"

#include <ctype.h>
#include <dwarf.h>
#include <inttypes.h>

enum { MOST_DEPTH = 64, MOST_DIMENSIONS = 16 };

#define each_child(child, parent)                                                                  \
    for (Dwarf_Die child, *more_ = dwarf_child(parent, &child) ? nullptr : &child; more_;          \
         more_ = dwarf_siblingof(&child, &child) ? nullptr : more_)

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    return dwarf_formudata(dwarf_attr(die, name, &(Dwarf_Attribute){}), number) == 0;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &(Dwarf_Attribute){}), type) &&
           dwarf_peel_type(type, type) == 0;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

/* 0 for a variable that has no fixed address. */
static uint64_t address_of(Dwarf_Die *variable)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &operations, &count) !=
            0 ||
        count != 1)
        return 0;
    Dwarf_Addr address = operations->atom == DW_OP_addr ? operations->number : 0;
    if ((operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index) &&
        dwarf_getlocation_attr(&location, operations, &indexed) == 0)
        dwarf_formaddr(&indexed, &address);
    return address;
}

static void list_types(Variables *variables, Dwarf_Die *scope, int depth)
{
    each_child(child, scope)
    {
        int tag = dwarf_tag(&child);
        TypedVariable variable = {.start = tag == DW_TAG_variable ? address_of(&child) : 0};
        if (variable.start && type_of(&child, &variable.type))
            vector_push(&variables->typed, variable);
        if (depth < MOST_DEPTH &&
            (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block))
            list_types(variables, &child, depth + 1);
    }
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const TypedVariable *)left)->start, ((const TypedVariable *)right)->start);
}

static void list_all_types(Variables *variables, Dwarf *dwarf)
{
    Dwarf_Die die;
    for (Dwarf_CU *unit = nullptr;
         dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;)
        if (die.addr)
            list_types(variables, &die, 0);
    vector_sort(&variables->typed, by_start);
    variables->has_types = true;
}

/* Each steps from a type into its part that holds the offset. */
static bool enter_array(Dwarf_Die *type, uint64_t *offset, Buffer *path)
{
    Dwarf_Word lengths[MOST_DIMENSIONS] = {};
    size_t count = 0;
    each_child(range, type)
    {
        if (count == MOST_DIMENSIONS)
            return false;
        if (!number_of(&range, DW_AT_count, &lengths[count]) &&
            number_of(&range, DW_AT_upper_bound, &lengths[count]))
            lengths[count]++;
        count++;
    }
    if (!type_of(type, type))
        return false;
    for (size_t dimension = 0; dimension < count; dimension++) {
        uint64_t stride = size_of(type);
        for (size_t inner = dimension + 1; inner < count; inner++)
            stride *= lengths[inner];
        if (!stride)
            return false;
        buffer_format(path, "[%" PRIu64 "]", *offset / stride);
        *offset %= stride;
    }
    return true;
}

/* The insides of std::atomic, pthread_mutex_t and Rust's cells are not the programmer's names. */
static bool is_library_detail(const char *member, const char *type)
{
    return !member ||
           (member[0] == '_' && (member[1] == '_' || isupper((unsigned char)member[1]))) ||
           (type &&
            (string_starts_with(type, "Atomic") || string_starts_with(type, "UnsafeCell<")));
}

static bool enter_record(Dwarf_Die *type, uint64_t *offset, Buffer *path)
{
    each_child(member, type)
    {
        Dwarf_Word start = 0, bit_start;
        Dwarf_Die inner;
        int tag = dwarf_tag(&member);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&member, DW_AT_declaration) || !type_of(&member, &inner))
            continue;
        if (!number_of(&member, DW_AT_data_member_location, &start) &&
            number_of(&member, DW_AT_data_bit_offset, &bit_start))
            start = bit_start / CHAR_BIT;
        bool is_empty_base = tag == DW_TAG_inheritance && size_of(&inner) == 1;
        if (*offset - start >= size_of(&inner) || is_empty_base)
            continue;
        if (!is_library_detail(dwarf_diename(&member), dwarf_diename(type)))
            buffer_format(path, ".%s", dwarf_diename(&member));
        *offset -= start;
        *type = inner;
        return true;
    }
    return false;
}

static void add_path(Dwarf_Die type, uint64_t offset, Buffer *path)
{
    for (int depth = 0; depth < MOST_DEPTH; depth++) {
        int tag = dwarf_tag(&type);
        bool is_record = tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
        /* Which of a union's members is meant cannot be known. */
        if (!(tag == DW_TAG_array_type ? enter_array(&type, &offset, path)
                                       : is_record && enter_record(&type, &offset, path)))
            break;
    }
}

const Symbol *variables_find(Variables *variables, Binary *binary, Dwarf *dwarf, uint64_t address,
                             Buffer *path)
{
    if (!variables->has_symbols) {
        symbols_add_data(&variables->symbols, binary->file);
        if (binary_debug_file(binary))
            symbols_add_data(&variables->symbols, binary->debug_file);
        symbols_finish(&variables->symbols);
        variables->has_symbols = true;
    }
    const Symbol *symbol = symbols_find(&variables->symbols, address, 0);
    if (!symbol)
        return nullptr;
    if (dwarf && !variables->has_types)
        list_all_types(variables, dwarf);
    size_t rank = vector_rank(&variables->typed, start, symbol->start);
    if (rank && variables->typed.items[rank - 1].start == symbol->start)
        add_path(variables->typed.items[rank - 1].type, address - symbol->start, path);
    else if (address > symbol->start)
        buffer_format(path, "[+%" PRIu64 "]", address - symbol->start);
    return symbol;
}

void variables_deinit(Variables *variables)
{
    vector_free(&variables->symbols);
    vector_free(&variables->typed);
}
