#include "unwind/guess.h"

#include "object/plt.h"

enum { LONGEST_CALL = 7, LONGEST_PROLOGUE = 512, LONGEST_STRIPPED_FUNCTION = 16384 };

/* Between POSSIBLE and CERTAIN lie direct calls into stripped code: the nearer, the likelier. */
enum { WRONG, OTHER_CALLEE, POSSIBLE, CERTAIN = POSSIBLE + LONGEST_STRIPPED_FUNCTION + 1 };

static Bytes code_between(const Site *site, uint64_t start, uint64_t end)
{
    return bytes_slice(elf_file_bytes_at(site->binary->file, start), 0, end - start);
}

/* How well a return address fits as the way back from `callee`. */
static int judge(const Walk *walk, const Site *callee, uint64_t return_address)
{
    const Site *caller = walk->locate(walk->context, return_address - 1);
    if (!caller)
        return WRONG;
    if (!caller->binary->file || (caller->rule && caller->rule->is_signal_frame))
        return POSSIBLE;
    uint64_t end = caller->address + 1;
    Call call = walk->arch->call_before(
        code_between(caller, MAX(end - LONGEST_CALL, caller->function_start), end), end);
    if (call.kind == CALL_NONE)
        return caller->rule && caller->rule->is_entry ? POSSIBLE : WRONG;
    if (call.kind == CALL_INDIRECT || plt_stub_at(caller->binary->file, call.target, &(Stub){}))
        return POSSIBLE;
    if (!callee->binary->file) {
        /* A runtime enters the code that it made through stubs of its own, which jump on. */
        const Site *target = walk->locate(walk->context, return_address + call.target - end);
        return target && target->rule ? OTHER_CALLEE : POSSIBLE;
    }
    if (caller->binary != callee->binary)
        return OTHER_CALLEE;
    if (callee->is_start_exact)
        return call.target == callee->function_start ? CERTAIN : OTHER_CALLEE;
    uint64_t distance = callee->address - call.target;
    if (call.target < callee->function_start || distance >= LONGEST_STRIPPED_FUNCTION)
        return OTHER_CALLEE;
    return CERTAIN - 1 - (int)distance;
}

typedef enum Framing { FRAMING_UNKNOWN, FRAMING_NONE, FRAMING_SET_UP } Framing;

/* Whether the function has pointed the frame pointer at its own frame by now. */
static Framing framing_of(const Arch *arch, const Site *site, bool is_exact)
{
    if (!site->is_start_exact)
        return FRAMING_UNKNOWN;
    uint64_t end = MIN(site->address + !is_exact, site->function_start + LONGEST_PROLOGUE);
    Bytes prologue = code_between(site, site->function_start, end);
    if (prologue.size &&
        memmem(prologue.data, prologue.size, arch->frame_setup.data, arch->frame_setup.size))
        return FRAMING_SET_UP;
    return FRAMING_NONE;
}

typedef struct Search {
    const Walk *walk;
    const Site *site;
    bool is_exact;
    StackReader *stack;
    const Registers *frame;
    Registers *best;
    int best_score;
    bool needs_compiled_caller;
} Search;

/* Earlier candidates win ties. */
static StepResult consider(Search *search, const Rule *rule, int least_score)
{
    const Arch *arch = search->walk->arch;
    Registers caller;
    StepResult result =
        step_to_caller(arch, rule, search->is_exact, search->stack, search->frame, &caller);
    int score = result == STEP_DONE ? judge(search->walk, search->site, caller.value[arch->pc]) : 0;
    if (score && search->needs_compiled_caller &&
        !search->walk->locate(search->walk->context, caller.value[arch->pc] - 1)->rule)
        return result;
    if (score >= least_score && score > search->best_score) {
        search->best_score = score;
        *search->best = caller;
    }
    return result;
}

static bool has_just_pushed_frame_pointer(const Search *search)
{
    const Arch *arch = search->walk->arch;
    uint64_t top;
    return !arch->has_link_register &&
           stack_read(search->stack, search->frame->value[arch->sp], arch->word_size, &top) &&
           top == search->frame->value[arch->fp];
}

