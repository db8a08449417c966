#include "arch/decoder.h"

#include "base/library.h"

#include <Zydis/Zydis.h>

#define FUNCTIONS(each)                                                                            \
    each(ZydisDecoderInit) each(ZydisDecoderDecodeFull) each(ZydisFormatterInit)                   \
        each(ZydisFormatterSetProperty) each(ZydisFormatterFormatInstruction)                      \
            each(ZydisCalcAbsoluteAddress) each(ZydisRegisterGetLargestEnclosing)

typedef struct X86Decoder {
    Decoder interface;
    struct {
        FUNCTIONS(LIBRARY_POINTER)
    } zydis;
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    bool is_wide;
} X86Decoder;

/* NO_REGISTER for any but the general ones. */
static uint8_t dwarf_number(const X86Decoder *x86, ZydisRegister named)
{
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    unsigned number =
        x86->zydis.ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, named) -
        ZYDIS_REGISTER_RAX;
    return number >= 16                 ? NO_REGISTER
           : x86->is_wide && number < 8 ? first_eight[number]
                                        : (uint8_t)number;
}

static MemoryOperand memory_operand(const X86Decoder *x86, const ZydisDecodedInstruction *decoded,
                                    const ZydisDecodedOperand *operand, uint64_t end)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    ZydisInstructionCategory category = decoded->meta.category;
    if (memory->type != ZYDIS_MEMOP_TYPE_MEM || memory->segment == ZYDIS_REGISTER_FS ||
        memory->segment == ZYDIS_REGISTER_GS || category == ZYDIS_CATEGORY_WIDENOP ||
        category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_PREFETCH)
        return (MemoryOperand){};
    bool is_relative = memory->base == ZYDIS_REGISTER_RIP;
    bool locks =
        decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK || decoded->mnemonic == ZYDIS_MNEMONIC_XCHG;
    return (MemoryOperand){
        memory->disp.value + (int64_t)(is_relative ? end : 0),
        .base = dwarf_number(x86, memory->base),
        .index = dwarf_number(x86, memory->index),
        .shift = (uint8_t)__builtin_ctz(memory->scale | 16),
        .is_32_bit = decoded->address_width == 32,
        .is_in_binary = is_relative,
        .size = (uint8_t)(operand->size / 8),
        .access = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? ACCESS_READS : 0) |
                  (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? ACCESS_WRITES : 0) |
                  (locks ? ACCESS_LOCKS : 0)};
}

static void add_effects(const X86Decoder *x86, const ZydisDecodedInstruction *decoded,
                        const ZydisDecodedOperand *operands, Instruction *result)
{
    for (size_t i = 0; i < decoded->operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && i < decoded->operand_count_visible)
            result->operand = memory_operand(x86, decoded, operand, result->address + result->size);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        uint8_t number = dwarf_number(x86, operand->reg.value);
        result->overwritten |= number == NO_REGISTER ? 0 : register_bit(number);
        result->ends_block |=
            operand->reg.value == ZYDIS_REGISTER_RIP || operand->reg.value == ZYDIS_REGISTER_EIP;
    }
}

static Instruction decode(Decoder *interface, Bytes code, uint64_t address)
{
    const X86Decoder *x86 = (X86Decoder *)interface;
    Instruction result = {address, .size = 1, .text = "(bad)"};
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(x86->zydis.ZydisDecoderDecodeFull(&x86->decoder, code.data, code.size, &decoded,
                                                      operands)))
        return result;
    x86->zydis.ZydisFormatterFormatInstruction(&x86->formatter, &decoded, operands,
                                               decoded.operand_count_visible, result.text,
                                               sizeof result.text, address, nullptr);
    result.size = decoded.length;
    result.is_valid = true;
    add_effects(x86, &decoded, operands, &result);
    ZydisInstructionCategory category = decoded.meta.category;
    result.never_goes_on = category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_RET;
    for (size_t i = 0; i < decoded.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        bool is_direct = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
        ZyanU64 target = 0;
        if (is_direct || (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                          operand->mem.base == ZYDIS_REGISTER_RIP)) {
            x86->zydis.ZydisCalcAbsoluteAddress(&decoded, operand, address, &target);
            result.target = target;
        }
        if (is_direct)
            result.flow = category == ZYDIS_CATEGORY_CALL ? FLOW_CALL : FLOW_JUMP;
    }
    return result;
}

static void destroy(Decoder *decoder)
{
    free(decoder);
}

Error *decoder_create_x86(const Arch *arch, bool is_intel_syntax, Decoder **decoder)
{
    X86Decoder x86 = {.interface = {decode, destroy}};
    AUTO_FREE char *soname =
        string_format("libZydis.so.%u.%u", (unsigned)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
                      (unsigned)ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    TRY(LIBRARY_LOAD(soname, "libzydis-dev", FUNCTIONS, &x86.zydis));
    bool is_wide = x86.is_wide = arch->word_size == 8;
    x86.zydis.ZydisDecoderInit(&x86.decoder,
                               is_wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                               is_wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    x86.zydis.ZydisFormatterInit(&x86.formatter, is_intel_syntax ? ZYDIS_FORMATTER_STYLE_INTEL
                                                                 : ZYDIS_FORMATTER_STYLE_ATT);
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } style[] = {{ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false},
                 {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true},
                 {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, (ZyanUPointer)ZYDIS_PADDING_DISABLED},
                 {ZYDIS_FORMATTER_PROP_DISP_PADDING, (ZyanUPointer)ZYDIS_PADDING_DISABLED},
                 {ZYDIS_FORMATTER_PROP_IMM_PADDING, (ZyanUPointer)ZYDIS_PADDING_DISABLED}};
    array_each(choice, style)
        x86.zydis.ZydisFormatterSetProperty(&x86.formatter, choice->property, choice->value);
    *decoder = memcpy(NEW(X86Decoder), &x86, sizeof x86);
    return nullptr;
}
