/* Where in memory an instruction reads or writes. */
#pragma once

#include "arch/arch.h"

enum { ACCESS_READS = 1, ACCESS_WRITES = 2, ACCESS_LOCKS = 4 };
enum { INDEX_WHOLE, INDEX_UNSIGNED_32, INDEX_SIGNED_32 };

/* base + (index << shift) + displacement, with the registers as they are before the instruction. */
typedef struct MemoryOperand {
    int64_t displacement;
    int16_t step;        /* by which it then moves its base */
    uint8_t base, index; /* either may be NO_REGISTER */
    uint8_t shift;
    uint8_t index_form;
    bool is_32_bit;
    bool is_in_binary; /* the displacement is an ELF address, which moves with the code */
    uint8_t size;
    uint8_t access; /* 0 if there is no operand, or none of this form */
} MemoryOperand;

static inline uint64_t operand_registers(const MemoryOperand *operand)
{
    return (operand->base == NO_REGISTER ? 0 : register_bit(operand->base)) |
           (operand->index == NO_REGISTER ? 0 : register_bit(operand->index));
}

static inline uint64_t operand_address(const MemoryOperand *operand, const Registers *registers)
{
    uint64_t index = operand->index == NO_REGISTER ? 0 : registers->value[operand->index];
    index = operand->index_form == INDEX_WHOLE       ? index
            : operand->index_form == INDEX_SIGNED_32 ? (uint64_t)(int32_t)index
                                                     : (uint32_t)index;
    uint64_t address = (operand->base == NO_REGISTER ? 0 : registers->value[operand->base]) +
                       (index << operand->shift) + (uint64_t)operand->displacement;
    return operand->is_32_bit ? (uint32_t)address : address;
}

/* From the bits alone, since capstone 4 does not know the atomic instructions. `overwritten` gets
 * the registers that it may have changed, other than by stepping its base. */
MemoryOperand operand_of_arm64(uint32_t word, uint64_t *overwritten);
