/* Copying values, and reading the memory of the kernel and of processes. */
#include "lang/builtin.h"

enum { LONGEST_INLINE_COPY = 256 };

void lower_zero(Lowerer *lowerer, Operand place, uint32_t from, uint32_t to)
{
    for (uint32_t at = from; at < to; at += WORD)
        ir_store(lowerer->scope.ir, WORD, ir_plus(place, at), ir_constant(0));
}

uint64_t text_word(const Expr *string, uint32_t offset)
{
    uint64_t word = 0;
    if (offset < string->type->size)
        memcpy(&word, string->string + offset, MIN(string->type->size - offset, WORD));
    return word;
}

void lower_text(Lowerer *lowerer, Operand place, const Expr *string, uint32_t room)
{
    for (uint32_t at = 0; at < room; at += WORD)
        ir_store(lowerer->scope.ir, WORD, ir_plus(place, at), ir_constant(text_word(string, at)));
}

void lower_convert(Lowerer *lowerer, Operand place, const Type *to, Operand from, const Type *type)
{
    Ir *ir = lowerer->scope.ir;
    if (type->kind == TYPE_TUPLE) {
        for (const Field *ours = to->fields, *theirs = type->fields; ours;
             ours = ours->next, theirs = theirs->next)
            lower_convert(lowerer, ir_plus(place, ours->offset), ours->type,
                          ir_plus(from, theirs->offset), theirs->type);
        return;
    }
    uint32_t room = type_room(type);
    if (room > LONGEST_INLINE_COPY)
        lower_read_bytes(lowerer, place, ir_constant(room), 0, (Place){from, SPACE_OWN}, false);
    for (uint32_t at = 0; at < room && room <= LONGEST_INLINE_COPY; at += WORD)
        ir_store(ir, WORD, ir_plus(place, at), ir_load(ir, WORD, ir_plus(from, at)));
    lower_zero(lowerer, place, room, type_room(to));
}

Operand lower_read_bytes(Lowerer *lowerer, Operand place, Operand size, uint32_t limit, Place from,
                         bool is_string)
{
    static const uint32_t helpers[2][2] = {
        {BPF_FUNC_probe_read_kernel, BPF_FUNC_probe_read_kernel_str},
        {BPF_FUNC_probe_read_user, BPF_FUNC_probe_read_user_str}};
    Ir *ir = lowerer->scope.ir;
    Operand result = ir_register(ir);
    IrLabel in_user = ir_label(ir), done = ir_label(ir);
    if (from.space == SPACE_EITHER)
        ir_jump_if(ir, BPF_JSGE, from.address, ir_constant(0), in_user);
    for (int is_user = 0; is_user <= (from.space == SPACE_EITHER); is_user++) {
        Operand given =
            ir_call(ir, helpers[is_user][is_string], (Operand[5]){place, size, from.address});
        if (limit)
            ir_limit_operand(ir, 1, limit);
        ir_move(ir, result, given);
        ir_jump(ir, done);
        if (!is_user)
            ir_place(ir, in_user);
    }
    ir_place(ir, done);
    return result;
}

Operand lower_read_integer(Lowerer *lowerer, Place from, uint32_t size, bool is_signed)
{
    Ir *ir = lowerer->scope.ir;
    uint32_t stack_used = lowerer->scope.stack_used, scratch_used = lowerer->scratch_used;
    if (from.space != SPACE_OWN || from.address.number % size) {
        Operand slot = lower_room(lowerer, WORD);
        lower_read_bytes(lowerer, slot, ir_constant(size), 0, from, false);
        from.address = slot;
    }
    lowerer->scope.stack_used = stack_used;
    lowerer->scratch_used = scratch_used;
    Operand value = ir_load(ir, size, from.address);
    return is_signed ? ir_extend(ir, value, size * 8, true) : value;
}

Operand lower_saved_register(Lowerer *lowerer, int index)
{
    return ir_load(lowerer->scope.ir, WORD,
                   ir_plus(lowerer->scope.context, (uint64_t)index * WORD));
}

Operand lower_call_register(Lowerer *lowerer, int64_t index, uint32_t size)
{
    Ir *ir = lowerer->scope.ir;
    if (!lowerer->script->world->has_task_registers) {
        Operand saved = ir_plus(ir_load(ir, WORD, lowerer->scope.context), (uint64_t)index * WORD);
        return lower_read_integer(lowerer, (Place){saved, SPACE_KERNEL}, size, false);
    }
    Operand saved = IR_CALL(ir, task_pt_regs, IR_CALL(ir, get_current_task_btf, {}));
    return ir_load(ir, size, ir_plus(saved, (uint64_t)index * WORD));
}

/* Read back through a helper, a pointer is a mere number, on which any arithmetic is allowed. */
static Operand as_number(Lowerer *lowerer, Operand pointer)
{
    Operand slot = lower_room(lowerer, WORD);
    ir_store(lowerer->scope.ir, WORD, slot, pointer);
    return lower_read_integer(lowerer, (Place){slot, SPACE_KERNEL}, WORD, false);
}

