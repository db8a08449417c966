/* The unwinder on made-up unwind data and stacks, for what no compiler here will produce. */
#include "unit.h"

#include "base/buffer.h"
#include "unwind/expression.h"
#include "unwind/step.h"
#include "unwind/walk.h"

#include <dwarf.h>

enum { RBX = 3, RDI = 5, RBP = 6, RSP = 7, RIP = 16, CODE = 0x1000, STACK = 0x7000000 };

static void append_record(Buffer *section, Bytes head, Bytes instructions)
{
    buffer_append(section, &(uint32_t){(uint32_t)(head.size + instructions.size)}, 4);
    buffer_append(section, head.data, head.size);
    buffer_append(section, instructions.data, instructions.size);
}

/* A .debug_frame with one entry, which starts as x86-64 functions do. */
static Buffer section_with(Bytes instructions)
{
    Buffer section = {};
    append_record(&section, BYTES("\xff\xff\xff\xff\x01\0\x01\x78\x10"),
                  BYTES("\x0c\x07\x08\x90\x01"));
    append_record(&section,
                  BYTES("\0\0\0\0"
                        "\0\x10\0\0\0\0\0\0"
                        "\0\x01\0\0\0\0\0\0"),
                  instructions);
    return section;
}

/* Every word of the stack holds its own address plus one. */
static StepResult step_in(Bytes section, uint64_t address, Registers frame, Registers *caller)
{
    static uint64_t words[(2 << 20) / 8];
    for (size_t i = 0; i < LENGTH(words) && words[i] == 0; i++)
        words[i] = STACK + 8 * i + 1;
    StackPiece piece = {STACK, {(const uint8_t *)words, sizeof words}};
    StackReader reader = {.copy = &(StackCopy){&piece, .count = 1}};
    AUTO(cfi_deinit) Cfi cfi;
    cfi_init(&cfi, section, 0, 8, false);
    Fde fde;
    Rule rule;
    if (!cfi_find(&cfi, address, &fde, &(uint64_t){}) || !rule_compile(&fde, address, &rule))
        return STEP_BAD_RULE;
    return step_to_caller(&arch_x86_64, &rule, true, &reader, &frame, caller);
}

static StepResult step_with(Bytes instructions, uint64_t address, Registers frame,
                            Registers *caller)
{
    AUTO_VECTOR Buffer section = section_with(instructions);
    return step_in(buffer_bytes(&section), address, frame, caller);
}

static const Registers usual = {{[RSP] = STACK, [RBP] = STACK + 256, [RDI] = 0x4444},
                                1 << RSP | 1 << RBP | 1 << RDI};

UNIT_TEST(frames_of_any_size_unwind)
{
    static const uint64_t sizes[] = {31 << 10, 33 << 10, 70 << 10, 1 << 20};
    Registers caller = {};
    array_each(size, sizes) {
        AUTO_VECTOR Buffer code = {};
        vector_push(&code, DW_CFA_def_cfa_offset);
        buffer_append_uleb(&code, *size);
        assert_int_equal(step_with(buffer_bytes(&code), CODE, usual, &caller), STEP_DONE);
        assert_int_equal(caller.value[RSP], STACK + *size);
        assert_int_equal(caller.value[RIP], STACK + *size - 8 + 1);
    }
    assert_int_equal(step_with(BYTES("\x0e\x80\x80\x80\x02"), CODE, usual, &caller),
                     STEP_MISSING_MEMORY);
    assert_int_equal(step_with(BYTES("\x0e\x90\x80\x80\x80\x10"), CODE, usual, &caller),
                     STEP_BAD_RULE);
}

UNIT_TEST(rows_change_at_their_addresses_and_can_be_remembered)
{
    /* +1: offset 16; +2: remember, offset 8; +3: restore. */
    Bytes code = BYTES("\x41\x0e\x10\x41\x0a\x0e\x08\x41\x0b");
    static const uint64_t expected[] = {8, 16, 8, 16, 16};
    Registers caller = {};
    for (size_t i = 0; i < LENGTH(expected); i++) {
        assert_int_equal(step_with(code, CODE + i, usual, &caller), STEP_DONE);
        assert_int_equal(caller.value[RSP], STACK + expected[i]);
    }
    assert_int_equal(step_with(code, CODE + 0x100, usual, &caller), STEP_BAD_RULE);
}

UNIT_TEST(a_return_address_in_a_register_keeps_the_frame_pointer)
{
    Registers caller = {};
    assert_int_equal(step_with(BYTES("\x0e\x00\x09\x10\x05"), CODE, usual, &caller), STEP_DONE);
    assert_int_equal(caller.value[RIP], 0x4444);
    assert_true(registers_have(&caller, RBP) && !registers_have(&caller, RDI));
    assert_int_equal(caller.value[RBP], STACK + 256);
}

UNIT_TEST(an_unknown_register_is_a_failure_and_not_zero)
{
    Registers caller;
    assert_int_equal(step_with(BYTES("\x0d\x03"), CODE, usual, &caller), STEP_BAD_RULE);
}

