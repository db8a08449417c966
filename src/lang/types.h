/* The types of values, and of the memory that scripts read. All live in the source's arena. */
#pragma once

#include "base/map.h"
#include "lang/source.h"

typedef enum TypeKind {
    TYPE_VOID,
    /* These fit in a register. */
    TYPE_INTEGER,
    TYPE_POINTER,
    TYPE_KERNEL_STACK, /* a hash, whose frames were sent when it was first seen */
    TYPE_USER_STACK,   /* a ticket: see lang/stack_ticket.h */
    TYPE_KERNEL_SYMBOL,
    TYPE_USER_SYMBOL, /* a ticket too */
    TYPE_TIME,
    TYPE_USER_NAME,
    TYPE_ERROR_TEXT,
    TYPE_CGROUP_PATH,
    /* These live in memory, padded with zeros to whole words so that equal values are equal keys.
     */
    TYPE_STRING,
    TYPE_BUFFER,     /* a word for the length, then bytes */
    TYPE_IP_ADDRESS, /* a word for the family, then 16 bytes */
    TYPE_MAC_ADDRESS,
    TYPE_ARRAY,
    TYPE_RECORD,
    TYPE_TUPLE, /* each member takes whole words */
} TypeKind;

enum { WORD = 8 };

typedef enum StackStyle { STACK_STYLE_PLAIN, STACK_STYLE_PERF, STACK_STYLE_RAW } StackStyle;

typedef struct Type Type;

typedef struct Field {
    const char *name; /* empty in a tuple, and for a nameless struct or union */
    Type *type;
    uint32_t offset;
    uint8_t first_bit, bit_count; /* of a bit field */
    struct Field *next;
} Field;

/* Where a record's fields come from, on first need. */
typedef struct TypeOrigin {
    void (*complete)(void *context, Type *record);
    void *context;
    uint64_t key;
} TypeOrigin;

struct Type {
    TypeKind kind;
    uint32_t size, alignment;
    uint32_t count; /* of an array's elements, a tuple's members, or the frames to show */
    uint32_t parts; /* a tuple's members, with theirs */
    bool is_signed, is_character, is_boolean, is_union, is_complete;
    StackStyle style;
    const char *name;            /* of a record; or a time's format */
    Type *element;               /* of a pointer or an array */
    Field *fields, *last_member; /* the second is a tuple's */
    TypeOrigin origin;
};

Type *type_new(Source *source, TypeKind kind, uint32_t size);
Type *type_integer(uint32_t size, bool is_signed);
Type *type_character();
Type *type_void();
Type *type_pointer(Source *source, Type *element);
Type *type_array(Source *source, Type *element, uint32_t count);

/* Adds a member to a tuple, which starts as a new type of size 0. */
void type_add_member(Source *source, Type *tuple, Type *member);

static inline uint32_t whole_words(uint32_t size)
{
    return (size + WORD - 1) / WORD * WORD;
}

static inline bool type_is_word(const Type *type)
{
    return type->kind > TYPE_VOID && type->kind < TYPE_STRING;
}

static inline bool type_is_number(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER;
}

/* The room that a value takes in a variable, a map or a record for user space. */
static inline uint32_t type_room(const Type *type)
{
    return whole_words(type->size);
}

/* False for a record whose fields are not to be had. */
bool type_complete(Type *type);

void type_suggest_fields(Type *record, Spelling *spelling);

/* A type that holds the values of both: `known` itself if that will do. Null if there is none. */
Type *type_merge(Source *source, Type *known, Type *other);

/* Whether it is of that kind, or a tuple with such a member. */
bool type_holds(const Type *type, TypeKind kind);

static inline bool type_holds_ticket(const Type *type)
{
    return type_holds(type, TYPE_USER_STACK) || type_holds(type, TYPE_USER_SYMBOL);
}

const char *type_name(Source *source, const Type *type);
