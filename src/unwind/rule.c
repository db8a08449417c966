#include "unwind/rule.h"

#include <dwarf.h>

enum { MOST_REMEMBERED = 16, CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c };

/* Runs an entry's instructions. While it does, `recoveries` is indexed by register. */
typedef struct Machine {
    const Fde *fde;
    Cursor code;
    uint64_t location;
    Rule row, initial;
    Rule remembered[MOST_REMEMBERED];
    size_t remembered_count;
} Machine;

static int32_t narrowed(Machine *machine, int64_t value)
{
    if (value != (int32_t)value)
        cursor_fail(&machine->code);
    return (int32_t)value;
}

/* Higher numbers are vector registers, which never lead to a caller. */
static void set(Machine *machine, uint64_t target, RecoveryKind kind, int64_t operand)
{
    if (target < REGISTER_COUNT)
        machine->row.recoveries[target] =
            (Recovery){(uint8_t)target, kind, 0, narrowed(machine, operand)};
}

static void restore(Machine *machine, uint64_t target)
{
    if (target < REGISTER_COUNT)
        machine->row.recoveries[target] = machine->initial.recoveries[target];
}

static int64_t factored(Machine *machine, bool is_signed)
{
    return (int64_t)(cursor_leb128(&machine->code, is_signed) *
                     (uint64_t)machine->fde->data_alignment);
}

/* Gives the expression's offset in the section. */
static int64_t read_expression(Machine *machine, uint16_t *size)
{
    Bytes block = cursor_take(&machine->code, cursor_uleb(&machine->code));
    *size = (uint16_t)block.size;
    if (!block.size || block.size > UINT16_MAX) {
        cursor_fail(&machine->code);
        return 0;
    }
    return block.data - machine->fde->cfi->data.data;
}

static void set_cfa_register(Machine *machine)
{
    uint64_t number = cursor_uleb(&machine->code);
    machine->row.cfa_register = number < REGISTER_COUNT ? (uint8_t)number : NO_REGISTER;
    machine->row.cfa_expression_size = 0;
}

static bool define_cfa(Machine *machine, uint8_t opcode)
{
    Rule *row = &machine->row;
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
        opcode == DW_CFA_def_cfa_register)
        set_cfa_register(machine);
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        row->cfa_offset = narrowed(machine, (int64_t)cursor_uleb(&machine->code));
    else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
        row->cfa_offset = narrowed(machine, factored(machine, true));
    else if (opcode == DW_CFA_def_cfa_expression)
        row->cfa_expression =
            narrowed(machine, read_expression(machine, &row->cfa_expression_size));
    else
        return opcode == DW_CFA_def_cfa_register;
    return true;
}

/* The instructions whose first operand is the register that they describe. */
static void describe_register(Machine *machine, uint8_t opcode)
{
    uint64_t target = cursor_uleb(&machine->code);
    uint16_t size;
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set(machine, target, RECOVER_AT_CFA, factored(machine, opcode != DW_CFA_offset_extended));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set(machine, target, RECOVER_FROM_CFA, factored(machine, opcode != DW_CFA_val_offset));
        break;
    case DW_CFA_register:
        set(machine, target, RECOVER_FROM_REGISTER, (int64_t)cursor_uleb(&machine->code));
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        set(machine, target,
            opcode == DW_CFA_expression ? RECOVER_AT_EXPRESSION : RECOVER_FROM_EXPRESSION,
            read_expression(machine, &size));
        if (target < REGISTER_COUNT)
            machine->row.recoveries[target].expression_size = size;
        break;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        set(machine, target, opcode == DW_CFA_undefined ? RECOVER_UNDEFINED : RECOVER_UNCHANGED, 0);
        break;
    case DW_CFA_restore_extended:
        restore(machine, target);
        break;
    case DW_CFA_GNU_args_size:
        break;
    default:
        cursor_fail(&machine->code);
    }
}

