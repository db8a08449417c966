#include "resolve/live_slots.h"

#include "base/intern.h"

enum { MOST_INSTRUCTIONS = 2000 };

typedef struct Path {
    uint64_t elf_address;
    SlotSet written;
} Path;

typedef struct Search {
    const ElfFile *file;
    const Registers *registers;
    Decoder *decoder;
    VECTOR(Path) paths; /* still to follow */
    Map visited;
    SlotSet live;
    bool has_reached_dispatch;
} Search;

void live_slots_forget(LiveSlots *slots)
{
    map_each(entry, &slots->by_site)
        free(entry->pointer);
    map_deinit(&slots->by_site);
}

void live_slots_deinit(LiveSlots *slots)
{
    live_slots_forget(slots);
    error_destroy(slots->error);
    if (slots->decoder)
        slots->decoder->destroy(slots->decoder);
}

static SlotSet slots_touched(const MemoryOperand *operand, const Registers *registers)
{
    const Arch *arch = arch_native();
    if (!operand->access || operand->index != NO_REGISTER ||
        (operand->base != arch->sp && operand->base != arch->fp) ||
        !registers_have(registers, operand->base))
        return 0;
    uint64_t first = (operand_address(operand, registers) - registers->value[arch->sp]) / 8;
    return first < SLOT_SET_SIZE ? (SlotSet)(operand->size > 8 ? 3 : 1) << first : 0;
}

static void follow(Search *search, Path path)
{
    while (search->visited.count < MOST_INSTRUCTIONS &&
           !map_get(&search->visited, path.elf_address)) {
        map_put(&search->visited, path.elf_address, true);
        Bytes code = elf_file_bytes_at(search->file, path.elf_address);
        if (!code.size)
            return;
        Instruction it = search->decoder->decode(search->decoder, code, path.elf_address);
        /* Once the stack pointer has moved, the slots are no longer where they were. */
        if (!it.is_valid || (it.overwritten & register_bit(arch_native()->sp) &&
                             (!it.ends_block || it.never_goes_on)))
            return;
        SlotSet touched = slots_touched(&it.operand, search->registers);
        search->live |= it.operand.access & ACCESS_READS ? touched & ~path.written : 0;
        path.written |= it.operand.access & ACCESS_WRITES ? touched : 0;
        if (it.flow == FLOW_JUMP)
            vector_push(&search->paths, (Path){it.target, path.written});
        if (it.never_goes_on) {
            search->has_reached_dispatch |= it.flow != FLOW_JUMP;
            return;
        }
        path.elf_address += it.size;
    }
}

static SlotSet find_live(Decoder *decoder, const Site *site, const Registers *registers)
{
    Search search = {site->binary->file, registers, .decoder = decoder};
    vector_push(&search.paths, (Path){.elf_address = site->address + 1});
    for (size_t next = 0; next < search.paths.count; next++)
        follow(&search, search.paths.items[next]);
    vector_free(&search.paths);
    map_deinit(&search.visited);
    return search.has_reached_dispatch ? search.live : ALL_SLOTS;
}

SlotSet live_slots_after(LiveSlots *slots, const Site *site, const Registers *registers)
{
    if (!slots->decoder && !slots->error)
        slots->error = decoder_create(arch_native(), false, &slots->decoder);
    if (!slots->decoder)
        return ALL_SLOTS;
    uint64_t identity[] = {(uintptr_t)site->binary, site->address};
    uint64_t key = XXH3_64bits(identity, sizeof identity);
    SlotSet *live = map_get_pointer(&slots->by_site, key);
    if (!live) {
        map_put_pointer(&slots->by_site, key, live = NEW(SlotSet));
        *live = find_live(slots->decoder, site, registers);
    }
    return *live;
}
