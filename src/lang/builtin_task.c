/* The thread that a probe fired in, the time, and stacks. */
#include "lang/builtin.h"
#include "lang/task_ids.h"

static Type *check_word(Checker *, Expr *)
{
    return type_integer(WORD, false);
}

static Operand lower_helper(Lowerer *lowerer, Expr *call)
{
    return ir_call(lowerer->scope.ir, call->builtin->detail, (Operand[5]){});
}

static Operand lower_short_helper(Lowerer *lowerer, Expr *call)
{
    return ir_extend(lowerer->scope.ir, lower_helper(lowerer, call), 32, false);
}

static Operand lower_group(Lowerer *lowerer, Expr *call)
{
    return ir_compute(lowerer->scope.ir, BPF_RSH, lower_helper(lowerer, call), ir_constant(32));
}

static Operand lower_id(Lowerer *lowerer, Expr *call)
{
    Operand ids = task_ids_of_current(lowerer);
    return call->builtin->detail ? ir_compute(lowerer->scope.ir, BPF_RSH, ids, ir_constant(32))
                                 : ir_extend(lowerer->scope.ir, ids, 32, false);
}

static Type *check_command(Checker *checker, Expr *call)
{
    if (!checker->script->options.has_command)
        CHECK_FAIL(checker, call, "cpid is the process of -c, which was not given");
    return check_word(checker, call);
}

static Operand lower_command(Lowerer *lowerer, Expr *)
{
    return ir_load(lowerer->scope.ir, WORD, IR_GLOBAL(child_pid));
}

static Type *check_clock(Checker *checker, Expr *call)
{
    const char *name = !call->left ? "boot" : call->left->kind == EXPR_NAME ? call->left->text : "";
    call->constant = string_equals(name, "boot")        ? BPF_FUNC_ktime_get_boot_ns
                     : string_equals(name, "monotonic") ? BPF_FUNC_ktime_get_ns
                                                        : 0;
    if (!call->constant)
        CHECK_FAIL(checker, call, "the clocks are boot and monotonic");
    return check_word(checker, call);
}

static Operand lower_clock(Lowerer *lowerer, Expr *call)
{
    Ir *ir = lowerer->scope.ir;
    Operand now = ir_call(ir, (uint32_t)call->constant, (Operand[5]){});
    return call->builtin->detail
               ? ir_compute(ir, BPF_SUB, now, ir_load(ir, WORD, IR_GLOBAL(started_ns)))
               : now;
}

static Type *check_task(Checker *checker, Expr *)
{
    return type_pointer(checker->source,
                        type_table_record(&checker->script->types, "task_struct", false));
}

static Operand lower_parent(Lowerer *lowerer, Expr *)
{
    return task_ids_parent_process(lowerer);
}

static Type *check_cpu_count(Checker *checker, Expr *call)
{
    return check_as_number(call, checker->script->world->cpu_count, type_integer(WORD, false));
}

static Type *check_user_name(Checker *checker, Expr *)
{
    return type_new(checker->source, TYPE_USER_NAME, WORD);
}

static Type *check_thread_name(Checker *checker, Expr *)
{
    return type_new(checker->source, TYPE_STRING, 16);
}

static void fill_thread_name(Lowerer *lowerer, Expr *call, Operand place)
{
    /* Some kernels leave what follows the name as it was. */
    lower_zero(lowerer, place, 0, call->type->size);
    IR_CALL(lowerer->scope.ir, get_current_comm, place, ir_constant(call->type->size));
}

static Type *check_truth(Checker *checker, Expr *call)
{
    return check_as_number(call, call->builtin->detail,
                           type_table_named(&checker->script->types, "bool", false));
}

static Type *check_stack(Checker *checker, Expr *call)
{
    static const char *const styles[] = {"bpftrace", "perf", "raw"};
    Type *type = type_new(checker->source, call->builtin->detail, WORD);
    type->style = checker->script->options.settings.stack_style;
    list_each(option, call->left) {
        size_t style = 0;
        while (style < LENGTH(styles) &&
               (option->kind != EXPR_NAME || !string_equals(option->text, styles[style])))
            style++;
        if (style < LENGTH(styles))
            type->style = (StackStyle)style;
        else
            type->count = (uint32_t)check_constant(checker, option, 1, INT32_MAX);
    }
    return type;
}

