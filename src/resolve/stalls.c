#include "resolve/stalls.h"

#include "resolve/code_finder.h"

enum { STORE_REACH = 6 };

typedef struct Step {
    uint64_t end, overwritten;
    MemoryOperand operand;
    uint8_t size;
    bool ends_block, is_followed_by_target;
} Step;

typedef VECTOR(Step) Steps;

Error *stalls_init(Stalls *stalls, const Arch *arch)
{
    *stalls = (Stalls){.arch = arch};
    return decoder_create(arch, false, &stalls->decoder);
}

void stalls_deinit(Stalls *stalls)
{
    map_each(entry, &stalls->functions) {
        vector_free((Steps *)entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&stalls->functions);
    if (stalls->decoder)
        stalls->decoder->destroy(stalls->decoder);
}

static Step *step_ending_at(const Steps *steps, uint64_t address)
{
    size_t rank = vector_rank(steps, end, address);
    return rank && steps->items[rank - 1].end == address ? &steps->items[rank - 1] : NULL;
}

static bool is_same_place(const MemoryOperand *left, const MemoryOperand *right)
{
    return left->displacement == right->displacement && left->base == right->base &&
           left->index == right->index && left->shift == right->shift;
}

/* Of a load, an add and a store, it is the load that waits, but the line is wanted for writing. */
static bool is_soon_written(const Steps *steps, const Step *load)
{
    for (const Step *step = load + 1;
         step <= &vector_last(steps) && step <= load + STORE_REACH && !step->ends_block; step++) {
        if (step->operand.access & ACCESS_WRITES && is_same_place(&step->operand, &load->operand))
            return true;
        if (step->overwritten & operand_registers(&load->operand))
            break;
    }
    return false;
}

static void decode_function(Decoder *decoder, Bytes code, uint64_t start, Steps *steps)
{
    AUTO_VECTOR VECTOR(uint64_t) targets = {0};
    for (size_t at = 0; at < code.size;) {
        Instruction it = decoder->decode(decoder, bytes_slice(code, at, SIZE_MAX), start + at);
        at += it.size;
        vector_push(steps, (Step){start + at, it.overwritten, it.operand, it.size, .ends_block = it.ends_block});
        if (it.flow == FLOW_JUMP)
            vector_push(&targets, it.target);
    }
    vector_each(target, &targets) {
        Step *before = step_ending_at(steps, *target);
        if (before)
            before->is_followed_by_target = true;
    }
}

static const Steps *steps_of(Stalls *stalls, const Site *site)
{
    uint64_t identity[] = {(uintptr_t)site->binary, site->function_start};
    uint64_t key = XXH3_64bits(identity, sizeof identity);
    Steps *steps = map_get_pointer(&stalls->functions, key);
    if (!steps) {
        map_put_pointer(&stalls->functions, key, steps = NEW(Steps));
        decode_function(stalls->decoder, code_in_file(site->binary, site->function_start, site->address),
                        site->function_start, steps);
    }
    return steps;
}

bool stalls_find(Stalls *stalls, const Site *site, const Registers *registers, Stall *stall)
{
    const ElfFile *file = site->binary->file;
    if (!stalls->decoder || !file || !site->is_start_exact || file->header.e_machine != stalls->arch->elf_machine)
        return false;
    const Steps *steps = steps_of(stalls, site);
    const Step *step = step_ending_at(steps, site->address);
    /* A sample at a jump's target may have come from the jump. */
    if (!step || !step->operand.access || step->ends_block || step->is_followed_by_target ||
        operand_registers(&step->operand) & (step->overwritten | ~registers->known))
        return false;
    uint64_t pc = registers->value[stalls->arch->pc];
    *stall = (Stall){pc - step->size,
                     operand_address(&step->operand, registers) + (step->operand.is_in_binary ? pc - site->address : 0),
                     step->operand.size, step->operand.access | (is_soon_written(steps, step) ? ACCESS_WRITES : 0)};
    return true;
}