StepResult guess_caller(const Walk *walk, const Site *site, bool is_exact, StackReader *stack,
                        const Registers *frame, Registers *caller)
{
    const Arch *arch = walk->arch;
    Search search = {walk, site, is_exact, stack, frame, caller, WRONG, false};
    Framing framing = framing_of(arch, site, is_exact);
    uint64_t fp = frame->value[arch->fp], missed_address = 0;
    bool has_fp = registers_have(frame, arch->fp);
    if (has_fp && fp >= frame->value[arch->sp] && fp % arch->word_size == 0) {
        /* A frame that is surely its own may have been entered by a tail call. */
        Rule rule = rule_for_frame_pointer(arch);
        int least_score = framing == FRAMING_SET_UP ? OTHER_CALLEE
                          : framing == FRAMING_NONE ? CERTAIN
                                                    : POSSIBLE;
        if (consider(&search, &rule, least_score) == STEP_MISSING_MEMORY && framing != FRAMING_NONE)
            missed_address = stack->missed_address;
    }
    if (is_exact) {
        bool has_pushed = has_fp && has_just_pushed_frame_pointer(&search);
        Rule rule = rule_for_leaf(arch, has_pushed ? arch->word_size : 0);
        consider(&search, &rule, framing == FRAMING_SET_UP ? CERTAIN : POSSIBLE);
    }
    /* CPython's trampolines only align the stack, and call. */
    if (!site->binary->file && !arch->has_link_register && search.best_score < POSSIBLE) {
        Rule rule = rule_for_leaf(arch, arch->word_size);
        search.needs_compiled_caller = true;
        consider(&search, &rule, POSSIBLE);
    }
    if (search.best_score != WRONG)
        return STEP_DONE;
    stack->missed_address = missed_address;
    return missed_address ? STEP_MISSING_MEMORY : STEP_BAD_RULE;
}

/* Where the frame pointer would be if the function had no more on its stack than it saved. */
static uint64_t above_saved_registers(const Arch *arch, const Rule *rule, uint64_t sp)
{
    int64_t lowest = -(int64_t)rule->cfa_offset;
    for (size_t i = 0; i < rule->count; i++)
        if (rule->recoveries[i].kind == RECOVER_AT_CFA)
            lowest = MIN(lowest, rule->recoveries[i].operand);
    return arch->has_link_register ? sp : sp + (uint64_t)(-lowest - rule->cfa_offset);
}

bool guess_frame_record(const Walk *walk, const Site *site, bool is_exact, StackReader *stack,
                        const Registers *frame, Registers *caller)
{
    enum { LONGEST_SETUP = 64 };
    const Arch *arch = walk->arch;
    const Rule *rule = site->rule;
    if (!rule || rule->cfa_expression_size || rule->cfa_register != arch->fp ||
        registers_have(frame, arch->fp))
        return false;
    Registers tried = *frame;
    tried.known |= register_bit(arch->fp);
    uint64_t *fp = &tried.value[arch->fp];
    *fp = above_saved_registers(arch, rule, frame->value[arch->sp]);
    if (arch->locals_size)
        *fp += arch->locals_size(code_between(
            site, site->function_start, MIN(site->address, site->function_start + LONGEST_SETUP)));
    /* At the expected place any call will do, since it may have been entered by a tail call.
     * Further up, as after alloca, lie stale words too, so there the call must fit. */
    Search search = {walk, site, is_exact, stack, &tried, caller, WRONG, false};
    for (int least = OTHER_CALLEE;
         consider(&search, rule, least) == STEP_DONE && !search.best_score &&
         stack_read(stack, *fp, arch->word_size, &(uint64_t){});
         least = POSSIBLE)
        *fp += arch->word_size;
    return search.best_score != WRONG;
}

bool guess_frameless_path(const Walk *walk, const Site *site, StepResult result, StackReader *stack,
                          const Registers *frame, Registers *caller)
{
    const Arch *arch = walk->arch;
    if (!arch->has_link_register || !registers_have(frame, arch->return_address) ||
        site->rule->is_signal_frame)
        return false;
    /* In a function with a frame, it holds the saved address or one that a call returned to. */
    uint64_t link = frame->value[arch->return_address] & ~stack->signature_bits;
    const Site *linked = walk->locate(walk->context, link - 1);
    if ((result == STEP_DONE && caller->value[arch->pc] == link) || !linked ||
        (linked->binary == site->binary && linked->function_start == site->function_start))
        return false;
    Search search = {walk, site, true, stack, frame, caller, WRONG, false};
    Rule rule = rule_for_leaf(arch, 0);
    uint64_t missed_address = stack->missed_address;
    consider(&search, &rule, CERTAIN);
    stack->missed_address = missed_address;
    return search.best_score != WRONG;
}
