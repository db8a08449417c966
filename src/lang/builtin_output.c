/* What is printed. The program sends the values, and sear formats them. */
#include "lang/builtin.h"

static Type *payload_of(Source *source, const Expr *first)
{
    Type *tuple = type_new(source, TYPE_TUPLE, 0);
    list_each(expr, first)
        type_add_member(source, tuple, expr->type);
    return tuple;
}

static Operand send_values(Lowerer *lowerer, Action action, Expr *first)
{
    action.payload = payload_of(&lowerer->script->source, first);
    Operand record = lower_room(lowerer, WORD + action.payload->size);
    lower_members(lowerer, first, ir_plus(record, WORD), action.payload);
    lower_send(lowerer, action, record, ir_constant(action.payload->size), 0);
    return (Operand){};
}

static bool is_written_out(const Expr *expr)
{
    return expr->kind == EXPR_STRING || (expr->kind == EXPR_CHOICE && is_written_out(expr->right) &&
                                         is_written_out(expr->third));
}

static void check_conversion(Checker *checker, FormatPiece *piece, Expr *value)
{
    Type *type = check_value(checker, value);
    piece->is_trusted = is_written_out(value);
    bool wants_bytes = strchr("rRH", piece->conversion);
    bool is_valid = wants_bytes                ? type->kind == TYPE_BUFFER
                    : piece->conversion == 's' ? !type_is_number(type) || type->is_boolean
                                               : type_is_number(type);
    if (!is_valid)
        CHECK_FAIL_ADVISING(checker, value,
                            wants_bytes            ? "buf() makes a buffer."
                            : type_is_number(type) ? "str() reads the string at an address."
                                                   : "%s can.",
                            "%%%c cannot print %s", wants_bytes ? 'r' : piece->conversion,
                            check_type_name(checker, type));
}

static Type *check_printf(Checker *checker, Expr *call)
{
    FormatPiece *format =
        format_string_parse(checker->source, check_literal(checker, call->left), call->left->span);
    size_t wanted = 0;
    list_each(piece, format)
        wanted += piece->conversion != 0;
    if (wanted != call->count - 1)
        CHECK_FAIL(checker, call, "the format takes %zu value%s, not %zu", wanted,
                   wanted == 1 ? "" : "s", call->count - 1);
    Expr *value = call->left;
    list_each(piece, format)
        if (piece->conversion)
            check_conversion(checker, piece, value = value->next);
    call->format = format;
    return type_void();
}

static Operand lower_printf(Lowerer *lowerer, Expr *call)
{
    return send_values(lowerer, (Action){call->builtin->detail, .format = call->format},
                       call->left->next);
}

static bool is_whole_map(const Expr *expr)
{
    return expr && expr->kind == EXPR_MAP && !expr->left;
}

static Type *check_print(Checker *checker, Expr *call)
{
    if (is_whole_map(call->left) || call->count > 1)
        check_whole_map(checker, call->left);
    else
        check_value(checker, call->left);
    list_each(option, call->left->next)
        check_number(checker, option);
    return type_void();
}

static Operand lower_print(Lowerer *lowerer, Expr *call)
{
    if (!is_whole_map(call->left))
        return send_values(
            lowerer, (Action){ACTION_PRINT, .is_trusted = is_written_out(call->left)}, call->left);
    return send_values(
        lowerer,
        (Action){call->is_fused ? ACTION_TAKE_MAP : ACTION_PRINT_MAP, .map = call->left->map},
        call->left->next);
}

static Expr *call_in(const Statement *statement)
{
    bool is_call = statement->kind == STATEMENT_EXPRESSION && statement->value->kind == EXPR_CALL;
    return is_call ? statement->value : nullptr;
}

void builtin_fuse_prints(const Statement *block)
{
    AUTO(map_deinit) Map prints = {}; /* by map, if it is the last that was done to it */
    list_each(statement, block) {
        Expr *call = call_in(statement);
        if (!call || string_equals(call->text, "exit")) {
            map_deinit(&prints);
        } else if (call->left && call->left->kind == EXPR_MAP) {
            Expr *print = map_get_pointer(&prints, call->left->map->id);
            if (print && string_equals(call->text, "clear"))
                print->is_fused = call->is_fused = true;
            map_remove(&prints, call->left->map->id);
            if (string_equals(call->text, "print") && is_whole_map(call->left))
                map_put_pointer(&prints, call->left->map->id, call);
        }
    }
}

