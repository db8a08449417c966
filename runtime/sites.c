/* Walks a stack up to the first frame in scope, with sear's unwinder and the rules that it posts.
 */
#include "runtime.h"

#include "unwind/step.h"

#include <dlfcn.h>
#include <link.h>

enum { MOST_STEPS = 128, MOST_PROBES = 256, RED_ZONE = 128, ADDRESS_BITS = 48 };

static char program_path[PATH_MAX];

void sites_init()
{
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        *program_path = '\0';
}

uint64_t text_key(const char *text, uint64_t seed)
{
    for (; *text; text++)
        seed = (seed ^ (uint8_t)*text) * 0x100000001b3;
    return seed | 1;
}

uint32_t table_claim(void *first_key, size_t stride, uint32_t count, uint64_t key, bool *is_new)
{
    uint32_t home = (uint32_t)(key * 0x9e3779b97f4a7c15 >> 32);
    for (uint32_t probe = 0; probe < MOST_PROBES; probe++) {
        uint32_t index = (home + probe) % count;
        _Atomic uint64_t *row = (void *)((char *)first_key + index * stride);
        uint64_t held = atomic_load_explicit(row, memory_order_relaxed);
        *is_new = !held && atomic_compare_exchange_strong(row, &held, key);
        if (*is_new || held == key)
            return index;
    }
    return count;
}

/* False if sear has yet to say. Blocks go by file, so what one process asks for serves them all. */
static bool find_place(uint64_t address, Place *place)
{
    struct dl_find_object object;
    *place = 0;
    if (_dl_find_object((void *)address, &object) != 0)
        return true;
    const char *path = *object.dlfo_link_map->l_name ? object.dlfo_link_map->l_name : program_path;
    bool is_new;
    uint32_t module = table_claim(&board->modules->key, sizeof(BoardModule), MOST_MODULES,
                                  text_key(path, 0), &is_new);
    if (module == MOST_MODULES)
        return false;
    if (is_new) {
        memccpy(board->modules[module].path, path, 0, PATH_MAX - 1);
        board->modules[module].pid = *process_id ? *process_id : (uint32_t)getpid();
    }
    if (!board->modules[module].pid)
        return false;
    uint64_t elf_address = address - object.dlfo_link_map->l_addr;
    uint32_t index = table_claim(&board->blocks->key, sizeof(Block), MOST_BLOCKS,
                                 block_key(module, elf_address), &is_new);
    if (is_new)
        board->requests[board->request_count++ % MOST_BLOCKS] = index + 1;
    if (index == MOST_BLOCKS || !board->blocks[index].is_ready)
        return false;
    *place = board->blocks[index].places[elf_address % BLOCK_SIZE];
    return true;
}

int32_t site_of(Registers *registers, bool is_interrupted)
{
    const Arch *arch = arch_native();
    /* On any other stack, such as a fiber's, nothing says how far it is safe to read. */
    uintptr_t sp = registers->value[arch->sp],
              lowest = sp - (is_interrupted && !arch->has_link_register ? RED_ZONE : 0);
    bool is_own_stack = lowest > own.stack_bottom && sp < own.stack_top;
    StackPiece piece = {lowest,
                        {(const uint8_t *)lowest, is_own_stack ? own.stack_top - lowest : 0}};
    StackReader stack = {&(StackCopy){&piece, .count = 1},
                         .signature_bits = arch->signs_pointers ? UINT64_MAX << ADDRESS_BITS : 0};
    Registers other, *frame = registers, *caller = &other;
    for (int step = 0; step < MOST_STEPS; step++) {
        bool is_exact = is_interrupted && !step;
        Place place;
        if (!find_place((frame->value[arch->pc] & ~stack.signature_bits) - !is_exact, &place))
            return -1;
        if (place & PLACE_IS_SITE)
            return (int32_t)(place % MOST_SITES);
        if (!place || step_to_caller(arch, &board->rules[place % MOST_RULES], is_exact, &stack,
                                     frame, caller) != STEP_DONE)
            break;
        Registers *spare = frame;
        frame = caller;
        caller = spare;
    }
    return 0;
}
