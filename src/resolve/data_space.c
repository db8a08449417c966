#include "resolve/data_space.h"

#include "base/intern.h"

typedef struct DataObject {
    const char *name;
    uint64_t file; /* 0 if the mapping is private */
} DataObject;

void data_space_map(DataObjects *objects, Process *process, const MappingEvent *mapping)
{
    const char *name =
        !*mapping->path || string_equals(mapping->path, "//anon") ? "[anon]" : mapping->path;
    uint64_t identity[] = {mapping->device, mapping->inode};
    uint64_t file = mapping->is_shared ? XXH3_64bits(identity, sizeof identity) | 1 : 0;
    uint64_t key = XXH3_64bits_withSeed(name, strlen(name), file);
    const DataObject *object = map_get_pointer(&objects->by_identity, key);
    if (!object) {
        DataObject fresh = {arena_string(&objects->memory, name, strlen(name)), file};
        object = arena_copy(&objects->memory, &fresh, sizeof fresh);
        map_put_pointer(&objects->by_identity, key, object);
    }
    address_space_map(&process->data, (Mapping){mapping->start, mapping->end, mapping->file_offset,
                                                .object = object});
}

void data_objects_deinit(DataObjects *objects)
{
    map_deinit(&objects->by_identity);
    arena_deinit(&objects->memory);
}

/* A binary's data, its .bss too, is at a fixed distance from its code. */
static bool place_in_binary(const Process *process, const Mapping *code, uint64_t address,
                            DataPlace *place)
{
    Binary *binary = code->code->binary;
    const Mapping *newer = address_space_find(&process->data, code->start);
    if (!binary->file || (newer && !string_equals(newer->object->name, binary->path)))
        return false;
    uint64_t elf_address =
        address - code->start + code->file_offset + elf_file_code_bias(binary->file);
    vector_each(segment, &binary->file->segments) {
        if (segment->p_type == PT_LOAD && elf_address - segment->p_vaddr < segment->p_memsz) {
            *place = (DataPlace){binary->path, .binary = binary, .elf_address = elf_address};
            return true;
        }
    }
    return false;
}

DataPlace data_space_locate(const Process *process, uint64_t address)
{
    if ((int64_t)address < 0)
        return (DataPlace){"[kernel]", .file = 0};
    DataPlace place = {};
    const Mapping *data = address_space_find(&process->data, address);
    if (data && data->object->file)
        return (DataPlace){data->object->name, .file = data->object->file,
                           .file_offset = address - data->start + data->file_offset};
    place.object = data ? data->object->name : nullptr;
    size_t next = vector_rank(&process->space.mappings, start, address);
    for (size_t i = next - MIN(next, 1); i <= next && i < process->space.mappings.count; i++)
        if (place_in_binary(process, &process->space.mappings.items[i], address, &place))
            break;
    return place;
}
