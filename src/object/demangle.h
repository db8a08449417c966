/* C++ and Rust symbols as their authors wrote them. */
#pragma once

typedef enum DemangleDetail {
    DEMANGLE_NAME,      /* ns::parse<int> */
    DEMANGLE_SIGNATURE, /* ns::parse<int>(char const*) const */
} DemangleDetail;

/* A new string; a copy if the symbol is not mangled. A compiler's suffix such as ".cold" stays,
 * except for those that only make a name unique. */
char *demangle(const char *symbol, DemangleDetail detail);
