#include "lang/builtin.h"

/* A callback has its own register for the scratch area. */
static Operand home_of(const Lowerer *lowerer, const Variable *variable)
{
    bool is_in_scratch = variable->is_in_memory && variable->home.kind == OPERAND_REGISTER;
    return is_in_scratch ? ir_plus(lowerer->scope.scratch, (uint64_t)variable->home.number)
                         : variable->home;
}

/* Gives a word's value, and the address of anything else. */
Operand lower_read_variable(Lowerer *lowerer, const Variable *variable)
{
    Operand home = home_of(lowerer, variable);
    if (!type_is_word(variable->type))
        return home;
    if (variable->is_in_memory)
        return ir_load(lowerer->scope.ir, WORD, home);
    return lowerer->program->has_inner_assignments ? ir_copy(lowerer->scope.ir, home) : home;
}

void lower_write_variable(Lowerer *lowerer, const Variable *variable, Operand value)
{
    if (variable->is_in_memory)
        ir_store(lowerer->scope.ir, WORD, home_of(lowerer, variable), value);
    else
        ir_move(lowerer->scope.ir, variable->home, value);
}

static Operand negated_if(Ir *ir, Operand value, Operand sign)
{
    return ir_compute(ir, BPF_SUB, ir_compute(ir, BPF_XOR, value, sign), sign);
}

static Operand sign_of(Ir *ir, Operand value)
{
    return value.kind == OPERAND_CONSTANT ? ir_constant((uint64_t)(value.number >> 63))
                                          : ir_compute(ir, BPF_ARSH, value, ir_constant(63));
}

/* BPF divides signed numbers only since Linux 6.6. */
Operand lower_division(Ir *ir, bool wants_remainder, Operand left, Operand right)
{
    Operand left_sign = sign_of(ir, left), right_sign = sign_of(ir, right);
    Operand result = ir_compute(ir, wants_remainder ? BPF_MOD : BPF_DIV,
                                negated_if(ir, left, left_sign), negated_if(ir, right, right_sign));
    return negated_if(ir, result,
                      wants_remainder ? left_sign : ir_compute(ir, BPF_XOR, left_sign, right_sign));
}

Operand lower_operation(Lowerer *lowerer, const Expr *expr, Operand left, Operand right)
{
    static const uint8_t codes[] = {[OP_ADD] = BPF_ADD,        [OP_SUBTRACT] = BPF_SUB,
                                    [OP_MULTIPLY] = BPF_MUL,   [OP_DIVIDE] = BPF_DIV,
                                    [OP_REMAINDER] = BPF_MOD,  [OP_AND] = BPF_AND,
                                    [OP_OR] = BPF_OR,          [OP_XOR] = BPF_XOR,
                                    [OP_SHIFT_LEFT] = BPF_LSH, [OP_SHIFT_RIGHT] = BPF_RSH};
    Ir *ir = lowerer->scope.ir;
    Operand *steps = expr->right->type->kind == TYPE_POINTER ? &left : &right;
    *steps = ir_compute(ir, BPF_MUL, *steps, ir_constant(expr->constant));
    if (expr->op == OP_SHIFT_LEFT || expr->op == OP_SHIFT_RIGHT)
        right = right.kind == OPERAND_CONSTANT ? ir_constant(right.number & 63)
                                               : ir_compute(ir, BPF_AND, right, ir_constant(63));
    if ((expr->op == OP_DIVIDE || expr->op == OP_REMAINDER) && expr->left->type->is_signed &&
        expr->right->type->is_signed)
        return lower_division(ir, expr->op == OP_REMAINDER, left, right);
    return ir_compute(ir, codes[expr->op], left, right);
}

static Operand word_of(Lowerer *lowerer, const Expr *expr, Operand address, uint32_t offset)
{
    return expr->is_constant ? ir_constant(text_word(expr, offset))
                             : ir_load(lowerer->scope.ir, WORD, ir_plus(address, offset));
}

/* The shorter of two strings has a NUL within its own room, so that far is enough. */
Operand lower_difference(Lowerer *lowerer, Expr *left, Expr *right, uint64_t length)
{
    Ir *ir = lowerer->scope.ir;
    Expr *sides[] = {left, right};
    Operand addresses[2] = {}, difference = ir_constant(0);
    const Type *common = left->type->kind == TYPE_TUPLE
                             ? type_merge(&lowerer->script->source, left->type, right->type)
                             : nullptr;
    for (size_t i = 0; i < 2; i++) {
        if (common)
            lower_into(lowerer, sides[i], addresses[i] = lower_room(lowerer, common->size), common);
        else if (!sides[i]->is_constant)
            addresses[i] = lower_to_memory(lowerer, sides[i]);
        length = MIN(length, type_room(common ? common : sides[i]->type));
    }
    for (uint32_t at = 0; at < length; at += WORD) {
        Operand ours = word_of(lowerer, left, addresses[0], at);
        Operand bits = ir_compute(ir, BPF_XOR, ours, word_of(lowerer, right, addresses[1], at));
        if (length - at < WORD)
            bits = ir_compute(ir, BPF_LSH, bits, ir_constant(64 - (length - at) * 8));
        difference = ir_compute(ir, BPF_OR, bits, difference);
        lower_step(lowerer);
    }
    return difference;
}

