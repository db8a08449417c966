/* Where to look for debug files. Verbs that record and verbs that read both take these. */
#pragma once

#include "object/debug_file.h"

#include <argp.h>

/* Its input is a zeroed DebugSearch. */
extern const struct argp search_argp;

/* Ends the program if it is not a directory. */
void search_options_add_directory(DebugSearch *search, const char *path);
