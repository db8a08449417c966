#include "resolve/address_space.h"

void address_space_map(AddressSpace *space, Mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    size_t first = vector_rank(&space->mappings, end, mapping.start);
    size_t last = vector_rank(&space->mappings, start, mapping.end - 1);
    (void)vector_reserve(&space->mappings, 2);
    Mapping *items = space->mappings.items, pieces[3];
    size_t count = 0;
    if (first < last && items[first].start < mapping.start) {
        pieces[count] = items[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < last && items[last - 1].end > mapping.end) {
        const Mapping *cut = &items[last - 1];
        pieces[count++] =
            (Mapping){mapping.end, cut->end, cut->file_offset + (mapping.end - cut->start),
                      .code = cut->code};
    }
    memmove(items + first + count, items + last, (space->mappings.count - last) * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    space->mappings.count += count - (last - first);
    space->recent = mapping;
    space->stamp = 0;
}

void address_space_copy(AddressSpace *space, const AddressSpace *original)
{
    address_space_deinit(space);
    vector_each(mapping, &original->mappings)
        vector_push(&space->mappings, *mapping);
}

void address_space_deinit(AddressSpace *space)
{
    vector_free(&space->mappings);
    *space = (AddressSpace){};
}

const Mapping *address_space_find(const AddressSpace *space, uint64_t process_address)
{
    size_t rank = vector_rank(&space->mappings, start, process_address);
    return rank && process_address < space->mappings.items[rank - 1].end
               ? &space->mappings.items[rank - 1]
               : nullptr;
}

Site *address_space_locate(void *context, uint64_t process_address)
{
    AddressSpace *space = context;
    Mapping *mapping = &space->recent;
    if (process_address - mapping->start >= mapping->end - mapping->start) {
        const Mapping *found = address_space_find(space, process_address);
        if (!found)
            return nullptr;
        *mapping = *found;
    }
    return code_map_site(mapping->code, process_address - mapping->start + mapping->file_offset);
}
