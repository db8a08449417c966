/* What every JSON view needs beyond Jansson. Strings must come through profile/names.h. */
#pragma once

#include "base/vector.h"

#include <jansson.h>

static inline json_t *json_count(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static inline json_t *json_strings(const StringList *strings)
{
    json_t *array = json_array();
    vector_each(text, strings)
        json_array_append_new(array, json_string(*text));
    return array;
}

/* Takes over the value. */
static inline void json_print(FILE *out, json_t *value)
{
    json_dumpf(value, out, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    fputc('\n', out);
    json_decref(value);
}
