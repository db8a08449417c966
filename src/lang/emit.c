#include "lang/emit.h"

/* Where operands that have no register of their own are put. */
enum { FIRST_SPARE = BPF_REG_1, SECOND_SPARE = BPF_REG_2 };

typedef struct Emitter {
    Program *program;
    const Home *homes;
    Span span;
} Emitter;

static void put(Emitter *emitter, uint32_t code, uint8_t destination, uint8_t source,
                int64_t offset, int64_t immediate)
{
    vector_push(&emitter->program->code,
                bpf_instruction(code, destination, source, offset, immediate));
    vector_push(&emitter->program->spans, emitter->span);
}

static void put_wide(Emitter *emitter, uint8_t real, uint8_t meaning, uint32_t low, int64_t high)
{
    put(emitter, BPF_LD | BPF_DW, real, meaning, 0, (int32_t)low);
    put(emitter, 0, 0, 0, 0, high);
}

static bool is_immediate(Operand operand)
{
    return operand.kind == OPERAND_CONSTANT && operand.number == (int32_t)operand.number;
}

static uint32_t size_code(uint32_t size)
{
    return size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW;
}

/* The real register that an operand is based on, or 0. */
static uint8_t base_of(const Emitter *emitter, Operand operand)
{
    return operand.kind == OPERAND_FRAME      ? BPF_REG_10
           : operand.kind == OPERAND_REGISTER ? emitter->homes[operand.id].real
                                              : 0;
}

static void load_into(Emitter *emitter, uint8_t real, Operand operand)
{
    uint8_t base = base_of(emitter, operand);
    switch (operand.kind) {
    case OPERAND_CONSTANT:
        if (is_immediate(operand))
            put(emitter, BPF_ALU64 | BPF_MOV | BPF_K, real, 0, 0, operand.number);
        else
            put_wide(emitter, real, 0, (uint32_t)operand.number, operand.number >> 32);
        return;
    case OPERAND_GLOBALS:
        put_wide(emitter, real, BPF_PSEUDO_MAP_VALUE, MAP_OF_GLOBALS, operand.number);
        return;
    case OPERAND_MAP:
    case OPERAND_FUNCTION:
        put_wide(emitter, real, operand.kind == OPERAND_MAP ? BPF_PSEUDO_MAP_FD : BPF_PSEUDO_FUNC,
                 operand.id, 0);
        return;
    default:
        if (!base)
            put(emitter, BPF_LDX | BPF_MEM | BPF_DW, real, BPF_REG_10,
                emitter->homes[operand.id].offset, 0);
        else if (base != real)
            put(emitter, BPF_ALU64 | BPF_MOV | BPF_X, real, base, 0, 0);
        if (operand.number)
            put(emitter, BPF_ALU64 | BPF_ADD, real, 0, 0, operand.number);
    }
}

/* A register that holds the value: its own, or else `spare`. */
static uint8_t in_register(Emitter *emitter, Operand operand, uint8_t spare)
{
    uint8_t base = base_of(emitter, operand);
    if (base && !operand.number)
        return base;
    load_into(emitter, spare, operand);
    return spare;
}

static uint8_t address_base(Emitter *emitter, Operand *address)
{
    int64_t offset = address->number == (int16_t)address->number ? address->number : 0;
    uint8_t base = in_register(emitter, ir_plus(*address, -(uint64_t)offset), FIRST_SPARE);
    address->number = offset;
    return base;
}

static uint8_t destination_of(const Emitter *emitter, const IrInstruction *instruction)
{
    uint8_t real = emitter->homes[instruction->result].real;
    return real ? real : FIRST_SPARE;
}

static void keep_result(Emitter *emitter, const IrInstruction *instruction, uint8_t real)
{
    Home home = emitter->homes[instruction->result];
    if (instruction->result && !home.real)
        put(emitter, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, real, home.offset, 0);
    else if (instruction->result && home.real != real)
        put(emitter, BPF_ALU64 | BPF_MOV | BPF_X, home.real, real, 0, 0);
}

static void emit_arithmetic(Emitter *emitter, const IrInstruction *instruction)
{
    Operand right = instruction->operands[1];
    uint32_t code = BPF_ALU64 | instruction->code;
    bool divides = instruction->code == BPF_DIV || instruction->code == BPF_MOD;
    uint8_t real = destination_of(emitter, instruction);
    if (is_immediate(right) && (!divides || right.number > 0)) {
        load_into(emitter, real, instruction->operands[0]);
        put(emitter, code | BPF_K, real, 0, 0, right.number);
    } else {
        uint8_t source = in_register(emitter, right, SECOND_SPARE);
        real = real == source ? FIRST_SPARE : real;
        load_into(emitter, real, instruction->operands[0]);
        put(emitter, code | BPF_X, real, source, 0, 0);
    }
    keep_result(emitter, instruction, real);
}

static void emit_store(Emitter *emitter, const IrInstruction *instruction)
{
    Operand address = instruction->operands[0], value = instruction->operands[1];
    uint8_t base = address_base(emitter, &address);
    uint32_t size = size_code(instruction->code);
    if (instruction->kind == IR_STORE && is_immediate(value))
        put(emitter, BPF_ST | BPF_MEM | size, base, 0, address.number, value.number);
    else
        put(emitter, BPF_STX | (instruction->kind == IR_STORE ? BPF_MEM : BPF_ATOMIC) | size, base,
            in_register(emitter, value, SECOND_SPARE), address.number, BPF_ADD);
}

