/* From allocated functions to BPF instructions. */
#pragma once

#include "lang/allocate.h"
#include "lang/script.h"

/* may_goto, of Linux 6.9. */
enum { JUMP_WHEN_OVERDUE = 0xe0 };

static inline struct bpf_insn bpf_instruction(uint32_t code, unsigned destination, unsigned source,
                                              int64_t offset, int64_t immediate)
{
    struct bpf_insn instruction = {(uint8_t)code, .off = (int16_t)offset,
                                   .imm = (int32_t)immediate};
    instruction.dst_reg = destination & 15;
    instruction.src_reg = source & 15;
    return instruction;
}

/* The first function is the program, and the rest its callbacks. False if a jump is too long. */
bool emit_program(Ir *const *functions, const Allocation *allocations, size_t count,
                  Program *program);
