#include "lang/type_table.h"

#include <bpf/btf.h>

enum { DEEPEST_NAMELESS = 16 };

typedef struct Definition {
    Type *type;
    uint64_t number;
} Definition;

void type_table_deinit(TypeTable *table)
{
    map_deinit(&table->definitions);
    map_deinit(&table->fields);
    map_deinit(&table->in_btf);
    map_deinit(&table->from_btf);
}

void type_table_define(TypeTable *table, NameSpace space, const char *name, Type *type,
                       uint64_t number)
{
    Definition *definition = SOURCE_NEW(table->source, Definition);
    *definition = (Definition){type, number};
    map_put_pointer(&table->definitions, name_key(name, space), definition);
}

static const Definition *find(const TypeTable *table, NameSpace space, const char *name)
{
    return map_get_pointer(&table->definitions, name_key(name, space));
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

static void note_name(TypeTable *table, NameSpace space, const char *name, uint64_t place)
{
    uint64_t key = name_key(name, space);
    if (!map_get(&table->in_btf, key))
        map_put(&table->in_btf, key, place);
}

static const char *enumerator_name(const struct btf *btf, const struct btf_type *type, uint32_t i)
{
    return btf__name_by_offset(btf, btf_is_enum64(type) ? btf_enum64(type)[i].name_off
                                                        : btf_enum(type)[i].name_off);
}

static void index_btf(TypeTable *table, NameSpace space, const struct btf *btf, uint32_t index)
{
    static const unsigned kinds[] = {[NAME_OF_TYPE] = BTF_KIND_TYPEDEF,
                                     [NAME_OF_STRUCT] = BTF_KIND_STRUCT,
                                     [NAME_OF_UNION] = BTF_KIND_UNION};
    for (uint32_t id = index ? btf__type_cnt(btf_of(table, 0)) : 1, end = btf__type_cnt(btf);
         id < end; id++) {
        const struct btf_type *type = btf__type_by_id(btf, id);
        if (space == NAME_OF_CONSTANT)
            for (uint32_t i = 0; btf_is_any_enum(type) && i < btf_vlen(type); i++)
                note_name(table, space, enumerator_name(btf, type, i), map_pair(index, id));
        else if (btf_kind(type) == kinds[space])
            note_name(table, space, btf__name_by_offset(btf, type->name_off), map_pair(index, id));
    }
}

/* For a constant it gives the enum. 0 if there is none. */
static uint64_t find_in_btf(TypeTable *table, NameSpace space, const char *name)
{
    uint64_t key = name_key(name, space);
    uint32_t *next = &table->files_indexed[space];
    for (const struct btf *btf;
         !map_get(&table->in_btf, key) && (btf = btf_of(table, map_pair(*next, 0))); ++*next)
        index_btf(table, space, btf, *next);
    return map_get(&table->in_btf, key);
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
                         nullptr};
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
        find_in_btf(table, record->is_union ? NAME_OF_UNION : NAME_OF_STRUCT, record->name);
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
    return nullptr;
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
    uint64_t key = sized || !asks_kernel ? 0 : find_in_btf(table, NAME_OF_TYPE, name);
    return key ? convert(table, key) : sized;
}

/* It is signed or not as a field of its enum is. */
static bool find_enumerator(TypeTable *table, const char *name, uint64_t *number)
{
    uint64_t key = find_in_btf(table, NAME_OF_CONSTANT, name);
    const struct btf *btf = btf_of(table, key);
    const struct btf_type *type = key ? btf__type_by_id(btf, (uint32_t)key) : nullptr;
    for (uint32_t i = 0; type && i < btf_vlen(type); i++) {
        if (!string_equals(enumerator_name(btf, type, i), name))
            continue;
        *number = btf_is_enum64(type) ? btf_enum64_value(&btf_enum64(type)[i])
                  : btf_kflag(type)   ? (uint64_t)btf_enum(type)[i].val
                                      : (uint32_t)btf_enum(type)[i].val;
        return true;
    }
    return false;
}

bool type_table_constant(TypeTable *table, const char *name, uint64_t *number)
{
    const Definition *known = find(table, NAME_OF_CONSTANT, name);
    if (known)
        *number = known->number;
    else if (header_constant(name, number) || find_enumerator(table, name, number))
        type_table_define(table, NAME_OF_CONSTANT, name, nullptr, *number);
    else
        return false;
    return true;
}

/* Each record is entered once, even if a file says that it holds itself. */
static void index_fields(TypeTable *table, const Type *owner, Type *record, uint32_t offset,
                         unsigned depth)
{
    uint64_t mark = name_key("", (uintptr_t)owner) ^ (uintptr_t)record;
    if (depth > DEEPEST_NAMELESS || map_get(&table->fields, mark))
        return;
    map_put(&table->fields, mark, true);
    type_complete(record);
    for (const Field *field = record->fields; field; field = field->next) {
        uint64_t key = name_key(field->name, (uintptr_t)owner);
        if (!*field->name) {
            index_fields(table, owner, field->type, offset + field->offset, depth + 1);
        } else if (!map_get(&table->fields, key)) {
            Field *moved = arena_copy(&table->source->memory, field, sizeof *field);
            moved->offset += offset;
            map_put_pointer(&table->fields, key, moved);
        }
    }
}

const Field *type_table_field(TypeTable *table, Type *record, const char *name)
{
    index_fields(table, record, record, 0, 0);
    return map_get_pointer(&table->fields, name_key(name, (uintptr_t)record));
}

void type_table_require(TypeTable *table, Type *type, Span span)
{
    if (type_complete(type))
        return;
    source_begin_failing(table->source);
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
