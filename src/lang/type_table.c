#include "lang/type_table.h"

#include "base/intern.h"

#include <bpf/btf.h>

typedef struct Definition {
    Type *type;
    uint64_t number;
} Definition;

void type_table_deinit(TypeTable *table)
{
    map_deinit(&table->definitions);
    map_deinit(&table->from_btf);
}

static uint64_t key_of(NameSpace space, const char *name)
{
    return XXH3_64bits_withSeed(name, strlen(name), space);
}

void type_table_define(TypeTable *table, NameSpace space, const char *name, Type *type,
                       uint64_t number)
{
    Definition *definition = SOURCE_NEW(table->source, Definition);
    *definition = (Definition){type, number};
    map_put_pointer(&table->definitions, key_of(space, name), definition);
}

static const Definition *find(const TypeTable *table, NameSpace space, const char *name)
{
    return map_get_pointer(&table->definitions, key_of(space, name));
}

/* A type in BTF goes by the index of its file, and its id there. */
static const struct btf *btf_of(const TypeTable *table, uint64_t key)
{
    return table->world->kernel_types(table->world, key >> 32);
}

static uint64_t sibling(uint64_t key, uint32_t id)
{
    return map_pair((uint32_t)(key >> 32), id);
}

static uint32_t first_own_id(const TypeTable *table, uint32_t index)
{
    return index ? btf__type_cnt(btf_of(table, 0)) : 1;
}

/* 0 if there is none. */
static uint64_t find_in_btf(const TypeTable *table, const char *name, unsigned kind)
{
    const struct btf *btf;
    for (uint32_t index = 0; (btf = btf_of(table, map_pair(index, 0))); index++) {
        for (uint32_t id = first_own_id(table, index), end = btf__type_cnt(btf); id < end; id++) {
            const struct btf_type *type = btf__type_by_id(btf, id);
            if (btf_kind(type) == kind &&
                string_equals(btf__name_by_offset(btf, type->name_off), name))
                return map_pair(index, id);
        }
    }
    return 0;
}

static Type *convert(TypeTable *table, uint64_t key);

static void complete_from_btf(void *context, Type *record)
{
    TypeTable *table = context;
    uint64_t key = record->origin.key;
    const struct btf *btf = btf_of(table, key);
    const struct btf_type *type = btf__type_by_id(btf, (uint32_t)key);
    Field **last = &record->fields;
    for (uint32_t i = 0; i < btf_vlen(type); i++, last = &(*last)->next) {
        const struct btf_member *member = &btf_members(type)[i];
        uint32_t bit = btf_member_bit_offset(type, i), width = btf_member_bitfield_size(type, i);
        *last = SOURCE_NEW(table->source, Field);
        **last = (Field){btf__name_by_offset(btf, member->name_off),
                         convert(table, sibling(key, member->type)),
                         bit / 8,
                         (uint8_t)(bit % 8),
                         (uint8_t)width,
                         NULL};
    }
    record->size = type->size;
    record->alignment = (uint32_t)MAX(btf__align_of(btf, (uint32_t)key), 1);
    record->is_complete = true;
}

static void complete_by_name(void *context, Type *record)
{
    TypeTable *table = context;
    Type *own =
        table->world->program_type(table->world, table->source, record->name, record->is_union);
    if (own && type_complete(own)) {
        *record = *own;
        return;
    }
    record->origin.key =
        find_in_btf(table, record->name, record->is_union ? BTF_KIND_UNION : BTF_KIND_STRUCT);
    if (record->origin.key)
        complete_from_btf(table, record);
}

static Type *new_record(TypeTable *table, const char *name, bool is_union, TypeOrigin origin)
{
    Type *record = type_new(table->source, TYPE_RECORD, 0);
    record->name = name;
    record->is_union = is_union;
    record->origin = origin;
    return record;
}

Type *type_table_record(TypeTable *table, const char *name, bool is_union)
{
    NameSpace space = is_union ? NAME_OF_UNION : NAME_OF_STRUCT;
    const Definition *known = find(table, space, name);
    if (known)
        return known->type;
    Type *record = new_record(table, name, is_union, (TypeOrigin){complete_by_name, table, 0});
    type_table_define(table, space, name, record, 0);
    return record;
}

static Type *convert_anew(TypeTable *table, uint64_t key)
{
    const struct btf *btf = btf_of(table, key);
    const struct btf_type *type = btf__type_by_id(btf, (uint32_t)key);
    const char *name = btf__name_by_offset(btf, type->name_off);
    switch (btf_kind(type)) {
    case BTF_KIND_INT:
    case BTF_KIND_FLOAT:
        if (type->size > WORD)
            return type_array(table->source, type_integer(1, false), type->size);
        return string_equals(name, "char")
                   ? type_character()
                   : type_integer(type->size,
                                  btf_is_int(type) && btf_int_encoding(type) & BTF_INT_SIGNED);
    case BTF_KIND_ENUM:
    case BTF_KIND_ENUM64:
        return type_integer(type->size, btf_kflag(type));
    case BTF_KIND_PTR:
        return type_pointer(table->source, convert(table, sibling(key, type->type)));
    case BTF_KIND_ARRAY:
        return type_array(table->source, convert(table, sibling(key, btf_array(type)->type)),
                          btf_array(type)->nelems);
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
        return new_record(table, name, btf_is_union(type),
                          (TypeOrigin){complete_from_btf, table, key});
    case BTF_KIND_FWD:
        return type_table_record(table, name, btf_kflag(type));
    default:
        return btf_is_mod(type) || btf_is_typedef(type) ? convert(table, sibling(key, type->type))
                                                        : type_void();
    }
}

