/* Sentences for a person to read. */
#pragma once

#include "base/memory.h"

/* Prints `lead`, then the text made printable. On a terminal it is wrapped, under its own start. */
void paragraph_print(FILE *out, const char *lead, const char *raw);
