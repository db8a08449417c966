/* The words that the reports on memory share. Each name is a new, printable string. */
#pragma once

#include "profile/access.h"
#include "profile/names.h"

#include <jansson.h>

/* The variable, as in "tallies.hits"; or else what the memory belongs to. */
typedef enum DataDetail { DATA_VARIABLE, DATA_ANY_ELEMENT, DATA_FIELD } DataDetail;
char *access_data_name(Names *names, const Access *access, DataDetail detail);

/* As in "bump+0x2b (sharing.c:22)". */
char *access_code_name(Names *names, FrameId frame);

const char *access_kind_name(unsigned kind);

/* What was sampled, and how far to trust it. */
void access_print_heading(FILE *out, const AccessList *accesses);
json_t *access_totals_json(const AccessList *accesses);