static Place argument_place(Lowerer *lowerer, const Argument *argument)
{
    Ir *ir = lowerer->scope.ir;
    Operand context = lowerer->scope.context, in_context = ir_plus(context, argument->offset);
    if (argument->kind == ARGUMENT_DYNAMIC_STRING) {
        Operand offset =
            ir_compute(ir, BPF_AND, ir_load(ir, 4, in_context), ir_constant(UINT16_MAX));
        return (Place){ir_compute(ir, BPF_ADD, context, offset), SPACE_KERNEL};
    }
    if (argument->kind != ARGUMENT_POINTED_AT)
        return (Place){in_context, SPACE_KERNEL};
    Operand address = ir_compute(ir, BPF_ADD, ir_load(ir, WORD, in_context),
                                 ir_constant((uint64_t)argument->number));
    if (argument->index_scale) {
        Operand index = ir_load(ir, WORD, ir_plus(context, argument->index_offset));
        address = ir_compute(ir, BPF_ADD, address,
                             ir_compute(ir, BPF_MUL, index, ir_constant(argument->index_scale)));
    }
    return (Place){address,
                   lowerer->program->points->hook == HOOK_UPROBE ? SPACE_EITHER : SPACE_KERNEL};
}

Place lower_pointee(Lowerer *lowerer, Expr *whole)
{
    return type_is_number(whole->type) ? (Place){lower_word(lowerer, whole), SPACE_EITHER}
                                       : lower_place(lowerer, whole);
}

static Place element_place(Lowerer *lowerer, Expr *expr)
{
    Ir *ir = lowerer->scope.ir;
    Place place = lower_pointee(lowerer, expr->left);
    if (expr->right->is_constant && place.space != SPACE_EITHER)
        return (Place){ir_plus(place.address, expr->right->constant * expr->stored->size),
                       place.space};
    if (place.space != SPACE_EITHER)
        place = (Place){as_number(lowerer, place.address), SPACE_KERNEL};
    Operand offset =
        ir_compute(ir, BPF_MUL, lower_word(lowerer, expr->right), ir_constant(expr->stored->size));
    return (Place){ir_compute(ir, BPF_ADD, place.address, offset), place.space};
}

Place lower_place(Lowerer *lowerer, Expr *expr)
{
    if (expr->argument)
        return argument_place(lowerer, expr->argument);
    if (expr->kind == EXPR_DEREFERENCE)
        return (Place){lower_word(lowerer, expr->left), SPACE_EITHER};
    if (expr->kind == EXPR_INDEX)
        return element_place(lowerer, expr);
    if (expr->kind != EXPR_FIELD)
        return (Place){lower_to_memory(lowerer, expr), SPACE_OWN};
    Place place = lower_pointee(lowerer, expr->left);
    return (Place){ir_plus(place.address, expr->field.offset), place.space};
}

static Operand lower_argument(Lowerer *lowerer, const Argument *argument, const Type *type)
{
    Ir *ir = lowerer->scope.ir;
    bool is_aligned = argument->size <= WORD && argument->offset % MAX(argument->size, 1) == 0;
    if (argument->kind == ARGUMENT_CONSTANT)
        return ir_extend(ir, ir_constant((uint64_t)argument->number), type->size * 8,
                         type->is_signed);
    if (argument->kind == ARGUMENT_OF_CALL)
        return ir_extend(ir, lower_call_register(lowerer, argument->number, type->size),
                         type->size * 8, type->is_signed);
    if (argument->kind != ARGUMENT_IN_CONTEXT || !is_aligned)
        return lower_read_integer(lowerer, argument_place(lowerer, argument), type->size,
                                  type->is_signed);
    Operand value = ir_load(ir, type->size, ir_plus(lowerer->scope.context, argument->offset));
    return type->is_signed ? ir_extend(ir, value, type->size * 8, true) : value;
}

static Operand lower_bit_field(Lowerer *lowerer, Expr *expr)
{
    Ir *ir = lowerer->scope.ir;
    const Field *field = &expr->field;
    Place from = lower_place(lowerer, expr);
    Operand slot = lower_room(lowerer, WORD);
    lower_zero(lowerer, slot, 0, WORD);
    lower_read_bytes(lowerer, slot,
                     ir_constant(MIN((field->first_bit + field->bit_count + 7) / 8, WORD)), 0, from,
                     false);
    return ir_extend(
        ir, ir_compute(ir, BPF_RSH, ir_load(ir, WORD, slot), ir_constant(field->first_bit)),
        field->bit_count, expr->type->is_signed);
}

Operand lower_access(Lowerer *lowerer, Expr *expr)
{
    if (expr->argument)
        return lower_argument(lowerer, expr->argument, expr->type);
    if (expr->kind == EXPR_MEMBER)
        return ir_load(lowerer->scope.ir, WORD, lower_to_memory(lowerer, expr));
    if (expr->kind == EXPR_FIELD && expr->field.bit_count)
        return lower_bit_field(lowerer, expr);
    return lower_read_integer(lowerer, lower_place(lowerer, expr), expr->type->size,
                              expr->type->is_signed);
}

void lower_access_into(Lowerer *lowerer, Expr *expr, Operand place)
{
    const Type *type = expr->type;
    Place from = lower_place(lowerer, expr);
    if (type->kind == TYPE_STRING && (!expr->stored || expr->stored->count + 1 != type->size)) {
        builtin_read_string(lowerer, place, type->size, from, (Operand){});
        return;
    }
    bool is_string = type->kind == TYPE_STRING;
    lower_zero(lowerer, place, is_string ? 0 : type->size / WORD * WORD, type_room(type));
    lower_read_bytes(lowerer, place, ir_constant(type->size), 0, from, is_string);
}
