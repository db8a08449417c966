/* Machine code as instructions, by Zydis for x86 and capstone for arm64. */
#pragma once

#include "arch/operand.h"
#include "base/error.h"

typedef enum Flow { FLOW_ON, FLOW_JUMP, FLOW_CALL } Flow;

typedef struct Instruction {
    uint64_t address;
    uint64_t target; /* of a direct jump or call, or else the fixed address of its data; or 0 */
    uint8_t size;
    bool is_valid;
    bool ends_block;    /* what follows it need not run next */
    bool never_goes_on; /* to what follows it: a return, or a jump with no condition */
    Flow flow;
    MemoryOperand operand;
    uint64_t overwritten; /* a bit for each register */
    char text[160];
} Instruction;

typedef struct Decoder Decoder;

struct Decoder {
    /* `code` is not empty. What cannot be decoded comes as the least unit there is, not valid. */
    Instruction (*decode)(Decoder *decoder, Bytes code, uint64_t address);
    void (*destroy)(Decoder *decoder);
};

[[nodiscard]] Error *decoder_create_x86(const Arch *arch, bool is_intel_syntax, Decoder **decoder);
[[nodiscard]] Error *decoder_create_arm64(Decoder **decoder);

[[nodiscard]] static inline Error *decoder_create(const Arch *arch, bool is_intel_syntax,
                                                  Decoder **decoder)
{
    return arch == &arch_arm64 ? decoder_create_arm64(decoder)
                               : decoder_create_x86(arch, is_intel_syntax, decoder);
}
