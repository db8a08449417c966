/* The code, or else the data, mapped in one process, as of the event being handled. A zeroed one is
 * empty. */
#pragma once

#include "unwind/code_map.h"

typedef struct Mapping {
    uint64_t start, end, file_offset;
    union { /* borrowed */
        CodeMap *code;
        const struct DataObject *object;
    };
} Mapping;

typedef struct AddressSpace {
    VECTOR(Mapping) mappings; /* sorted, and none overlaps another */
    Mapping recent;           /* neighbouring frames are mostly in the same one */
    uint64_t stamp;           /* its user's; any change zeroes it */
} AddressSpace;

/* The kernel never reports an unmapping, so a new mapping replaces whatever it overlaps. */
void address_space_map(AddressSpace *space, Mapping mapping);
void address_space_copy(AddressSpace *space, const AddressSpace *original);
void address_space_deinit(AddressSpace *space);

/* Null if none holds the address. */
const Mapping *address_space_find(const AddressSpace *space, uint64_t process_address);

/* A SiteLocator. */
Site *address_space_locate(void *space, uint64_t process_address);
