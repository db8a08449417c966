/* The system calls of this machine, by number, and which of them are wanted. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "syscalls/kinds.h"

typedef struct Parameter {
    const char *name;
    const Kind *kind;
} Parameter;

typedef struct Signature {
    const char *name;  /* a 32-bit call's ends in "@32"; null if it is not known */
    const char *frame; /* its name in a profile */
    Parameter parameters[ARGUMENT_COUNT];
    uint8_t count;
    const Kind *result; /* null for a plain number */
    uint32_t classes;   /* a bit for each */
    bool is_wanted;
} Signature;

typedef struct Catalog {
    Signature calls[2 * RULES_PER_WIDTH]; /* by rule_index */
    Arena text;
    bool has_choice;
} Catalog;

/* At first every call is wanted. */
Catalog *catalog_create();
void catalog_destroy(Catalog *catalog);

/* Takes the list of one -e. Tracepoints that are not system calls' are appended to `others`. */
[[nodiscard]] Error *catalog_choose(Catalog *catalog, const char *list, StringList *others);

/* The contents of buffers are copied only `with_buffers`. */
void catalog_fill_rules(const Catalog *catalog, bool with_buffers, CallRule *rules);

static inline const Signature *catalog_find(const Catalog *catalog, uint32_t number, bool is_32_bit)
{
    return &catalog->calls[rule_index(number, is_32_bit)];
}

void catalog_append_name(const Catalog *catalog, uint32_t number, bool is_32_bit, Buffer *text);
