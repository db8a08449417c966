/* What depends on where a probe is: its name, its arguments and its registers. */
#include "arch/saved_registers.h"
#include "lang/builtin.h"

static ProbeKind kind_of(const Checker *checker)
{
    return check_point(checker)->origin->kind;
}

static bool has_registers(const Point *point)
{
    return point->hook == HOOK_KPROBE || point->hook == HOOK_UPROBE || point->hook == HOOK_COUNTER;
}

static Type *check_word_at(Checker *checker, Expr *call, Argument place)
{
    Argument *argument = SOURCE_NEW(checker->source, Argument);
    *argument = place;
    argument->size = WORD;
    return check_argument(checker, call, argument);
}

static Type *check_saved(Checker *checker, Expr *call, int index)
{
    return check_word_at(checker, call, (Argument){.offset = (uint32_t)index * WORD});
}

static Type *check_on_stack(Checker *checker, Expr *call, uint64_t index)
{
    const Arch *arch = checker->script->world->arch;
    return check_word_at(checker, call,
                         (Argument){.kind = ARGUMENT_POINTED_AT,
                                    .offset = arch->saved.sp * WORD,
                                    .number = (int64_t)(index + !arch->has_link_register) * WORD});
}

static Type *check_numbered(Checker *checker, Expr *call)
{
    enum { MOST_ARGUMENTS = 32, MOST_RAW_ARGUMENTS = 12 };
    const Point *point = check_point(checker);
    const Arch *arch = checker->script->world->arch;
    ProbeKind kind = kind_of(checker);
    uint64_t index = strtoull(call->text + strcspn(call->text, "0123456789"), nullptr, 10),
             count = 0;
    bool is_on_stack = *call->text == 's';
    if ((kind == PROBE_KPROBE || kind == PROBE_UPROBE) && has_registers(point) &&
        index < MOST_ARGUMENTS) {
        while (saved_register_of_argument(arch, (unsigned)count) >= 0)
            count++;
        return is_on_stack || index >= count
                   ? check_on_stack(checker, call, is_on_stack ? index : index - count)
                   : check_saved(checker, call, saved_register_of_argument(arch, (unsigned)index));
    }
    if (kind == PROBE_RAW_TRACEPOINT && !is_on_stack && index < MOST_RAW_ARGUMENTS)
        return check_saved(checker, call, (int)index);
    if (kind != PROBE_TRACEPOINT && kind != PROBE_KRETPROBE && kind != PROBE_URETPROBE &&
        kind != PROBE_UPROBE && !is_on_stack)
        list_each(argument, point->arguments)
            if (count++ == index)
                return check_argument(checker, call, argument);
    CHECK_FAIL_ADVISING(checker, call,
                        kind == PROBE_TRACEPOINT ? "Its arguments have names, as in args.pid."
                        : kind == PROBE_KRETPROBE || kind == PROBE_URETPROBE
                            ? "They are gone by then. Keep one on entry, as in @x[tid] = arg0."
                            : "",
                        "%s has no %s", point->name, call->text);
}

static Type *check_all_arguments(Checker *checker, Expr *call)
{
    CHECK_FAIL_ADVISING(checker, call, "sear bpf -lv PROBE lists them.",
                        "name one of the arguments, as in args.pid");
}

static Type *check_result(Checker *checker, Expr *call)
{
    const Point *point = check_point(checker);
    if ((kind_of(checker) == PROBE_KRETPROBE || kind_of(checker) == PROBE_URETPROBE) &&
        has_registers(point))
        return check_saved(checker, call, saved_register_of_result(checker->script->world->arch));
    if (!point->result)
        CHECK_FAIL_ADVISING(checker, call,
                            kind_of(checker) == PROBE_TRACEPOINT
                                ? "A system call's is args.ret, in its sys_exit tracepoint."
                                : "It is for kretprobe, uretprobe and fexit.",
                            "%s has no return value", point->name);
    return check_argument(checker, call, point->result);
}

static Type *check_register(Checker *checker, Expr *call)
{
    const char *name = check_literal(checker, call->left);
    int index = saved_register_named(checker->script->world->arch, name);
    if (!has_registers(check_point(checker)))
        CHECK_FAIL(checker, call, "%s has no registers to read", check_point(checker)->name);
    if (index < 0)
        CHECK_FAIL(checker, call->left, "%s has no such register",
                   checker->script->world->arch->name);
    return check_saved(checker, call, index);
}