static void emit_call(Emitter *emitter, const IrInstruction *instruction)
{
    for (uint8_t i = 0; i < LENGTH(instruction->operands) && instruction->operands[i].kind; i++) {
        load_into(emitter, BPF_REG_1 + i, instruction->operands[i]);
        if (i && i == instruction->limited) {
            put(emitter, BPF_JMP | BPF_JLE | BPF_K, BPF_REG_1 + i, 0, 1, instruction->limit);
            load_into(emitter, BPF_REG_1 + i, ir_constant(instruction->limit));
        }
    }
    bool is_copier = instruction->code == HELPER_COPY_STACK;
    emitter->program->calls_copier |= is_copier;
    put(emitter, BPF_JMP | BPF_CALL, 0, is_copier ? BPF_PSEUDO_CALL : 0, 0, instruction->code);
    keep_result(emitter, instruction, BPF_REG_0);
}

/* Its offset is filled in later. */
static void emit_jump(Emitter *emitter, const IrInstruction *instruction)
{
    Operand right = instruction->operands[1];
    uint32_t code =
        BPF_JMP | (instruction->kind == IR_JUMP ? instruction->code : JUMP_WHEN_OVERDUE);
    uint8_t left = right.kind ? in_register(emitter, instruction->operands[0], FIRST_SPARE) : 0;
    if (!right.kind || is_immediate(right))
        put(emitter, code | BPF_K, left, 0, 0, right.number);
    else
        put(emitter, code | BPF_X, left, in_register(emitter, right, SECOND_SPARE), 0, 0);
}

static void emit_instruction(Emitter *emitter, const IrInstruction *instruction)
{
    Operand first = instruction->operands[0];
    uint8_t real = destination_of(emitter, instruction);
    switch (instruction->kind) {
    case IR_PARAMETER:
        keep_result(emitter, instruction, (uint8_t)instruction->code);
        break;
    case IR_MOVE:
        keep_result(emitter, instruction, in_register(emitter, first, real));
        break;
    case IR_ARITHMETIC:
        emit_arithmetic(emitter, instruction);
        break;
    case IR_SWAP_BYTES:
        load_into(emitter, real, first);
        put(emitter, BPF_ALU | BPF_END | BPF_TO_BE, real, 0, 0, instruction->code * 8);
        keep_result(emitter, instruction, real);
        break;
    case IR_LOAD: {
        uint8_t base = address_base(emitter, &first);
        put(emitter, BPF_LDX | BPF_MEM | size_code(instruction->code), real, base, first.number, 0);
        keep_result(emitter, instruction, real);
        break;
    }
    case IR_STORE:
    case IR_ATOMIC_ADD:
        emit_store(emitter, instruction);
        break;
    case IR_CALL:
        emit_call(emitter, instruction);
        break;
    case IR_JUMP:
    case IR_MAY_LOOP:
        emit_jump(emitter, instruction);
        break;
    case IR_RETURN:
        load_into(emitter, BPF_REG_0, first);
        put(emitter, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
        break;
    case IR_LABEL:
        break;
    }
}

static bool emit_function(Emitter *emitter, const Ir *ir)
{
    Program *program = emitter->program;
    AUTO_FREE size_t *label_places = NEW_ARRAY(size_t, ir->label_count + 1);
    AUTO_FREE size_t *ends = NEW_ARRAY(size_t, ir->instructions.count);
    for (size_t i = 0; i < ir->instructions.count; i++) {
        const IrInstruction *instruction = &ir->instructions.items[i];
        emitter->span = instruction->span;
        emit_instruction(emitter, instruction);
        ends[i] = program->code.count;
        if (instruction->kind == IR_LABEL)
            label_places[instruction->label] = ends[i];
    }
    for (size_t i = 0; i < ir->instructions.count; i++) {
        const IrInstruction *instruction = &ir->instructions.items[i];
        if (!instruction->label || instruction->kind == IR_LABEL)
            continue;
        int64_t distance = (int64_t)label_places[instruction->label] - (int64_t)ends[i];
        if (distance != (int16_t)distance)
            return false;
        program->code.items[ends[i] - 1].off = (int16_t)distance;
    }
    return true;
}

bool emit_program(Ir *const *functions, const Allocation *allocations, size_t count,
                  Program *program)
{
    program->code.count = program->spans.count = program->callbacks.count = 0;
    AUTO_FREE size_t *starts = NEW_ARRAY(size_t, count);
    for (size_t i = 0; i < count; i++) {
        starts[i] = program->code.count;
        if (i && functions[i]->instructions.count)
            vector_push(&program->callbacks, (uint32_t)program->code.count);
        if (!emit_function(&(Emitter){program, .homes = allocations[i].homes}, functions[i]))
            return false;
    }
    for (size_t at = 0; at < program->code.count; at++) {
        struct bpf_insn *instruction = &program->code.items[at];
        if (instruction->code == (BPF_JMP | BPF_CALL) && instruction->src_reg == BPF_PSEUDO_CALL)
            instruction->imm = (int32_t)(program->code.count - at - 1);
        if (instruction->code == (BPF_LD | BPF_DW) && instruction->src_reg == BPF_PSEUDO_FUNC)
            instruction->imm = (int32_t)(starts[instruction->imm] - at - 1);
    }
    return true;
}
