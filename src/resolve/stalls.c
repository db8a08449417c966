#include "resolve/stalls.h"

#include "resolve/code_finder.h"

enum { STORE_REACH = 6, LONGEST_LOOK_BACK = 4 };

typedef struct Step {
    uint64_t end, overwritten;
    MemoryOperand operand;
    uint8_t size;
    bool ends_block, is_followed_by_target;
} Step;

typedef VECTOR(Step) Steps;

/* What a sample at one address says. */
typedef struct Landing {
    uint64_t address;
    MemoryOperand operand; /* for the registers as they are there */
    uint8_t bytes_back;
    bool is_passing;
} Landing;

typedef VECTOR(Landing) Landings;

Error *stalls_init(Stalls *stalls, const Arch *arch)
{
    *stalls = (Stalls){.arch = arch};
    return decoder_create(arch, false, &stalls->decoder);
}

void stalls_forget(Stalls *stalls)
{
    map_each(entry, &stalls->functions) {
        vector_free((Landings *)entry->pointer);
        free(entry->pointer);
    }
    map_deinit(&stalls->functions);
}

void stalls_deinit(Stalls *stalls)
{
    stalls_forget(stalls);
    if (stalls->decoder)
        stalls->decoder->destroy(stalls->decoder);
}

static Step *step_ending_at(const Steps *steps, uint64_t address)
{
    size_t rank = vector_rank(steps, end, address);
    return rank && steps->items[rank - 1].end == address ? &steps->items[rank - 1] : nullptr;
}

static bool is_same_place(const MemoryOperand *left, const MemoryOperand *right)
{
    return left->displacement == right->displacement && left->base == right->base &&
           left->index == right->index && left->shift == right->shift;
}

/* Of a load, an add and a store, it is the load that waits, but the line is wanted for writing. */
static bool is_soon_written(const Steps *steps, const Step *load)
{
    for (const Step *step = load + 1; step <= &vector_last(steps) && step <= load + STORE_REACH &&
                                      !step->ends_block && !load->operand.step;
         step++) {
        if (step->operand.access & ACCESS_WRITES && is_same_place(&step->operand, &load->operand))
            return true;
        if (step->overwritten & operand_registers(&load->operand))
            break;
    }
    return false;
}

static void decode_function(Decoder *decoder, Bytes code, uint64_t start, Steps *steps)
{
    AUTO_VECTOR VECTOR(uint64_t) targets = {};
    for (size_t at = 0; at < code.size;) {
        Instruction it = decoder->decode(decoder, bytes_slice(code, at, SIZE_MAX), start + at);
        at += it.size;
        vector_push(steps, (Step){start + at, it.overwritten, it.operand, it.size,
                                  .ends_block = it.ends_block});
        if (it.flow == FLOW_JUMP)
            vector_push(&targets, it.target);
    }
    vector_each(target, &targets) {
        Step *before = step_ending_at(steps, *target);
        if (before)
            before->is_followed_by_target = true;
    }
}

/* The latest access that surely ran, and whose address is still in its registers; or null.
 * A sample at a jump's target may have come from the jump. */
static const Step *last_access(const Steps *steps, const Step *last)
{
    uint64_t overwritten = 0;
    for (size_t back = 0; back < MIN(LONGEST_LOOK_BACK, (size_t)(last - steps->items) + 1);
         back++) {
        const Step *step = last - back;
        overwritten |= step->overwritten;
        if (step->ends_block || step->is_followed_by_target)
            break;
        if (step->operand.access)
            return operand_registers(&step->operand) & overwritten ? nullptr : step;
    }
    return nullptr;
}

static void list_landings(const Steps *steps, Landings *landings)
{
    vector_each(last, steps) {
        const Step *step = last_access(steps, last);
        if (step != last && last < &vector_last(steps) && last[1].operand.access == ACCESS_WRITES)
            step = last + 1;
        if (!step)
            continue;
        Landing landing = {last->end, step->operand, (uint8_t)(last->end + step->size - step->end),
                           step != last};
        landing.operand.displacement -= step <= last ? step->operand.step : 0;
        landing.operand.access |= is_soon_written(steps, step) ? ACCESS_WRITES : 0;
        vector_push(landings, landing);
    }
}

static const Landings *landings_of(Stalls *stalls, const Site *site)
{
    uint64_t start = site->function_start, identity[] = {(uintptr_t)site->binary, start};
    uint64_t key = XXH3_64bits(identity, sizeof identity);
    Landings *landings = map_get_pointer(&stalls->functions, key);
    if (!landings) {
        map_put_pointer(&stalls->functions, key, landings = NEW(Landings));
        AUTO_VECTOR Steps steps = {};
        decode_function(stalls->decoder, code_in_file(site->binary, start, site->address), start,
                        &steps);
        list_landings(&steps, landings);
    }
    return landings;
}

bool stalls_find(Stalls *stalls, const Site *site, const Registers *registers, Stall *stall)
{
    const ElfFile *file = site->binary->file;
    if (!file || !site->is_start_exact || file->header.e_machine != stalls->arch->elf_machine ||
        !registers->known)
        return false;
    const Landings *landings = landings_of(stalls, site);
    size_t rank = vector_rank(landings, address, site->address);
    if (!rank || landings->items[rank - 1].address != site->address)
        return false;
    const Landing *landing = &landings->items[rank - 1];
    const MemoryOperand *operand = &landing->operand;
    uint64_t pc = registers->value[stalls->arch->pc];
    *stall = (Stall){pc - landing->bytes_back,
                     operand_address(operand, registers) +
                         (operand->is_in_binary ? pc - site->address : 0),
                     operand->size, operand->access, landing->is_passing};
    return true;
}
