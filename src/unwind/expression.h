/* DWARF expressions, which unwind rules use where a register and an offset will not do. */
#pragma once

#include "arch/arch.h"
#include "unwind/stack_copy.h"

typedef struct ExpressionInput {
    const Registers *registers;
    StackReader *stack;
    size_t word_size;
    const uint64_t *cfa; /* pushed first, unless it is null */
} ExpressionInput;

/* False if it is malformed, runs too long, or needs a register or memory that is not known. */
bool expression_evaluate(Bytes code, const ExpressionInput *input, uint64_t *result);
