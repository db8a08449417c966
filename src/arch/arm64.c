#include "arch/arch.h"

#include <elf.h>

enum { FP = 29, LR = 30, SP = 31, PC = 32 };

static uint32_t instruction_at(Bytes code, uint64_t offset)
{
    Cursor cursor = cursor_at(code, offset);
    return cursor_u32(&cursor);
}

static uint64_t sign_extended(uint64_t value, unsigned bits)
{
    return (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

static Call call_before(Bytes code, uint64_t end)
{
    uint32_t instruction = instruction_at(code, code.size - 4);
    if (instruction >> 26 == 0x25) /* bl */
        return (Call){CALL_DIRECT, end - 4 + sign_extended(instruction, 26) * 4};
    bool is_blr = (instruction & 0xfefff000) == 0xd63f0000; /* with or without authentication */
    return (Call){.kind = is_blr ? CALL_INDIRECT : CALL_NONE};
}

/* Stubs are 16 or 24 bytes long; each has `adrp x16, PAGE` and then `ldr x17, [x16, OFFSET]`. */
static Stub stub_at(Bytes table, uint64_t table_address, uint64_t, uint64_t address)
{
    const uint32_t bti_c = 0xd503245f, push_x16_lr = 0xa9bf7bf0;
    uint64_t offset = (address - table_address) & ~3ULL;
    uint64_t at = instruction_at(table, offset) == bti_c ? offset + 4 : offset;
    for (int back = 0; back < 6; back++, at -= 4) {
        uint32_t adrp = instruction_at(table, at), before = instruction_at(table, at - 4);
        if ((adrp & 0x9f00001f) != 0x90000010)
            continue;
        if (before == push_x16_lr)
            return (Stub){.start = table_address, .pushed_bytes = 16};
        uint64_t pages = sign_extended((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), 21);
        uint64_t page = ((table_address + at) & ~0xfffULL) + (pages << 12);
        return (Stub){.start = table_address + at - (before == bti_c ? 4 : 0),
                      .slot = page + 8ULL * (instruction_at(table, at + 4) >> 10 & 0xfff)};
    }
    return (Stub){.start = table_address};
}

/* A register's place in the kernel's signal frame: past siginfo and the head of the ucontext. */
#define SAVED(index) (128 + 176 + 8 + 8 * (index))
#define EIGHT(each, from)                                                                          \
    each(from), each((from) + 1), each((from) + 2), each((from) + 3), each((from) + 4),            \
        each((from) + 5), each((from) + 6), each((from) + 7)
#define ALL(each) EIGHT(each, 0), EIGHT(each, 8), EIGHT(each, 16), EIGHT(each, 24), each(PC)
#define ITSELF(index) (index)

const Arch arch_arm64 = {
    .name = "arm64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .pc = PC,
    .sp = SP,
    .fp = FP,
    .return_address = LR,
    .has_link_register = true,
    .callee_saved = 0x3ff80000, /* x19 to x29 */
    .signs_pointers = true,
    .perf_mask = (1ULL << 33) - 1,
    .from_perf = {ALL(ITSELF)},
    .call_arguments = {0, 1, 2, 3, 4, 5},
    .saved = {{ALL(ITSELF)}, SP, 35, {34, 1}, 33, 0x10, 0x10},
    .signal_return = CODE("\x68\x11\x80\xd2\x01\x00\x00\xd4"),
    .signal_offsets = {ALL(SAVED)},
    .fiber_ends = {CODE("\x1f\x20\x03\xd5\xe0\x03\x13\xaa"),
                   CODE("\x5f\x24\x03\xd5\xe0\x03\x13\xaa")},
    .frame_setup = CODE("\xfd\x03\x00\x91"),
    .call_before = call_before,
    .stub_at = stub_at,
};