static void lower_comparison(Lowerer *lowerer, Expr *expr, bool when, IrLabel label)
{
    static const struct {
        Operator opposite;
        uint8_t plain, with_sign;
    } tests[] = {[OP_EQUAL] = {OP_UNEQUAL, BPF_JEQ, BPF_JEQ},
                 [OP_UNEQUAL] = {OP_EQUAL, BPF_JNE, BPF_JNE},
                 [OP_LESS] = {OP_AT_LEAST, BPF_JLT, BPF_JSLT},
                 [OP_AT_MOST] = {OP_GREATER, BPF_JLE, BPF_JSLE},
                 [OP_GREATER] = {OP_AT_MOST, BPF_JGT, BPF_JSGT},
                 [OP_AT_LEAST] = {OP_LESS, BPF_JGE, BPF_JSGE}};
    bool is_word = type_is_word(expr->left->type);
    Operand left = is_word ? lower_word(lowerer, expr->left)
                           : lower_difference(lowerer, expr->left, expr->right, UINT64_MAX);
    Operand right = is_word ? lower_word(lowerer, expr->right) : ir_constant(0);
    Operator op = when ? expr->op : tests[expr->op].opposite;
    bool is_signed = expr->left->type->is_signed && expr->right->type->is_signed;
    ir_jump_if(lowerer->scope.ir, is_signed ? tests[op].with_sign : tests[op].plain, left, right,
               label);
}

/* Jumps if the condition's truth is `when`. */
static void lower_branch(Lowerer *lowerer, Expr *expr, bool when, IrLabel label)
{
    Ir *ir = lowerer->scope.ir;
    Operator op = expr->kind == EXPR_BINARY && !expr->is_constant ? expr->op : OP_NONE;
    lower_step(lowerer);
    if (expr->kind == EXPR_NOT) {
        lower_branch(lowerer, expr->left, !when, label);
    } else if (op >= OP_BOTH) {
        bool decider = op == OP_EITHER;
        IrLabel skip = ir_label(ir);
        lower_branch(lowerer, expr->left, decider, when == decider ? label : skip);
        lower_branch(lowerer, expr->right, when, label);
        ir_place(ir, skip);
    } else if (op >= OP_EQUAL) {
        lower_comparison(lowerer, expr, when, label);
    } else {
        Operand value = type_is_word(expr->type) ? lower_word(lowerer, expr)
                                                 : ir_load(ir, 1, lower_to_memory(lowerer, expr));
        ir_jump_if(ir, when ? BPF_JNE : BPF_JEQ, value, ir_constant(0), label);
    }
}

void lower_jump_unless(Lowerer *lowerer, Expr *condition, IrLabel label)
{
    lower_branch(lowerer, condition, false, label);
}

static Operand lower_truth(Lowerer *lowerer, Expr *expr)
{
    Ir *ir = lowerer->scope.ir;
    IrLabel is_false = ir_label(ir), done = ir_label(ir);
    lower_jump_unless(lowerer, expr, is_false);
    Operand truth = ir_copy(ir, ir_constant(1));
    ir_jump(ir, done);
    ir_place(ir, is_false);
    ir_move(ir, truth, ir_constant(0));
    ir_place(ir, done);
    return truth;
}

/* `result` is a register for a word, a place for memory, and none for nothing. */
static void lower_choice(Lowerer *lowerer, Expr *expr, Operand result, const Type *type)
{
    Ir *ir = lowerer->scope.ir;
    IrLabel otherwise = ir_label(ir), done = ir_label(ir);
    lower_jump_unless(lowerer, expr->left, otherwise);
    Expr *branches[] = {expr->right, expr->third};
    array_each(branch, branches) {
        if (type->kind == TYPE_VOID)
            lower_effects(lowerer, *branch);
        else if (type_is_word(type))
            ir_move(ir, result, lower_word(lowerer, *branch));
        else
            lower_into(lowerer, *branch, result, type);
        ir_jump(ir, done);
        ir_place(ir, branch == branches ? otherwise : done);
    }
}

static Operand narrowed(Ir *ir, Operand value, const Type *type)
{
    return type->is_boolean ? ir_is_nonzero(ir, value)
                            : ir_extend(ir, value, type->size * 8, type->is_signed);
}

static Operand lower_cast(Lowerer *lowerer, Expr *expr)
{
    if (type_is_word(expr->left->type))
        return narrowed(lowerer->scope.ir, lower_word(lowerer, expr->left), expr->type);
    Place place = lower_place(lowerer, expr->left);
    return expr->type->kind == TYPE_POINTER
               ? place.address
               : lower_read_integer(lowerer, place, expr->type->size, expr->type->is_signed);
}

