/* The kernel's helper for namespaces knows only the tasks of one, and not of those inside it. So
 * the ids are read from struct pid, which has one for each level of nesting. */
#include "lang/task_ids.h"

enum { DEEPEST_OWN_LEVEL = 4 };

static const Field *field_of(Lowerer *lowerer, const char *record_name, const char *name)
{
    Script *script = lowerer->script;
    Type *record = type_table_record(&script->types, record_name, false);
    type_table_require(&script->types, record, lowerer->scope.ir->span);
    const Field *field = type_table_field(&script->types, record, name);
    if (!field)
        SOURCE_FAIL(&script->source, lowerer->scope.ir->span, "struct %s has no %s", record_name,
                    name);
    return field;
}

static Operand read_field(Lowerer *lowerer, Operand address, const char *record, const char *name)
{
    const Field *field = field_of(lowerer, record, name);
    return lower_read_integer(lowerer, (Place){ir_plus(address, field->offset), SPACE_KERNEL},
                              field->type->size, false);
}

static Operand id_in_own_space(Lowerer *lowerer, Operand task)
{
    Ir *ir = lowerer->scope.ir;
    const Field *numbers = field_of(lowerer, "pid", "numbers");
    type_table_require(&lowerer->script->types, numbers->type->element, ir->span);
    Operand pid = read_field(lowerer, task, "task_struct", "thread_pid");
    Operand deepest = read_field(lowerer, pid, "pid", "level"), id = ir_copy(ir, ir_constant(0));
    Operand entry = ir_copy(ir, ir_plus(pid, numbers->offset));
    IrLabel found = ir_label(ir), done = ir_label(ir);
    for (uint64_t level = 1; level <= DEEPEST_OWN_LEVEL; level++) {
        ir_jump_if(ir, BPF_JLT, deepest, ir_constant(level), done);
        ir_move(ir, entry, ir_plus(entry, numbers->type->element->size));
        Operand common = ir_plus(read_field(lowerer, entry, "upid", "ns"),
                                 field_of(lowerer, "pid_namespace", "ns")->offset);
        ir_jump_if(ir, BPF_JEQ, read_field(lowerer, common, "ns_common", "inum"),
                   ir_constant(lowerer->script->world->pid_space_inode), found);
    }
    ir_jump(ir, done);
    ir_place(ir, found);
    ir_move(ir, id, read_field(lowerer, entry, "upid", "nr"));
    ir_place(ir, done);
    return id;
}

static Operand process_id(Lowerer *lowerer, Operand task)
{
    return lowerer->script->world->pid_space_inode
               ? id_in_own_space(lowerer, read_field(lowerer, task, "task_struct", "group_leader"))
               : read_field(lowerer, task, "task_struct", "tgid");
}

Operand task_ids_of_current(Lowerer *lowerer)
{
    Ir *ir = lowerer->scope.ir;
    if (!lowerer->script->world->pid_space_inode)
        return IR_CALL(ir, get_current_pid_tgid, {});
    Operand task = IR_CALL(ir, get_current_task, {});
    Operand process = ir_compute(ir, BPF_LSH, process_id(lowerer, task), ir_constant(32));
    return ir_compute(ir, BPF_OR, process, id_in_own_space(lowerer, task));
}

Operand task_ids_parent_process(Lowerer *lowerer)
{
    Operand task = IR_CALL(lowerer->scope.ir, get_current_task, {});
    return process_id(lowerer, read_field(lowerer, task, "task_struct", "real_parent"));
}