static Type *check_name(Checker *checker, Expr *call)
{
    const Point *point = check_point(checker);
    bool wants_function = call->builtin->detail;
    if (wants_function && point->hook == HOOK_COUNTER)
        return type_new(checker->source, TYPE_USER_SYMBOL, WORD);
    if (wants_function && (kind_of(checker) < PROBE_KPROBE || kind_of(checker) == PROBE_USDT))
        CHECK_FAIL_ADVISING(checker, call, "probe gives its name.", "%s is in no one function",
                            point->name);
    if (checker->program->point_count == 1)
        return check_as_string(checker, call, wants_function ? point->function : point->name);
    size_t longest = 0;
    for (uint32_t i = 0; i < checker->program->point_count; i++, point = point->next)
        longest = MAX(longest, strlen(wants_function ? point->function : point->name));
    Type *type =
        type_new(checker->source, TYPE_STRING, MIN((uint32_t)longest + 1, LONGEST_POINT_NAME));
    checker->script->name_size = MAX(checker->script->name_size, type_room(type));
    return type;
}

static Operand lower_instruction_pointer(Lowerer *lowerer)
{
    return lower_saved_register(lowerer, saved_register_named(lower_arch(lowerer), "ip"));
}

static Operand lower_sampled_function(Lowerer *lowerer, Expr *)
{
    return builtin_lower_ticket(lowerer, lower_instruction_pointer(lowerer), false);
}

static void fill_name(Lowerer *lowerer, Expr *call, Operand place)
{
    Ir *ir = lowerer->scope.ir;
    IrLabel done = ir_label(ir);
    Operand key = lower_room(lowerer, WORD);
    lower_zero(lowerer, place, 0, type_room(call->type));
    ir_store(ir, WORD, key, IR_CALL(ir, get_attach_cookie, lowerer->scope.context));
    Operand names = IR_CALL(ir, map_lookup_elem, ir_map(MAP_OF_NAMES), key);
    ir_jump_if(ir, BPF_JEQ, names, ir_constant(0), done);
    lower_convert(lowerer, place, call->type,
                  ir_plus(names, call->builtin->detail * lowerer->script->name_size), call->type);
    ir_place(ir, done);
}

static Type *check_user_address(Checker *checker, Expr *call)
{
    const Point *point = check_point(checker);
    World *world = checker->script->world;
    const char *symbol = check_literal(checker, call->left);
    if (kind_of(checker) != PROBE_UPROBE && kind_of(checker) != PROBE_USDT)
        CHECK_FAIL(checker, call, "uaddr is for uprobe and usdt, which know where their file is");
    uint64_t size;
    Error *error = world->elf_address(world, point->path, symbol, &call->constant, &size);
    if (error)
        source_abandon(checker->source, call->left->span, error);
    return type_pointer(checker->source,
                        type_integer(size && size <= 4 ? (uint32_t)size : WORD, true));
}

/* From the probe's own address, so that it does not matter where the file was loaded. */
static Operand lower_user_address(Lowerer *lowerer, Expr *call)
{
    return ir_compute(lowerer->scope.ir, BPF_ADD, lower_instruction_pointer(lowerer),
                      ir_constant(call->constant - lowerer->program->points->elf_address));
}

const Builtin probe_builtins[] = {
    {"arg0", 0, 0, check_numbered, .is_value = true},
    {"sarg0", 0, 0, check_numbered, .is_value = true},
    {"args", 0, 0, check_all_arguments, .uses = USES_ARGS, .is_value = true},
    {"retval", 0, 0, check_result, .is_value = true},
    {"reg", 1, 1, .check = check_register},
    {"probe", 0, 0, check_name, nullptr, fill_name, false, USES_NAMES, true},
    {"func", 0, 0, check_name, lower_sampled_function, fill_name, true, USES_NAMES | USES_FUNCTION,
     true},
    {"uaddr", 1, 1, check_user_address, lower_user_address, .uses = USES_ADDRESSES},
    {},
};
