#include "lang/types.h"

#include "base/buffer.h"

Type *type_new(Source *source, TypeKind kind, uint32_t size)
{
    Type *type = SOURCE_NEW(source, Type);
    *type = (Type){kind, size, WORD, .is_complete = kind != TYPE_RECORD};
    return type;
}

#define INTEGER(size, sign) {TYPE_INTEGER, size, size, .is_signed = (sign), .is_complete = true}

Type *type_integer(uint32_t size, bool is_signed)
{
    static Type integers[2][4] = {
        {INTEGER(1, false), INTEGER(2, false), INTEGER(4, false), INTEGER(8, false)},
        {INTEGER(1, true), INTEGER(2, true), INTEGER(4, true), INTEGER(8, true)}};
    return &integers[is_signed][size > 4 ? 3 : size > 2 ? 2 : size > 1];
}

Type *type_character()
{
    static Type character = {TYPE_INTEGER,       1, 1, .is_signed = true, .is_character = true,
                             .is_complete = true};
    return &character;
}

Type *type_void()
{
    static Type nothing = {TYPE_VOID, .alignment = 1, .is_complete = true};
    return &nothing;
}

Type *type_pointer(Source *source, Type *element)
{
    Type *type = type_new(source, TYPE_POINTER, WORD);
    type->element = element;
    return type;
}

Type *type_array(Source *source, Type *element, uint32_t count)
{
    type_complete(element);
    Type *type =
        type_new(source, TYPE_ARRAY, (uint32_t)MIN((uint64_t)element->size * count, INT32_MAX));
    type->element = element;
    type->count = count;
    type->alignment = element->alignment;
    return type;
}

void type_add_member(Source *source, Type *tuple, Type *member)
{
    Field **next = tuple->fields ? &tuple->last_member->next : &tuple->fields;
    *next = tuple->last_member = SOURCE_NEW(source, Field);
    **next = (Field){"", member, .offset = tuple->size};
    tuple->parts += 1 + member->parts;
    tuple->size = (uint32_t)MIN((uint64_t)tuple->size + type_room(member), INT32_MAX);
    tuple->count++;
}

bool type_complete(Type *type)
{
    if (!type->is_complete && type->origin.complete) {
        TypeOrigin origin = type->origin;
        type->origin.complete = nullptr; /* A record cannot hold itself, whatever its file says. */
        origin.complete(origin.context, type);
    }
    return type->is_complete;
}

void type_suggest_fields(Type *record, Spelling *spelling)
{
    for (const Field *field = record->fields; field; field = field->next) {
        spelling_consider(spelling, field->name);
        for (const Field *inner = *field->name ? nullptr : field->type->fields; inner;
             inner = inner->next)
            spelling_consider(spelling, inner->name);
    }
}

static Type *merge_tuples(Source *source, Type *known, Type *other)
{
    if (known->count != other->count)
        return nullptr;
    Type *merged = nullptr; /* Most merges change nothing, and make nothing. */
    for (Field *ours = known->fields, *theirs = other->fields; ours;
         ours = ours->next, theirs = theirs->next) {
        Type *member = type_merge(source, ours->type, theirs->type);
        if (!member)
            return nullptr;
        if (!merged && member != ours->type) {
            merged = type_new(source, TYPE_TUPLE, 0);
            for (const Field *earlier = known->fields; earlier != ours; earlier = earlier->next)
                type_add_member(source, merged, earlier->type);
        }
        if (merged)
            type_add_member(source, merged, member);
    }
    return merged ? merged : known;
}

Type *type_merge(Source *source, Type *known, Type *other)
{
    if (type_is_number(known) && type_is_number(other)) {
        if (known->kind != other->kind)
            return known->kind == TYPE_POINTER ? known : other;
        if (known->is_boolean && !other->is_boolean)
            return type_integer(WORD, other->is_signed);
        bool fits = known->size == WORD ||
                    (known->size >= other->size && known->is_signed == other->is_signed);
        return fits ? known : type_integer(WORD, known->is_signed || other->is_signed);
    }
    if (known->kind != other->kind)
        return nullptr;
    switch (known->kind) {
    case TYPE_STRING:
    case TYPE_BUFFER:
        return known->size >= other->size ? known : other;
    case TYPE_TUPLE:
        return merge_tuples(source, known, other);
    case TYPE_ARRAY:
        return known->size == other->size && known->count == other->count ? known : nullptr;
    case TYPE_RECORD:
        return known->size == other->size && string_equals(known->name, other->name) ? known
                                                                                     : nullptr;
    case TYPE_TIME: /* These two are cut or formatted by their type, when they are printed. */
        return string_equals(known->name, other->name) ? known : nullptr;
    case TYPE_USER_STACK:
        return known->count == other->count ? known : nullptr;
    default:
        return known;
    }
}

bool type_holds(const Type *type, TypeKind kind)
{
    for (const Field *member = type->kind == TYPE_TUPLE ? type->fields : nullptr; member;
         member = member->next)
        if (type_holds(member->type, kind))
            return true;
    return type->kind == kind;
}

static const char *tuple_name(Source *source, const Type *tuple)
{
    AUTO_VECTOR Buffer members = {};
    for (const Field *member = tuple->fields; member; member = member->next)
        BUFFER_PUT(&members, type_name(source, member->type), member->next ? ", " : "");
    return source_format(source, "(%s)", buffer_string(&members));
}

const char *type_name(Source *source, const Type *type)
{
    static const char *const names[] = {[TYPE_VOID] = "void",
                                        [TYPE_KERNEL_STACK] = "kstack",
                                        [TYPE_KERNEL_SYMBOL] = "ksym",
                                        [TYPE_USER_SYMBOL] = "usym",
                                        [TYPE_USER_NAME] = "username",
                                        [TYPE_ERROR_TEXT] = "strerror",
                                        [TYPE_CGROUP_PATH] = "cgroup_path",
                                        [TYPE_STRING] = "string",
                                        [TYPE_BUFFER] = "buffer",
                                        [TYPE_IP_ADDRESS] = "inet",
                                        [TYPE_MAC_ADDRESS] = "macaddr"};
    switch (type->kind) {
    case TYPE_INTEGER:
        return type->is_character ? "char"
               : type->is_boolean
                   ? "bool"
                   : source_format(source, "%sint%u", type->is_signed ? "" : "u", type->size * 8);
    case TYPE_POINTER:
        return source_format(source, "%s%s*", type_name(source, type->element),
                             type->element->kind == TYPE_POINTER ? "" : " ");
    case TYPE_ARRAY:
        return source_format(source, "%s[%u]", type_name(source, type->element), type->count);
    case TYPE_RECORD:
        return source_format(source, "%s %s", type->is_union ? "union" : "struct",
                             *type->name ? type->name : "{...}");
    case TYPE_TUPLE:
        return tuple_name(source, type);
    case TYPE_TIME:
        return source_format(source, "strftime(\"%s\")", type->name);
    case TYPE_USER_STACK:
        return type->count ? source_format(source, "ustack(%u)", type->count) : "ustack";
    default:
        return names[type->kind];
    }
}
