/* Libraries that few commands need are loaded on first use, so that the rest start quickly. */
#pragma once

#include "base/error.h"

/* A struct of these can be filled from a list of names in the same order. */
#define LIBRARY_POINTER(function) typeof(function) *(function);
#define LIBRARY_NAME(function) #function,

/* `names` ends with null. `package` is Debian's, for the advice. */
[[nodiscard]] Error *library_load(const char *soname, const char *package, const char *const *names,
                                  void *pointers);

/* `functions` is a macro that applies its argument to the name of each. */
#define LIBRARY_LOAD(soname, package, functions, pointers)                                         \
    library_load(soname, package, (const char *const[]){functions(LIBRARY_NAME) nullptr}, pointers)
