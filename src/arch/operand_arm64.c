#include "arch/operand.h"

enum { ZERO_REGISTER = 31 }; /* As a base, the same number is sp. */

static uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

static uint64_t register_at(uint32_t word, unsigned lowest)
{
    return bits(word, lowest, 5) == ZERO_REGISTER ? 0 : register_bit(bits(word, lowest, 5));
}

/* ldxr, stxr, ldar, stlr, cas, and their pairs. */
static void decode_ordered(uint32_t word, MemoryOperand *operand, uint64_t *overwritten)
{
    bool is_plain = bits(word, 23, 1), loads = bits(word, 22, 1), is_double = bits(word, 21, 1);
    bool is_wide = bits(word, 31, 1), swaps = is_double && (is_plain || !is_wide);
    operand->size = (uint8_t)(is_double && !is_plain ? 8 << bits(word, 30, 1) : operand->size);
    operand->access = swaps
                          ? ACCESS_READS | ACCESS_WRITES | ACCESS_LOCKS
                          : (loads ? ACCESS_READS : ACCESS_WRITES) | (is_plain ? 0 : ACCESS_LOCKS);
    *overwritten = swaps   ? register_at(word, 16) * (is_plain ? 1 : 3)
                   : loads ? register_at(word, 0) | register_at(word, 10)
                           : register_at(word, 16);
}

static void decode_pair(uint32_t word, MemoryOperand *operand, uint64_t *overwritten)
{
    bool is_vector = bits(word, 26, 1), loads = bits(word, 22, 1);
    int64_t each = 4 << (is_vector ? bits(word, 30, 2) : bits(word, 31, 1));
    int64_t offset = signed_bits(word, 15, 7) * each;
    uint32_t mode = bits(word, 23, 2); /* 1 steps the base afterwards, and 3 beforehand. */
    operand->displacement = mode == 1 ? 0 : offset;
    operand->step = (int16_t)(mode & 1 ? offset : 0);
    operand->size = (uint8_t)(2 * each);
    operand->access = loads ? ACCESS_READS : ACCESS_WRITES;
    *overwritten = loads && !is_vector ? register_at(word, 0) | register_at(word, 10) : 0;
}

static void decode_single(uint32_t word, MemoryOperand *operand, uint64_t *overwritten)
{
    bool is_vector = bits(word, 26, 1);
    uint32_t operation = bits(word, 22, 2), mode = bits(word, 10, 2), option = bits(word, 13, 3);
    uint32_t scale = is_vector && operation & 2 ? 4 : bits(word, 30, 2);
    bool loads = is_vector ? operation & 1 : operation, is_prefetch = scale == 3 && operation == 2;
    operand->size = (uint8_t)(1 << scale);
    operand->access = is_prefetch ? 0 : loads ? ACCESS_READS : ACCESS_WRITES;
    if (bits(word, 24, 1)) {
        operand->displacement = bits(word, 10, 12) << scale;
    } else if (!bits(word, 21, 1)) {
        operand->displacement = mode == 1 ? 0 : signed_bits(word, 12, 9);
        operand->step = (int16_t)(mode & 1 ? signed_bits(word, 12, 9) : 0);
    } else if (mode == 2) {
        operand->index = (uint8_t)(register_at(word, 16) ? bits(word, 16, 5) : NO_REGISTER);
        operand->shift = (uint8_t)(bits(word, 12, 1) * scale);
        operand->index_form = option & 1   ? INDEX_WHOLE
                              : option & 4 ? INDEX_SIGNED_32
                                           : INDEX_UNSIGNED_32;
    } else { /* ldadd and its like, swp, and ldapr; or a load through a signed pointer. */
        loads = true;
        operand->access = mode                      ? 0
                          : bits(word, 12, 4) == 12 ? ACCESS_READS
                                                    : ACCESS_READS | ACCESS_WRITES | ACCESS_LOCKS;
    }
    *overwritten = loads && !is_vector ? register_at(word, 0) : 0;
}

MemoryOperand operand_of_arm64(uint32_t word, uint64_t *overwritten)
{
    MemoryOperand operand = {.base = (uint8_t)bits(word, 5, 5),
                             .index = NO_REGISTER,
                             .size = (uint8_t)(1 << bits(word, 30, 2))};
    *overwritten = register_bit(bits(word, 0, 5));
    if ((word & 0x3f000000) == 0x08000000)
        decode_ordered(word, &operand, overwritten);
    else if ((word & 0x3a000000) == 0x28000000)
        decode_pair(word, &operand, overwritten);
    else if ((word & 0x3a000000) == 0x38000000)
        decode_single(word, &operand, overwritten);
    return operand;
}