static Operand lower_assignment(Lowerer *lowerer, Expr *expr, bool wants_value)
{
    if (expr->left->kind == EXPR_MAP)
        return lower_map_assignment(lowerer, expr, wants_value);
    const Variable *variable = expr->left->variable;
    if (!type_is_word(variable->type)) {
        /* Only its first value cannot be made from the variable itself. */
        Operand home = lower_read_variable(lowerer, variable);
        if (variable->declaration == expr->left)
            lower_into(lowerer, expr->right, home, variable->type);
        else
            lower_convert(lowerer, home, variable->type, lower_to_memory(lowerer, expr->right),
                          expr->right->type);
        return (Operand){};
    }
    Operand value = lower_word(lowerer, expr->right), old = {};
    if (expr->op)
        value = lower_operation(lowerer, expr, old = lower_read_variable(lowerer, variable), value);
    if (variable->has_fixed_type)
        value = narrowed(lowerer->scope.ir, value, variable->type);
    lower_write_variable(lowerer, variable, value);
    return expr->gives_old_value ? old : value;
}

Operand lower_word(Lowerer *lowerer, Expr *expr)
{
    Ir *ir = lowerer->scope.ir;
    lower_step(lowerer);
    if (expr->is_constant)
        return ir_constant(expr->constant);
    if (expr->argument)
        return lower_access(lowerer, expr);
    switch (expr->kind) {
    case EXPR_NAME:
    case EXPR_CALL:
        return expr->builtin->lower(lowerer, expr);
    case EXPR_VARIABLE:
        return lower_read_variable(lowerer, expr->variable);
    case EXPR_MAP:
        return lower_map_read(lowerer, expr);
    case EXPR_NEGATE:
        return ir_compute(ir, BPF_SUB, ir_constant(0), lower_word(lowerer, expr->left));
    case EXPR_NOT:
        return lower_truth(lowerer, expr);
    case EXPR_COMPLEMENT:
        return narrowed(
            ir, ir_compute(ir, BPF_XOR, lower_word(lowerer, expr->left), ir_constant(UINT64_MAX)),
            expr->type);
    case EXPR_BINARY: {
        if (expr->op >= OP_EQUAL)
            return lower_truth(lowerer, expr);
        Operand left = lower_word(lowerer, expr->left);
        return lower_operation(lowerer, expr, left, lower_word(lowerer, expr->right));
    }
    case EXPR_CHOICE: {
        Operand result = ir_register(ir);
        lower_choice(lowerer, expr, result, expr->type);
        return result;
    }
    case EXPR_CAST:
        return lower_cast(lowerer, expr);
    case EXPR_ASSIGN:
        return lower_assignment(lowerer, expr, true);
    default:
        return lower_access(lowerer, expr);
    }
}

void lower_members(Lowerer *lowerer, Expr *first, Operand place, const Type *tuple)
{
    const Field *member = tuple->fields;
    for (Expr *expr = first; expr; expr = expr->next, member = member->next)
        lower_into(lowerer, expr, ir_plus(place, member->offset), member->type);
}

void lower_into(Lowerer *lowerer, Expr *expr, Operand place, const Type *type)
{
    Ir *ir = lowerer->scope.ir;
    lower_step(lowerer);
    if (type_is_word(type)) {
        ir_store(ir, WORD, place, lower_word(lowerer, expr));
    } else if (expr->is_constant) {
        lower_text(lowerer, place, expr, type_room(type));
    } else if (expr->kind == EXPR_TUPLE) {
        lower_members(lowerer, expr->left, place, type);
    } else if (expr->kind == EXPR_CHOICE) {
        lower_choice(lowerer, expr, place, type);
    } else if (expr->kind == EXPR_MAP) {
        lower_map_read_into(lowerer, expr, place, type);
    } else if (expr->kind == EXPR_VARIABLE || expr->kind == EXPR_MEMBER) {
        lower_convert(lowerer, place, type, lower_to_memory(lowerer, expr), expr->type);
    } else if (expr->kind == EXPR_CAST) {
        ir_store(ir, WORD, place,
                 ir_extend(ir, lower_word(lowerer, expr->left), type->size * 8, false));
    } else {
        if (!expr->argument && (expr->kind == EXPR_NAME || expr->kind == EXPR_CALL))
            expr->builtin->fill(lowerer, expr, place);
        else
            lower_access_into(lowerer, expr, place);
        lower_zero(lowerer, place, type_room(expr->type), type_room(type));
    }
}

Operand lower_to_memory(Lowerer *lowerer, Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE && !type_is_word(expr->type))
        return lower_read_variable(lowerer, expr->variable);
    if (expr->kind == EXPR_MEMBER)
        return ir_plus(lower_to_memory(lowerer, expr->left), expr->field.offset);
    Operand place = lower_room(lowerer, expr->type->size);
    lower_into(lowerer, expr, place, expr->type);
    return place;
}

void lower_effects(Lowerer *lowerer, Expr *expr)
{
    if (expr->kind == EXPR_ASSIGN)
        lower_assignment(lowerer, expr, false);
    else if (expr->kind == EXPR_CHOICE)
        lower_choice(lowerer, expr, (Operand){}, type_void());
    else if (expr->type->kind == TYPE_VOID || type_is_word(expr->type))
        lower_word(lowerer, expr);
    else
        lower_to_memory(lowerer, expr);
}