UNIT_TEST(a_step_that_does_not_climb_is_refused)
{
    Registers frame = usual, caller;
    frame.value[RSP] = STACK + 512;
    assert_int_equal(step_with(BYTES("\x0d\x06"), CODE, frame, &caller), STEP_BAD_RULE);
}

static bool evaluates_to(Bytes code, uint64_t expected)
{
    uint64_t word = 0x1122334455667788, result;
    StackPiece piece = {STACK, {(const uint8_t *)&word, sizeof word}};
    StackReader reader = {.copy = &(StackCopy){&piece, .count = 1}};
    return expression_evaluate(code, &(ExpressionInput){&usual, &reader, 8, nullptr}, &result) &&
           result == expected;
}

UNIT_TEST(expressions_compute_and_fail_cleanly)
{
    assert_true(evaluates_to(BYTES("\x77\x00\x06"), 0x1122334455667788)); /* *rsp */
    assert_true(evaluates_to(BYTES("\x77\x02\x94\x02"), 0x5566));         /* two bytes of it */
    assert_true(evaluates_to(BYTES("\x3b\x3f\x1a\x3b\x2a\x33\x24"), 8));  /* a PLT's test */
    assert_true(evaluates_to(BYTES("\x31\x32\x33\x17\x1c\x1c"), 4));      /* rot: 3 - (1 - 2) */
    assert_true(evaluates_to(BYTES("\x09\xf9\x32\x1b\x19"), 3));          /* |-7 / 2| */
    assert_true(evaluates_to(BYTES("\x35\x31\x28\x01\x00\x36"), 5));      /* a taken branch */
    assert_false(evaluates_to(BYTES("\x31\x30\x1b"), 0));                 /* 1 / 0 */
    assert_false(evaluates_to(BYTES("\x30\x2f\xfd\xff"), 0));             /* an endless loop */
    assert_false(evaluates_to(BYTES("\x77\x08\x06"), 0));                 /* past the copy */
}

UNIT_TEST(damaged_unwind_data_never_moves_down_the_stack)
{
    Bytes code =
        BYTES("\x41\x0e\x10\x86\x02\x41\x0a\x0f\x03\x76\x78\x06\x10\x03\x02\x76\x00\x41\x0b");
    unsigned successes = 0;
    for (int round = 0; round < 20000; round++) {
        AUTO_VECTOR Buffer section = section_with(code);
        for (int flips = 0; flips < 3; flips++)
            section.items[unit_below(section.count)] = (uint8_t)unit_random();
        Registers caller = {};
        if (step_in(buffer_bytes(&section), CODE + unit_below(4), usual, &caller) == STEP_DONE) {
            assert_true(caller.value[RSP] >= STACK);
            successes++;
        }
    }
    assert_in_range(successes, 100, 19000);
}

static Site *locate_anywhere(void *site, uint64_t address)
{
    return address == CODE || address == CODE - 1 ? site : nullptr;
}

/* The return address is said to be in rbx, so no step needs the stack. */
static StackEnd walk_without_memory(uint8_t cfa_register, uint64_t return_address, size_t *depth)
{
    Rule rule = {.cfa_offset = 16,
                 .cfa_register = cfa_register,
                 .return_address_register = RIP,
                 .count = 1,
                 .recoveries = {{RIP, RECOVER_FROM_REGISTER, .operand = RBX}}};
    ElfFile file = {};
    Site site = {&rule, .binary = &(Binary){.file = &file}};
    Registers frame = {{[RSP] = STACK, [RIP] = CODE, [RBX] = return_address},
                       1 << RSP | 1 << RIP | 1 << RBX};
    StackPiece piece = {STACK, {(const uint8_t[64]){}, 64}};
    Walk walk = {&arch_x86_64, locate_anywhere, &site, .stack = &(StackCopy){&piece, .count = 1}};
    AUTO_VECTOR SiteList sites = {};
    StackEnd end = walk_stack(&walk, &frame, &sites);
    *depth = sites.count;
    return end;
}

UNIT_TEST(rules_that_read_nothing_end_with_the_copy)
{
    size_t depth;
    assert_int_equal(walk_without_memory(RSP, CODE, &depth), STACK_BAD_RULE);
    assert_in_range(depth, 2, 256);
    assert_int_equal(walk_without_memory(RBP, 0x9999, &depth), STACK_LACKS_REGISTER);
    assert_int_equal(depth, 1);
}

enum { MADE_UP_SITES = 12, MADE_UP_WORDS = 4096, TOP = STACK + 8 * MADE_UP_WORDS };

/* Site 0 is the entry. The others save rbp, go by it, or leave it alone, in frames of three sizes.
 * The last keeps its caller's rbp in rbx, which no trail follows. */
