/* Process addresses for a profile's frames. A profile keeps none, and perf.data has nothing else.
 *
 * Each module gets a range of its own, the same in every process, in which an address leads back
 * to the right file offset. Frames that came as mere names get made-up offsets. */
#pragma once

#include "analysis/selection.h"

typedef struct NamedOffset {
    uint64_t offset;
    const char *name;
} NamedOffset;

typedef struct PlannedModule {
    uint64_t start, lowest_offset, size; /* of its mapping; the size is 0 for an unused module */
    bool is_kernel;                      /* then its offsets are its addresses */
    VECTOR(NamedOffset) names;           /* sorted */
} PlannedModule;

typedef struct AddressPlan {
    const Selection *selection;
    PlannedModule *modules;
    uint64_t incomplete_mark; /* an address that stands for it */
} AddressPlan;

void address_plan_init(AddressPlan *plan, const Selection *selection);
void address_plan_deinit(AddressPlan *plan);

/* Appends a sample's callchain as the kernel would give it. Sets its ip, and whether that is in the
 * kernel. */
void address_plan_chain(const AddressPlan *plan, const Sample *sample, Buffer *chain, uint64_t *ip,
                        bool *in_kernel);