static Operand hash_frames(Ir *ir, Operand frames, uint32_t depth, Operand size)
{
    enum { FRAMES_PER_TEST = 8 };
    IrLabel done = ir_label(ir);
    Operand hash = ir_copy(ir, ir_constant(0)),
            factor = ir_copy(ir, ir_constant(0x9e3779b97f4a7c15));
    for (uint32_t frame = 0; frame < depth; frame++) {
        if (frame % FRAMES_PER_TEST == 0) /* The helper has zeroed those past the end. */
            ir_jump_if(ir, BPF_JSLE, size, ir_constant(frame * WORD), done);
        Operand mixed =
            ir_compute(ir, BPF_XOR, ir_load(ir, WORD, ir_plus(frames, frame * WORD)), hash);
        mixed = ir_compute(ir, BPF_MUL, mixed, factor);
        ir_move(ir, hash,
                ir_compute(ir, BPF_XOR, ir_compute(ir, BPF_RSH, mixed, ir_constant(29)), mixed));
    }
    ir_place(ir, done);
    return hash;
}

/* The kernel's own stack map keeps one stack for each of its buckets, and so loses some. Here a
 * stack is a 64-bit hash. If there is no room to note that it was sent, it is just sent again. */
static Operand lower_kernel_stack(Lowerer *lowerer, Expr *call)
{
    Ir *ir = lowerer->scope.ir;
    uint32_t depth =
        call->type->count ? MIN(call->type->count, MOST_KERNEL_DEPTH) : MOST_KERNEL_DEPTH;
    Operand record = lower_room(lowerer, (2 + depth) * WORD), key = ir_plus(record, WORD),
            frames = ir_plus(key, WORD);
    Operand size = IR_CALL(ir, get_stack, lowerer->scope.context, frames, ir_constant(depth * WORD),
                           ir_constant(0));
    Operand hash = hash_frames(ir, frames, depth, size);
    IrLabel done = ir_label(ir);
    ir_jump_if(ir, BPF_JSLE, size, ir_constant(0), done);
    ir_store(ir, WORD, key, hash);
    ir_jump_if(ir, BPF_JNE, IR_CALL(ir, map_lookup_elem, ir_map(MAP_OF_SEEN_STACKS), key),
               ir_constant(0), done);
    Operand failure = lower_send(lowerer, (Action){.kind = ACTION_KERNEL_STACK}, record,
                                 ir_plus(size, WORD), (1 + depth) * WORD);
    ir_jump_if(ir, BPF_JNE, failure, ir_constant(0), done);
    IR_CALL(ir, map_update_elem, ir_map(MAP_OF_SEEN_STACKS), key, key, ir_constant(BPF_ANY));
    ir_place(ir, done);
    return hash;
}

Operand builtin_lower_ticket(Lowerer *lowerer, Operand address, bool wants_stack)
{
    return ir_call(lowerer->scope.ir, HELPER_COPY_STACK,
                   (Operand[5]){task_ids_of_current(lowerer), address, ir_constant(wants_stack)});
}

static Operand lower_user_stack(Lowerer *lowerer, Expr *)
{
    return builtin_lower_ticket(lowerer, ir_constant(0), true);
}

#define VALUE(name, check, lower, what)                                                            \
    {name, 0, 0, check, lower, .detail = (what), .is_value = true}

const Builtin task_builtins[] = {
    VALUE("pid", check_word, lower_id, true),
    VALUE("tid", check_word, lower_id, false),
    VALUE("uid", check_word, lower_short_helper, BPF_FUNC_get_current_uid_gid),
    VALUE("gid", check_word, lower_group, BPF_FUNC_get_current_uid_gid),
    VALUE("username", check_user_name, lower_short_helper, BPF_FUNC_get_current_uid_gid),
    VALUE("cpu", check_word, lower_short_helper, BPF_FUNC_get_smp_processor_id),
    VALUE("numaid", check_word, lower_short_helper, BPF_FUNC_get_numa_node_id),
    VALUE("rand", check_word, lower_short_helper, BPF_FUNC_get_prandom_u32),
    VALUE("cgroup", check_word, lower_helper, BPF_FUNC_get_current_cgroup_id),
    VALUE("jiffies", check_word, lower_helper, BPF_FUNC_jiffies64),
    VALUE("curtask", check_task, lower_helper, BPF_FUNC_get_current_task),
    VALUE("ppid", check_word, lower_parent, 0),
    VALUE("ncpus", check_cpu_count, nullptr, 0),
    VALUE("cpid", check_command, lower_command, 0),
    VALUE("elapsed", check_clock, lower_clock, true),
    VALUE("true", check_truth, nullptr, true),
    VALUE("false", check_truth, nullptr, false),
    {"nsecs", 0, 1, check_clock, lower_clock, .is_value = true},
    {"comm", 0, 0, check_thread_name, .fill = fill_thread_name, .is_value = true},
    {"kstack", 0, 2, check_stack, lower_kernel_stack, nullptr, TYPE_KERNEL_STACK, USES_KERNEL_STACK,
     true},
    {"ustack", 0, 2, check_stack, lower_user_stack, nullptr, TYPE_USER_STACK, USES_USER_STACK,
     true},
    {},
};
