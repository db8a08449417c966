/* What a recording holds, by event and by module. */
#pragma once

#include "analysis/selection.h"

typedef struct ModuleUse {
    ModuleId id;
    uint64_t samples;    /* taken in it */
    uint64_t unnamed;    /* of those, in code with no name */
    uint64_t stacks_cut; /* that ended in it for want of unwind data */
    IdList notes;        /* their indexes */
} ModuleUse;

typedef struct Inventory {
    Weight *events;
    VECTOR(ModuleUse) modules; /* the most sampled first */
    size_t process_count, thread_count;
} Inventory;

void inventory_init(Inventory *inventory, const Selection *selection);
void inventory_deinit(Inventory *inventory);
