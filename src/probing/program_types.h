/* A probed program's structs and its functions' parameters, from its DWARF. */
#pragma once

#include "probing/host.h"

typedef struct ProgramTypes ProgramTypes;

void program_types_destroy(ProgramTypes *types);

/* Null if it describes none of that name. */
Type *program_types_record(ProbedFile *file, Source *source, const char *name, bool is_union);

/* As the calling convention places them on entry. */
void program_types_add_arguments(Search *search, ProbedFile *file, Point *point);
