/* Types and constants by name: the script's own, the usual ones of C, and then the kernel's. */
#pragma once

#include "lang/world.h"

typedef enum NameSpace { NAME_OF_TYPE, NAME_OF_STRUCT, NAME_OF_UNION, NAME_OF_CONSTANT } NameSpace;

typedef struct TypeTable {
    Source *source;
    World *world;
    Map definitions, fields; /* by name */
    Map in_btf; /* where each name is, for the name spaces and files that have been asked about */
    uint32_t files_indexed[NAME_OF_CONSTANT + 1];
    Map from_btf;
} TypeTable;

void type_table_deinit(TypeTable *table);

void type_table_define(TypeTable *table, NameSpace space, const char *name, Type *type,
                       uint64_t number);

/* Always gives a type. If the script does not define it, it is looked for when first needed. */
Type *type_table_record(TypeTable *table, const char *name, bool is_union);

/* Null if there is none. The kernel's types are slow to load, so asking for them is a choice. */
Type *type_table_named(TypeTable *table, const char *name, bool asks_kernel);

Type *type_table_from_btf(TypeTable *table, uint32_t kernel_id);
bool type_table_constant(TypeTable *table, const char *name, uint64_t *number);

/* Of a complete record, or of its nameless members. Null if there is none. */
const Field *type_table_field(TypeTable *table, Type *record, const char *name);

/* Fails, with a suggestion, for a record that nothing describes. */
void type_table_require(TypeTable *table, Type *type, Span span);

/* Those that a header would have given as macros, which BTF lacks. */
bool header_constant(const char *name, uint64_t *number);
