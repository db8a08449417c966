/* What each system call takes and gives, by its name. */
#pragma once

#include "base/vector.h"

/* A call is "name(argument argument:kind ...)", then "=kind" unless its result is a plain number.
 * The kinds are those of syscalls/kinds.h, which also knows the kinds of the commonest names. */
typedef struct CallClass {
    const char *name, *calls;
} CallClass;

/* It ends with a row of nulls. */
extern const CallClass call_classes[];
