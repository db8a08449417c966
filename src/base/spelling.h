/* Finds what a misspelt word may have meant. */
#pragma once

#include "base/vector.h"

/* Set `word`, and zero the rest. */
typedef struct Spelling {
    const char *word;
    size_t distance; /* of the nearest so far */
    StringList nearest;
} Spelling;

void spelling_consider(Spelling *spelling, const char *candidate);

/* "Did you mean a, b or c?" as a new string, or null if nothing was near. Frees the rest. */
char *spelling_finish(Spelling *spelling);
