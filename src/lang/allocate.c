#include "lang/allocate.h"

enum { FIRST_FLEETING = BPF_REG_3, FIRST_LASTING = BPF_REG_6, SLOT = 8 };

/* From the first instruction that mentions a register to the last that may need it. */
typedef struct Life {
    uint32_t id, start, end;
    bool is_seen, must_last;
} Life;

typedef struct Scan {
    Allocation result;
    const Life *holders[BPF_REG_10];
    IdList slot_ends; /* when each slot becomes free */
    uint32_t frame_size;
} Scan;

static void touch(Life *lives, uint32_t id, uint32_t at)
{
    if (!lives[id].is_seen)
        lives[id] = (Life){id, at, .is_seen = true};
    lives[id].end = at;
}

/* What comes into a loop from before it is needed on every turn. Inner loops end first. */
static void stretch_over_loop(const Ir *ir, Life *lives, uint32_t top, uint32_t bottom)
{
    for (uint32_t at = top; at <= bottom; at++) {
        const IrInstruction *instruction = &ir->instructions.items[at];
        array_each(operand, instruction->operands)
            if (operand->kind == OPERAND_REGISTER && lives[operand->id].start < top)
                lives[operand->id].end = bottom;
    }
}

static void find_lives(const Ir *ir, Life *lives)
{
    AUTO_FREE uint32_t *label_places = NEW_ARRAY(uint32_t, ir->label_count + 1);
    AUTO_FREE uint32_t *calls_before = NEW_ARRAY(uint32_t, ir->instructions.count + 1);
    for (uint32_t at = 0; at < ir->instructions.count; at++) {
        const IrInstruction *instruction = &ir->instructions.items[at];
        calls_before[at + 1] = calls_before[at] + (instruction->kind == IR_CALL);
        for (size_t i = 0; i < LENGTH(instruction->operands); i++) {
            const Operand *operand = &instruction->operands[i];
            if (operand->kind != OPERAND_REGISTER)
                continue;
            touch(lives, operand->id, at);
            /* The third operand and on are loaded into the fleeting registers themselves. */
            lives[operand->id].must_last |= i >= 2;
        }
        if (instruction->result) {
            touch(lives, instruction->result, at);
            lives[instruction->result].must_last |= instruction->kind == IR_PARAMETER;
        }
        if (instruction->kind == IR_LABEL)
            label_places[instruction->label] = at + 1;
        else if (instruction->kind == IR_JUMP && label_places[instruction->label])
            stretch_over_loop(ir, lives, label_places[instruction->label] - 1, at);
    }
    for (Life *life = lives; life <= lives + ir->register_count; life++)
        life->must_last |= life->is_seen && calls_before[life->end] > calls_before[life->start + 1];
}

static void spill(Scan *scan, const Life *life)
{
    size_t slot = 0;
    while (slot < scan->slot_ends.count && scan->slot_ends.items[slot] > life->start)
        slot++;
    vector_cover(&scan->slot_ends, slot);
    scan->slot_ends.items[slot] = life->end;
    scan->result.homes[life->id] = (Home){0, -(int32_t)(scan->frame_size + (slot + 1) * SLOT)};
}

/* With none free, the value that is needed for longest goes to the stack. */
static void place(Scan *scan, const Life *life)
{
    unsigned chosen = 0;
    for (unsigned real = life->must_last ? FIRST_LASTING : FIRST_FLEETING; real < BPF_REG_10;
         real++) {
        const Life *holder = scan->holders[real];
        if (!holder || holder->end <= life->start) {
            scan->holders[chosen = real] = nullptr;
            break;
        }
        if (holder->end > (chosen ? scan->holders[chosen] : life)->end)
            chosen = real;
    }
    if (!chosen) {
        spill(scan, life);
        return;
    }
    if (scan->holders[chosen])
        spill(scan, scan->holders[chosen]);
    scan->holders[chosen] = life;
    scan->result.homes[life->id].real = (uint8_t)chosen;
}

static int by_start(const void *left, const void *right)
{
    const Life *first = left, *second = right;
    return first->start != second->start ? COMPARE(first->start, second->start)
                                         : COMPARE(first->id, second->id);
}

Allocation allocate_registers(const Ir *ir)
{
    size_t count = ir->register_count + 1;
    AUTO_FREE Life *lives = NEW_ARRAY(Life, count);
    find_lives(ir, lives);
    qsort(lives, count, sizeof *lives, by_start);
    Scan scan = {{NEW_ARRAY(Home, count), 0}, .frame_size = ir->frame_size};
    for (const Life *life = lives; life < lives + count; life++)
        if (life->is_seen)
            place(&scan, life);
    scan.result.stack_size = ir->frame_size + (uint32_t)scan.slot_ends.count * SLOT;
    vector_free(&scan.slot_ends);
    return scan.result;
}
