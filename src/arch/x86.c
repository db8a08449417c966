/* x86-64, and the 32-bit programs that it can run. */
#include "arch/arch.h"

#include <elf.h>

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };

/* The length of `ff /2`, the indirect call, from its ModRM and SIB bytes; 0 if it is not one. */
static size_t indirect_call_length(Bytes code)
{
    Cursor cursor = cursor_over(code);
    uint8_t opcode = cursor_u8(&cursor), modrm = cursor_u8(&cursor), sib = cursor_u8(&cursor);
    unsigned mode = modrm >> 6, operand = modrm & 7;
    if (opcode != 0xff || (modrm >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;
    bool has_sib = operand == 4;
    bool has_no_base = mode == 0 && (has_sib ? sib & 7 : operand) == 5;
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

static Call call_before(Bytes code, uint64_t end)
{
    Cursor direct = cursor_at(code, code.size - 5);
    if (cursor_u8(&direct) == 0xe8)
        return (Call){CALL_DIRECT, end + (uint64_t)cursor_signed(&direct, 4)};
    for (size_t length = 2; length <= MIN(code.size, 7); length++)
        if (indirect_call_length(bytes_slice(code, code.size - length, length)) == length)
            return (Call){.kind = CALL_INDIRECT};
    return (Call){.kind = CALL_NONE};
}

typedef struct StubInstruction {
    Bytes opcode;
    uint8_t length;
    enum { PLAIN, PUSH, PUSH_LINK_MAP, JUMP_THROUGH_SLOT } effect;
} StubInstruction;

/* All that bfd, gold, lld and mold put in a stub ahead of its last jump. */
static const StubInstruction *decode_stub_instruction(Bytes code)
{
    static const StubInstruction known[] = {
        {CODE("\xf3\x0f\x1e\xfa"), 4, PLAIN}, /* endbr64 */
        {CODE("\xf2"), 1, PLAIN},             /* bnd prefix */
        {CODE("\x41\xbb"), 6, PLAIN},         /* mov $index, %r11d */
        {CODE("\x68"), 5, PUSH},              /* push $index */
        {CODE("\x41\x53"), 2, PUSH},          /* push %r11 */
        {CODE("\xff\x35"), 6, PUSH_LINK_MAP},
        {CODE("\xff\x25"), 6, JUMP_THROUGH_SLOT},
    };
    array_each(instruction, known)
        if (bytes_start_with(code, instruction->opcode))
            return instruction;
    return nullptr;
}

static Stub stub_at(Bytes table, uint64_t table_address, uint64_t entry_size, uint64_t address)
{
    uint64_t size = entry_size == 8 ? 8 : 16, offset = address - table_address;
    uint64_t first = offset - offset % size;
    Stub stub = {.start = table_address + first};
    unsigned pushes_done = 0, pushes_left = 0;
    bool is_header = false;
    const StubInstruction *instruction;
    for (uint64_t at = first;
         at < first + size && (instruction = decode_stub_instruction(bytes_slice(table, at, 4)));
         at += instruction->length) {
        is_header |= instruction->effect == PUSH_LINK_MAP;
        if (instruction->effect == PUSH || instruction->effect == PUSH_LINK_MAP)
            *(at < offset ? &pushes_done : &pushes_left) += 1;
        if (instruction->effect == JUMP_THROUGH_SLOT && !is_header) {
            Cursor displacement = cursor_at(table, at + 2);
            stub.slot = table_address + at + 6 + (uint64_t)cursor_signed(&displacement, 4);
        }
    }
    /* Whoever pushed them, the loader's resolver is entered with two words on the stack. */
    stub.pushed_bytes = 8 * (is_header ? 2 - MIN(pushes_left, 2) : pushes_done);
    return stub;
}

/* The first `sub $N, %rsp`. */
static uint64_t locals_size(Bytes prologue)
{
    for (Cursor code = cursor_over(prologue); code.left >= 4; cursor_u8(&code)) {
        if (code.at[0] == 0x48 && code.at[1] == 0x83 && code.at[2] == 0xec)
            return code.at[3] < 0x80 ? code.at[3] : 0;
        if (code.at[0] == 0x48 && code.at[1] == 0x81 && code.at[2] == 0xec) {
            cursor_take(&code, 3);
            return cursor_u32(&code);
        }
    }
    return 0;
}

/* A register's place in the ucontext_t that the kernel leaves at the stack pointer. */
#define GREG(index) (40 + 8 * (index))

const Arch arch_x86_64 = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .pc = RIP,
    .sp = RSP,
    .fp = RBP,
    .return_address = RIP,
    .callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .perf_mask = 0xff01ff,
    .from_perf = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, [16] = R8, R9, R10, R11, R12, R13,
                  R14, R15},
    .call_arguments = {RDI, RSI, RDX, R10, R8, R9},
    .saved = {{10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0},
              19,
              15,
              {14, 13},
              17,
              0xffff,
              0x23},
    .signal_return = CODE("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"),
    .signal_offsets = {GREG(13), GREG(12), GREG(14), GREG(11), GREG(9), GREG(8), GREG(10), GREG(15),
                       GREG(0), GREG(1), GREG(2), GREG(3), GREG(4), GREG(5), GREG(6), GREG(7),
                       GREG(16)},
    .fiber_ends = {CODE("\x48\x89\xdc\x48\x8b\x3c\x24"),
                   CODE("\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24"), CODE("\x48\x31\xff\xe8")},
    .clone_calls = {CODE("\xb8\x38\0\0\0\x0f\x05"), CODE("\xb8\xb3\x01\0\0\x0f\x05")},
    .frame_setup = CODE("\x48\x89\xe5"),
    .call_before = call_before,
    .locals_size = locals_size,
    .stub_at = stub_at,
};

const Arch arch_i386 = {
    .name = "i386",
    .elf_machine = EM_386,
    .word_size = 4,
    .pc = EIP,
    .sp = ESP,
    .fp = EBP,
    .return_address = EIP,
    .callee_saved = 1 << EBX | 1 << EBP | 1 << ESI | 1 << EDI,
    .perf_mask = 0x1ff,
    .from_perf = {EAX, EBX, ECX, EDX, ESI, EDI, EBP, ESP, EIP},
    .frame_setup = CODE("\x89\xe5"),
    .call_before = call_before,
};
