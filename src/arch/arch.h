/* What differs between instruction sets, as one table row each.
 * Registers go by their DWARF numbers everywhere in sear. */
#pragma once

#include "base/cursor.h"

enum { REGISTER_COUNT = 33, NO_REGISTER = 0xff };

typedef struct Registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known; /* a bit for each value that can be trusted */
} Registers;

static inline uint64_t register_bit(unsigned number)
{
    return UINT64_C(1) << number;
}

static inline bool registers_have(const Registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && registers->known >> number & 1;
}

/* Machine code in a table. */
#define CODE(literal) {(const uint8_t *)(literal), sizeof(literal) - 1}

typedef struct Call {
    enum { CALL_NONE, CALL_INDIRECT, CALL_DIRECT } kind;
    uint64_t target; /* of a direct call */
} Call;

/* A stub of a procedure linkage table, as seen from one instruction in it. */
typedef struct Stub {
    uint64_t start;
    uint64_t slot;         /* the address of the pointer that it jumps through, or 0 */
    unsigned pushed_bytes; /* by how much it has moved the stack pointer so far */
} Stub;

typedef struct Arch {
    const char *name;
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t pc, sp, fp, return_address;
    bool has_link_register;
    uint64_t callee_saved;
    bool signs_pointers; /* a return address may have a signature in its unused high bits */

    /* The registers to ask perf for, and the DWARF number of each in the order they arrive. */
    uint64_t perf_mask;
    uint8_t from_perf[REGISTER_COUNT];

    uint8_t call_arguments[6]; /* the registers that hold a system call's */

    /* Which words of the kernel's struct pt_regs hold what. */
    struct {
        uint8_t in_perf_order[REGISTER_COUNT], sp, call, arguments[2];
        uint8_t mode;
        uint64_t mode_mask, mode_of_32_bit;
    } saved;

    /* The code that returns from a signal handler, and where it finds each register, from sp. */
    Bytes signal_return;
    uint16_t signal_offsets[REGISTER_COUNT];

    Bytes fiber_ends[3];  /* what a fiber would return into: makecontext's code, and Boost's */
    Bytes clone_calls[2]; /* the system calls that make a thread, in which register 0 is 0 */
    Bytes frame_setup;    /* the instruction that points the frame pointer at the stack */

    /* The call, if any, that `code` ends with. `end` is the address just past it. */
    Call (*call_before)(Bytes code, uint64_t end);
    /* By how much a prologue that sets up a frame pointer then lowers the stack pointer for its
     * locals. Null where a frame's record is not at its top. */
    uint64_t (*locals_size)(Bytes prologue);
    Stub (*stub_at)(Bytes table, uint64_t table_address, uint64_t entry_size, uint64_t address);
} Arch;

extern const Arch arch_x86_64, arch_i386, arch_arm64;

/* The machine that sear runs on. */
const Arch *arch_native();

/* Null for a machine that sear cannot unwind. */
const Arch *arch_for_elf(uint16_t machine);

/* By what `uname -m` prints; likewise. */
const Arch *arch_named(const char *name);

/* What a 32-bit process on a `kernel` machine runs, or null. */
const Arch *arch_compatible(const Arch *kernel);

static inline bool arch_saved_is_32_bit(const Arch *arch, const uint64_t *saved)
{
    return (saved[arch->saved.mode] & arch->saved.mode_mask) == arch->saved.mode_of_32_bit;
}

/* `values` holds one number for each bit of `mask`, as in a perf sample. */
void arch_registers_from_perf(const Arch *arch, uint64_t mask, Bytes values, Registers *registers);
