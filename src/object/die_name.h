/* The name of the function that a DWARF entry describes. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

#include <elfutils/libdw.h>

/* A zeroed one is empty. */
typedef struct DieNames {
    Map by_declaration;
    Arena text;
} DieNames;

/* Its linkage name. gcc gives none to lambdas and to what is local to a file: those get the names
 * of the scopes around them, so that one `operator()` is not taken for another. May be null. */
const char *die_name(DieNames *names, Dwarf_Die *function);
void die_names_deinit(DieNames *names);