static Type *convert(TypeTable *table, uint64_t key)
{
    Type *type = map_get_pointer(&table->from_btf, key);
    if (!type)
        map_put_pointer(&table->from_btf, key, type = convert_anew(table, key));
    return type;
}

Type *type_table_from_btf(TypeTable *table, uint32_t kernel_id)
{
    return convert(table, kernel_id);
}

/* The integers of the language, of C and of the kernel: uint8, uint8_t, u8, __u8, __be16. */
static Type *sized_integer(const char *name)
{
    static const struct {
        const char *prefix;
        bool is_signed;
    } families[] = {{"uint", false}, {"int", true}, {"u", false},    {"s", true},
                    {"__u", false},  {"__s", true}, {"__be", false}, {"__le", false}};
    array_each(family, families) {
        if (!string_starts_with(name, family->prefix))
            continue;
        char *rest;
        uint64_t bits = strtoull(name + strlen(family->prefix), &rest, 10);
        if ((bits == 8 || bits == 16 || bits == 32 || bits == 64) &&
            (!*rest || string_equals(rest, "_t")))
            return type_integer((uint32_t)bits / 8, family->is_signed);
    }
    return NULL;
}

Type *type_table_named(TypeTable *table, const char *name, bool asks_kernel)
{
    static const struct {
        const char *name;
        uint8_t size;
        bool is_signed;
    } usual[] = {{"size_t", 8, false},  {"ssize_t", 8, true}, {"uintptr_t", 8, false},
                 {"intptr_t", 8, true}, {"off_t", 8, true},   {"pid_t", 4, true},
                 {"uid_t", 4, false},   {"gid_t", 4, false},  {"time_t", 8, true}};
    static Type boolean = {TYPE_INTEGER, 1, 1, .is_boolean = true, .is_complete = true};
    const Definition *own = find(table, NAME_OF_TYPE, name);
    if (own)
        return own->type;
    if (string_equals(name, "bool") || string_equals(name, "_Bool"))
        return &boolean;
    array_each(integer, usual)
        if (string_equals(name, integer->name))
            return type_integer(integer->size, integer->is_signed);
    Type *sized = sized_integer(name);
    uint64_t key = sized || !asks_kernel ? 0 : find_in_btf(table, name, BTF_KIND_TYPEDEF);
    return key ? convert(table, key) : sized;
}

static bool find_enumerator(const struct btf *btf, const struct btf_type *type, const char *name,
                            uint64_t *number)
{
    for (uint32_t i = 0; btf_is_any_enum(type) && i < btf_vlen(type); i++) {
        bool is_wide = btf_is_enum64(type);
        uint32_t name_offset = is_wide ? btf_enum64(type)[i].name_off : btf_enum(type)[i].name_off;
        if (!string_equals(btf__name_by_offset(btf, name_offset), name))
            continue;
        *number = is_wide ? btf_enum64_value(&btf_enum64(type)[i])
                          : (uint64_t)(int64_t)btf_enum(type)[i].val;
        return true;
    }
    return false;
}

bool type_table_constant(TypeTable *table, const char *name, uint64_t *number)
{
    const Definition *known = find(table, NAME_OF_CONSTANT, name);
    if (known)
        *number = known->number;
    if (known || header_constant(name, number))
        return true;
    const struct btf *btf;
    for (uint32_t index = 0; (btf = btf_of(table, map_pair(index, 0))); index++) {
        for (uint32_t id = first_own_id(table, index), end = btf__type_cnt(btf); id < end; id++) {
            if (find_enumerator(btf, btf__type_by_id(btf, id), name, number)) {
                type_table_define(table, NAME_OF_CONSTANT, name, NULL, *number);
                return true;
            }
        }
    }
    return false;
}

void type_table_require(TypeTable *table, Type *type, Span span)
{
    if (type_complete(type))
        return;
    const struct btf *btf = btf_of(table, 0);
    Spelling spelling = {.word = type->name};
    for (uint32_t id = 1; btf && id < btf__type_cnt(btf); id++) {
        const struct btf_type *known = btf__type_by_id(btf, id);
        if (btf_is_composite(known))
            spelling_consider(&spelling, btf__name_by_offset(btf, known->name_off));
    }
    const char *advice = btf ? "Headers are not read. Define it at the top of the script."
                             : "This kernel has no BTF. Define it at the top of the script.";
    SOURCE_FAIL_ADVISING(table->source, span, source_suggestion(table->source, &spelling, advice),
                         "nothing describes %s", type_name(table->source, type));
}
