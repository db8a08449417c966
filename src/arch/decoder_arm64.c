#include "arch/decoder.h"

#include "base/library.h"

#include <capstone/capstone.h>

#define FUNCTIONS(each) each(cs_open) each(cs_close) each(cs_disasm) each(cs_free)

enum { INSTRUCTION_SIZE = 4 };

typedef struct Arm64Decoder {
    Decoder interface;
    struct {
        FUNCTIONS(LIBRARY_POINTER)
    } capstone;
    csh handle;
} Arm64Decoder;

/* The branches that hold their distance, in words. */
static const struct {
    uint32_t mask, bits;
    uint8_t shift, width;
    Flow flow;
} branches[] = {{0xfc000000, 0x94000000, 0, 26, FLOW_CALL},  /* bl */
                {0xfc000000, 0x14000000, 0, 26, FLOW_JUMP},  /* b */
                {0xff000000, 0x54000000, 5, 19, FLOW_JUMP},  /* b.cond */
                {0x7e000000, 0x34000000, 5, 19, FLOW_JUMP},  /* cbz, cbnz */
                {0x7e000000, 0x36000000, 5, 14, FLOW_JUMP}}; /* tbz, tbnz */

static Instruction decode(Decoder *interface, Bytes code, uint64_t address)
{
    const Arm64Decoder *arm = (Arm64Decoder *)interface;
    Instruction result = {address, .size = (uint8_t)MIN(code.size, INSTRUCTION_SIZE)};
    uint32_t word = cursor_u32(&(Cursor){code.data, code.size, false});
    result.operand = operand_of_arm64(word, &result.overwritten);
    result.ends_block = (word & 0xfe000000) == 0xd6000000; /* br, blr and ret */
    result.never_goes_on = (word & 0xfe200000) == 0xd6000000 || word >> 26 == 5; /* br, ret and b */
    cs_insn *decoded;
    result.is_valid =
        arm->capstone.cs_disasm(arm->handle, code.data, result.size, address, 1, &decoded);
    if (!result.is_valid) {
        snprintf(result.text, sizeof result.text, ".inst 0x%08x", word);
        return result;
    }
    snprintf(result.text, sizeof result.text, "%.20s%s%.130s", decoded->mnemonic,
             *decoded->op_str ? " " : "", decoded->op_str);
    arm->capstone.cs_free(decoded, 1);
    array_each(branch, branches) {
        if ((word & branch->mask) != branch->bits)
            continue;
        int32_t words =
            (int32_t)(word << (32 - branch->shift - branch->width)) >> (32 - branch->width);
        result.target = address + (uint64_t)((int64_t)words * INSTRUCTION_SIZE);
        result.flow = branch->flow;
        result.ends_block = true;
    }
    return result;
}

static void destroy(Decoder *interface)
{
    Arm64Decoder *arm = (Arm64Decoder *)interface;
    arm->capstone.cs_close(&arm->handle);
    free(arm);
}

Error *decoder_create_arm64(Decoder **decoder)
{
    Arm64Decoder arm = {.interface = {decode, destroy}};
    AUTO_FREE char *soname = string_format("libcapstone.so.%d", CS_API_MAJOR);
    TRY(LIBRARY_LOAD(soname, "libcapstone-dev", FUNCTIONS, &arm.capstone));
    if (arm.capstone.cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &arm.handle) != CS_ERR_OK)
        return error_new("%s cannot decode arm64", soname);
    *decoder = memcpy(NEW(Arm64Decoder), &arm, sizeof arm);
    return nullptr;
}
