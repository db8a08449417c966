/* What the memory at an address belongs to. A zeroed set is empty. */
#pragma once

#include "resolve/tasks.h"

typedef struct DataObjects {
    Map by_identity;
    Arena memory;
} DataObjects;

typedef struct DataPlace {
    const char *object; /* a path, "[heap]" and the like; null if it is not known */
    /* For shared memory, whose address is another in each process: which file, and where in it. */
    uint64_t file, file_offset;
    Binary *binary; /* for static data */
    uint64_t elf_address;
} DataPlace;

void data_space_map(DataObjects *objects, Process *process, const MappingEvent *mapping);
void data_objects_deinit(DataObjects *objects);

DataPlace data_space_locate(const Process *process, uint64_t address);
