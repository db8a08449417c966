/* How to get from a frame to its caller at one address: CFI, boiled down.
 *
 * The canonical frame address (CFA) is the caller's stack pointer. A rule says how to compute it,
 * and where the caller's registers are. Registers that it does not mention keep their values if
 * the ABI says so, and are unknown otherwise. */
#pragma once

#include "arch/arch.h"
#include "object/go_table.h"
#include "unwind/cfi.h"

typedef enum RecoveryKind : uint8_t {
    RECOVER_UNCHANGED,
    RECOVER_UNDEFINED,
    RECOVER_AT_CFA,        /* saved at CFA + operand */
    RECOVER_FROM_CFA,      /* is CFA + operand */
    RECOVER_FROM_REGISTER, /* is in the register `operand` */
    RECOVER_AT_EXPRESSION,
    RECOVER_FROM_EXPRESSION,
} RecoveryKind;

typedef struct Recovery {
    uint8_t target; /* a register */
    uint8_t kind;
    uint16_t expression_size;
    int32_t operand; /* for an expression, its offset from the rule's `expressions` */
} Recovery;

/* Has no padding, so that equal rules can be stored once. */
typedef struct Rule {
    const uint8_t *expressions;
    int32_t cfa_offset;
    int32_t cfa_expression;       /* its offset from `expressions` */
    uint16_t cfa_expression_size; /* 0 when the CFA is a register plus `cfa_offset` */
    uint8_t cfa_register;
    uint8_t return_address_register;
    bool is_signal_frame; /* the caller was interrupted, and did not call */
    bool is_entry;        /* there is no caller */
    bool switches_stacks; /* the callers are on another stack, and nothing says where */
    uint8_t count;
    Recovery recoveries[REGISTER_COUNT]; /* a stored rule has only the first `count` */
} Rule;

static inline size_t rule_size(const Rule *rule)
{
    return offsetof(Rule, recoveries) + rule->count * sizeof(Recovery);
}

/* False if the entry is damaged, or asks for something that no rule can hold. */
bool rule_compile(const Fde *fde, uint64_t elf_address, Rule *rule);

/* For code that has moved the stack pointer by `pushed_bytes` since it was called, and no more. */
Rule rule_for_leaf(const Arch *arch, unsigned pushed_bytes);
Rule rule_for_frame_pointer(const Arch *arch);
Rule rule_for_go(const Arch *arch, const GoCode *code);
Rule rule_for_signal_return(const Arch *arch);