static void execute(Machine *machine, uint8_t opcode)
{
    const Fde *fde = machine->fde;
    uint8_t embedded = opcode & 0x3f;
    switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
    case DW_CFA_advance_loc:
        machine->location += embedded * fde->code_alignment;
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location += fde->code_alignment *
                             cursor_unsigned(&machine->code, 1U << (opcode - DW_CFA_advance_loc1));
        break;
    case DW_CFA_set_loc:
        machine->location = cfi_read_pointer(fde->cfi, &machine->code, fde->pointer_encoding);
        break;
    case DW_CFA_offset:
        set(machine, embedded, RECOVER_AT_CFA, factored(machine, false));
        break;
    case DW_CFA_restore:
        restore(machine, embedded);
        break;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MOST_REMEMBERED)
            cursor_fail(&machine->code);
        else
            machine->remembered[machine->remembered_count++] = machine->row;
        break;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            cursor_fail(&machine->code);
        else
            machine->row = machine->remembered[--machine->remembered_count];
        break;
    case DW_CFA_nop:
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
    case DW_CFA_AARCH64_negate_ra_state: /* Signed or not, return addresses are masked. */
        break;
    default:
        if (!define_cfa(machine, opcode))
            describe_register(machine, opcode);
    }
}

static bool run(Machine *machine, Bytes instructions, uint64_t until)
{
    machine->code = cursor_over(instructions);
    while (machine->code.left && machine->location <= until)
        execute(machine, cursor_u8(&machine->code));
    return !machine->code.failed;
}

bool rule_compile(const Fde *fde, uint64_t elf_address, Rule *rule)
{
    Machine machine; /* Not zeroed: most of it is room for remembered rows. */
    machine.fde = fde;
    machine.location = fde->start;
    machine.remembered_count = 0;
    machine.row = machine.initial = (Rule){.cfa_register = NO_REGISTER};
    if (fde->return_address_register >= REGISTER_COUNT ||
        !run(&machine, fde->initial_instructions, UINT64_MAX))
        return false;
    machine.initial = machine.row;
    if (!run(&machine, fde->instructions, elf_address))
        return false;

    *rule = machine.row;
    rule->expressions = fde->cfi->data.data;
    rule->return_address_register = (uint8_t)fde->return_address_register;
    rule->is_signal_frame = fde->is_signal_frame;
    rule->is_entry = rule->recoveries[rule->return_address_register].kind == RECOVER_UNDEFINED;
    array_each(recovery, machine.row.recoveries)
        if (recovery->kind != RECOVER_UNCHANGED)
            rule->recoveries[rule->count++] = *recovery;
    return rule->is_entry || rule->cfa_expression_size || rule->cfa_register != NO_REGISTER;
}

static Rule based_on(const Arch *arch, uint8_t base, unsigned offset)
{
    return (Rule){.cfa_register = base,
                  .cfa_offset = (int32_t)offset,
                  .return_address_register = arch->return_address};
}

static void add(Rule *rule, uint8_t target, RecoveryKind kind, int operand)
{
    rule->recoveries[rule->count++] = (Recovery){target, kind, 0, operand};
}

Rule rule_for_leaf(const Arch *arch, unsigned pushed_bytes)
{
    if (arch->has_link_register)
        return based_on(arch, arch->sp, pushed_bytes);
    Rule rule = based_on(arch, arch->sp, pushed_bytes + arch->word_size);
    add(&rule, arch->return_address, RECOVER_AT_CFA, -arch->word_size);
    return rule;
}

Rule rule_for_frame_pointer(const Arch *arch)
{
    Rule rule = based_on(arch, arch->fp, 2U * arch->word_size);
    add(&rule, arch->fp, RECOVER_AT_CFA, -2 * arch->word_size);
    add(&rule, arch->return_address, RECOVER_AT_CFA, -arch->word_size);
    return rule;
}

Rule rule_for_go(const Arch *arch, const GoCode *code)
{
    Rule rule = rule_for_leaf(arch, code->frame_size);
    if (arch->has_link_register && code->frame_size)
        add(&rule, arch->return_address, RECOVER_AT_CFA, -(int)code->frame_size);
    rule.is_entry = code->is_entry;
    rule.switches_stacks = code->switches_stacks;
    return rule;
}

Rule rule_for_signal_return(const Arch *arch)
{
    Rule rule = based_on(arch, arch->sp, 0);
    rule.is_signal_frame = true;
    rule.return_address_register = arch->pc;
    for (int target = 0; target < REGISTER_COUNT; target++)
        if (arch->signal_offsets[target])
            add(&rule, (uint8_t)target, RECOVER_AT_CFA, arch->signal_offsets[target]);
    return rule;
}