static Type *check_time(Checker *checker, Expr *call)
{
    call->string = call->left ? check_literal(checker, call->left) : "%H:%M:%S\n";
    return type_void();
}

static Operand lower_time(Lowerer *lowerer, Expr *call)
{
    Ir *ir = lowerer->scope.ir;
    Operand record = lower_room(lowerer, 2 * WORD);
    ir_store(ir, WORD, ir_plus(record, WORD), IR_CALL(ir, ktime_get_boot_ns, {}));
    lower_send(lowerer, (Action){ACTION_TIME, .text = call->string}, record, ir_constant(WORD), 0);
    return (Operand){};
}

static Type *check_join(Checker *checker, Expr *call)
{
    check_number(checker, call->left);
    call->string = call->count > 1 ? check_literal(checker, call->left->next) : " ";
    return type_void();
}

static Operand lower_join(Lowerer *lowerer, Expr *call)
{
    Ir *ir = lowerer->scope.ir;
    const uint32_t most = MOST_JOINED * JOINED_SIZE + WORD;
    Operand array = lower_word(lowerer, call->left), record = lower_room(lowerer, WORD + most);
    Operand size = ir_copy(ir, ir_constant(0));
    IrLabel done = ir_label(ir);
    for (uint32_t i = 0; i <= MOST_JOINED; i++) {
        Operand string = lower_read_integer(
            lowerer, (Place){ir_plus(array, i * WORD), SPACE_EITHER}, WORD, false);
        ir_jump_if(ir, BPF_JEQ, string, ir_constant(0), done);
        Place from = {string, SPACE_EITHER};
        if (i < MOST_JOINED)
            lower_count_unread(lowerer,
                               lower_read_bytes(lowerer, ir_plus(record, WORD + i * JOINED_SIZE),
                                                ir_constant(JOINED_SIZE), 0, from, true),
                               from);
        ir_move(ir, size, ir_constant(MIN((i + 1) * JOINED_SIZE, most)));
    }
    ir_place(ir, done);
    lower_send(lowerer, (Action){ACTION_JOIN, .text = call->string}, record, size, most);
    return (Operand){};
}

static Type *check_exit(Checker *checker, Expr *call)
{
    if (call->left)
        check_number(checker, call->left);
    return type_void();
}

/* Every probe stops at once, so that nothing is counted while sear catches up. */
static Operand lower_exit(Lowerer *lowerer, Expr *call)
{
    Ir *ir = lowerer->scope.ir;
    if (call->left)
        ir_store(
            ir, WORD, IR_GLOBAL(exit_code),
            ir_compute(ir, BPF_OR, lower_word(lowerer, call->left), ir_constant(EXIT_CODE_GIVEN)));
    ir_store(ir, WORD, IR_GLOBAL(is_stopped), ir_constant(1));
    ir_store(ir, WORD, IR_GLOBAL(has_exited), ir_constant(1));
    send_values(lowerer, (Action){.kind = ACTION_EXIT}, nullptr);
    lower_leave(lowerer);
    return (Operand){};
}

const Builtin output_builtins[] = {
    {"printf", 1, MANY, check_printf, lower_printf, .detail = ACTION_PRINTF},
    {"errorf", 1, MANY, check_printf, lower_printf, .detail = ACTION_ERRORF},
    {"warnf", 1, MANY, check_printf, lower_printf, .detail = ACTION_ERRORF},
    {"cat", 1, MANY, check_printf, lower_printf, .detail = ACTION_CAT},
    {"print", 1, 3, check_print, .lower = lower_print},
    {"time", 0, 1, check_time, .lower = lower_time},
    {"join", 1, 2, check_join, .lower = lower_join},
    {"exit", 0, 1, check_exit, .lower = lower_exit},
    {},
};
