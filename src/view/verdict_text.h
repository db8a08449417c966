/* The answer of `sear why`. */
#pragma once

#include "analysis/verdict.h"

#include <jansson.h>

/* The few lines, as a new string. `next` is the command to suggest. */
char *verdict_text(const Verdict *verdict, Names *names, const char *next);
json_t *verdict_json(const Verdict *verdict, Names *names, const char *next);