static Rule made_up_rule(unsigned index)
{
    Rule rule = index % 4 == 1 ? rule_for_frame_pointer(&arch_x86_64)
                               : rule_for_leaf(&arch_x86_64, 8 + index % 3 * 16);
    if (index % 4 == 2)
        rule.recoveries[rule.count++] = (Recovery){RBP, RECOVER_AT_CFA, .operand = -16};
    if (index == MADE_UP_SITES - 1)
        rule.recoveries[rule.count++] = (Recovery){RBP, RECOVER_FROM_REGISTER, .operand = RBX};
    rule.is_entry = !index;
    return rule;
}

static Site *locate_made_up(void *sites, uint64_t address)
{
    return (address - CODE) / 16 < MADE_UP_SITES ? (Site *)sites + (address - CODE) / 16 : nullptr;
}

/* What earlier calls wrote stays in the new frame, as on a real stack. */
static Registers made_up_call(Registers frame, uint64_t *words)
{
    unsigned index = 1 + unit_below(MADE_UP_SITES - 1);
    uint64_t cfa = frame.value[RSP], *top = words + (cfa - STACK) / 8;
    top[-1] = frame.value[RIP];
    frame.value[RIP] = CODE + 16 * index + 8;
    frame.value[RSP] -= 16 + (index % 4 == 1 ? unit_below(3) : index % 3) * 16;
    if (index % 4 == 1 || index % 4 == 2) {
        top[-2] = frame.value[RBP];
        frame.value[RBP] = index % 4 == 1 ? cfa - 16 : unit_random();
    }
    if (index == MADE_UP_SITES - 1 && unit_below(4))
        frame.value[RBX] = frame.value[RBP];
    return frame;
}

UNIT_TEST(a_trail_never_changes_what_a_walk_finds)
{
    static Rule rules[MADE_UP_SITES];
    static Site sites[MADE_UP_SITES];
    static uint64_t words[MADE_UP_WORDS];
    static Registers calls[12];
    Binary binary = {.file = &(ElfFile){}};
    for (unsigned i = 0; i < MADE_UP_SITES; i++) {
        rules[i] = made_up_rule(i);
        sites[i] = (Site){&rules[i], .binary = &binary};
    }
    calls[0] =
        (Registers){{[RSP] = TOP, [RIP] = CODE + 8}, 1 << RSP | 1 << RIP | 1 << RBP | 1 << RBX};
    AUTO(trail_deinit) Trail trail = {};
    AUTO_VECTOR SiteList stepped = {}, followed = {};
    size_t depth = 0, whole = 0, known = 0;
    for (int round = 0; round < 200000; round++) {
        depth -= unit_below(depth + 1) / (1 + unit_below(3));
        for (size_t more = unit_below(LENGTH(calls) - depth); more--; depth++)
            calls[depth + 1] = made_up_call(calls[depth], words);
        if (!unit_below(8)) /* A target may overwrite any word with any other. */
            words[MADE_UP_WORDS - 1 - unit_below(48)] = words[MADE_UP_WORDS - 1 - unit_below(48)];
        uint64_t sp = calls[depth].value[RSP];
        StackPiece piece = {sp, {(uint8_t *)words + (sp - STACK), TOP - sp - !unit_below(50)}};
        piece.bytes.size *= depth != 0;
        Walk walk = {&arch_x86_64, locate_made_up, sites,
                     .stack = &(StackCopy){&piece, .count = 1}};
        stepped.count = followed.count = 0;
        StackEnd end = walk_stack(&walk, &calls[depth], &stepped);
        walk.trail = &trail;
        assert_int_equal(walk_stack(&walk, &calls[depth], &followed), end);
        assert_int_equal(followed.count, stepped.count);
        assert_memory_equal(followed.items, stepped.items, stepped.count * sizeof(Site *));
        whole += end == STACK_WHOLE;
        known += trail.known.count > 3;
    }
    assert_in_range(whole, 100000, 195000);
    assert_in_range(known, 50000, whole);
}

UNIT_TEST(calls_are_recognised_from_their_ends)
{
    Call (*call_before)(Bytes, uint64_t) = arch_x86_64.call_before;
    assert_int_equal(call_before(BYTES("\x90\xe8\xf0\xff\xff\xff"), 0x100).target, 0xf0);
    assert_int_equal(call_before(BYTES("\x90\x41\xff\xd4"), 0).kind, CALL_INDIRECT);
    assert_int_equal(call_before(BYTES("\xff\x15\x01\x02\x03\x04"), 0).kind, CALL_INDIRECT);
    assert_int_equal(call_before(BYTES("\xff\x54\x24\x08"), 0).kind, CALL_INDIRECT);
    assert_int_equal(call_before(BYTES("\x48\x89\xe5\xff\xe0"), 0).kind, CALL_NONE);
    assert_int_equal(arch_arm64.call_before(BYTES("\xfe\xff\xff\x97"), 0x104).target, 0xf8);
    assert_int_equal(arch_arm64.call_before(BYTES("\x20\x00\x3f\xd6"), 0).kind, CALL_INDIRECT);
    assert_int_equal(arch_arm64.call_before(BYTES("\xc0\x03\x5f\xd6"), 0).kind, CALL_NONE);
}
