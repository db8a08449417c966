/* Arithmetic is on 64 bits, and is signed only if both sides are, as in bpftrace. */
#include "lang/builtin.h"

enum { MOST_PARTS = 256 };

static uint64_t magnitude(uint64_t value, bool is_signed)
{
    return is_signed && (int64_t)value < 0 ? -value : value;
}

uint64_t operator_apply(Operator op, uint64_t left, uint64_t right, bool is_signed)
{
    uint64_t dividend = magnitude(left, is_signed), divisor = magnitude(right, is_signed);
    uint64_t quotient = divisor ? dividend / divisor : 0, remainder = dividend - quotient * divisor;
    int order = is_signed ? COMPARE((int64_t)left, (int64_t)right) : COMPARE(left, right);
    const uint64_t results[] = {
        [OP_ADD] = left + right,
        [OP_SUBTRACT] = left - right,
        [OP_MULTIPLY] = left * right,
        [OP_DIVIDE] = is_signed && (int64_t)(left ^ right) < 0 ? -quotient : quotient,
        [OP_REMAINDER] = is_signed && (int64_t)left < 0 ? -remainder : remainder,
        [OP_AND] = left & right,
        [OP_OR] = left | right,
        [OP_XOR] = left ^ right,
        [OP_SHIFT_LEFT] = left << (right & 63),
        [OP_SHIFT_RIGHT] = left >> (right & 63),
        [OP_EQUAL] = order == 0,
        [OP_UNEQUAL] = order != 0,
        [OP_LESS] = order < 0,
        [OP_AT_MOST] = order <= 0,
        [OP_GREATER] = order > 0,
        [OP_AT_LEAST] = order >= 0,
        [OP_BOTH] = left && right,
        [OP_EITHER] = left || right,
    };
    return results[op];
}

Type *check_as_number(Expr *expr, uint64_t number, Type *type)
{
    unsigned spare = 64 - type->size * 8;
    expr->is_constant = true;
    expr->constant = type->is_boolean  ? number != 0
                     : type->is_signed ? (uint64_t)((int64_t)(number << spare) >> spare)
                                       : number << spare >> spare;
    return type;
}

Type *check_as_string(Checker *checker, Expr *expr, const char *text)
{
    expr->is_constant = true;
    expr->string = text;
    return type_new(checker->source, TYPE_STRING, (uint32_t)strlen(text) + 1);
}

Type *check_value(Checker *checker, Expr *expr)
{
    Type *type = check_expression(checker, expr);
    if (type->kind == TYPE_VOID)
        CHECK_FAIL(checker, expr, "this gives no value");
    return type;
}

[[noreturn]] static void fail_wanting(Checker *checker, const Expr *expr, const char *wanted)
{
    bool is_parameter = expr->kind == EXPR_STRING && checker->source->text[expr->span.start] == '$';
    CHECK_FAIL_ADVISING(checker, expr,
                        is_parameter ? "That parameter is not a number; str() reads it as text."
                        : type_is_number(expr->type) ? "str() reads the string at an address."
                                                     : "",
                        "this is %s, where %s is needed", check_type_name(checker, expr->type),
                        wanted);
}

Type *check_number(Checker *checker, Expr *expr)
{
    if (!type_is_number(check_value(checker, expr)))
        fail_wanting(checker, expr, "a number");
    return expr->type;
}

Type *check_string(Checker *checker, Expr *expr)
{
    if (check_value(checker, expr)->kind != TYPE_STRING)
        fail_wanting(checker, expr, "a string");
    return expr->type;
}

void check_condition(Checker *checker, Expr *expr)
{
    if (!type_is_word(check_value(checker, expr)) && expr->type->kind != TYPE_STRING)
        fail_wanting(checker, expr, "a number");
}

int64_t check_constant(Checker *checker, Expr *expr, int64_t least, int64_t most)
{
    check_number(checker, expr);
    if (!expr->is_constant)
        CHECK_FAIL(checker, expr, "this must be a constant");
    if ((int64_t)expr->constant < least || (int64_t)expr->constant > most)
        CHECK_FAIL(checker, expr, "this must be from %jd to %jd", (intmax_t)least, (intmax_t)most);
    return (int64_t)expr->constant;
}

const char *check_literal(Checker *checker, Expr *expr)
{
    if (check_value(checker, expr)->kind != TYPE_STRING || !expr->is_constant)
        CHECK_FAIL(checker, expr, "this must be a string in quotes");
    return expr->string;
}

static Type *check_equality(Checker *checker, Expr *expr, Type *left, Type *right)
{
    if ((expr->op != OP_EQUAL && expr->op != OP_UNEQUAL) || type_holds_ticket(left) ||
        left->kind == TYPE_KERNEL_SYMBOL || !type_merge(checker->source, left, right)) {
        bool lacks_str = expr->op >= OP_EQUAL && (type_is_number(left) || type_is_number(right)) &&
                         (left->kind == TYPE_STRING || right->kind == TYPE_STRING);
        CHECK_FAIL_ADVISING(checker, expr, lacks_str ? "str() reads the string at an address." : "",
                            "this operator cannot take %s and %s", check_type_name(checker, left),
                            check_type_name(checker, right));
    }
    return type_integer(WORD, true);
}

/* A pointer moves by whole elements; `constant` is left holding their size. */
Type *check_operation(Checker *checker, Expr *expr, Type *left, Type *right)
{
    if (!type_is_number(left) || !type_is_number(right))
        return check_equality(checker, expr, left, right);
    Type *pointer = left->kind == TYPE_POINTER ? left : right;
    expr->constant = 1;
    if (pointer->kind == TYPE_POINTER && left->kind != right->kind &&
        (expr->op == OP_ADD || (expr->op == OP_SUBTRACT && pointer == left))) {
        type_table_require(&checker->script->types, pointer->element, expr->span);
        expr->constant = MAX(pointer->element->size, 1);
        return pointer;
    }
    return type_integer(WORD, expr->op >= OP_EQUAL || (left->is_signed && right->is_signed));
}

static Type *check_binary(Checker *checker, Expr *expr)
{
    Expr *left = expr->left, *right = expr->right;
    Type *type = type_integer(WORD, true);
    if (expr->op >= OP_BOTH) {
        check_condition(checker, left);
        check_condition(checker, right);
    } else {
        check_value(checker, left);
        type = check_operation(checker, expr, left->type, check_value(checker, right));
    }
    if (!left->is_constant || !right->is_constant || left->type->kind != TYPE_INTEGER ||
        right->type->kind != TYPE_INTEGER)
        return type;
    return check_as_number(expr,
                           operator_apply(expr->op, left->constant, right->constant,
                                          left->type->is_signed && right->type->is_signed),
                           type);
}

static Type *check_unary(Checker *checker, Expr *expr)
{
    Expr *operand = expr->left;
    if (expr->kind == EXPR_NOT)
        check_condition(checker, operand);
    else
        check_number(checker, operand);
    Type *type = operand->type;
    type = type_integer(expr->kind == EXPR_COMPLEMENT ? type->size : WORD,
                        expr->kind == EXPR_NOT || type->is_signed);
    if (!operand->is_constant || operand->type->kind != TYPE_INTEGER)
        return type;
    uint64_t value = operand->constant;
    return check_as_number(expr,
                           expr->kind == EXPR_NOT      ? !value
                           : expr->kind == EXPR_NEGATE ? -value
                                                       : ~value,
                           type);
}

static Type *check_choice(Checker *checker, Expr *expr)
{
    check_condition(checker, expr->left);
    Type *chosen = check_expression(checker, expr->right),
         *otherwise = check_expression(checker, expr->third);
    if (chosen->kind == TYPE_INTEGER && otherwise->kind == TYPE_INTEGER)
        return type_integer(WORD, chosen->is_signed);
    Type *merged = type_merge(checker->source, chosen, otherwise);
    if (!merged)
        CHECK_FAIL(checker, expr, "one branch gives %s, and the other %s",
                   check_type_name(checker, chosen), check_type_name(checker, otherwise));
    return merged;
}

static Type *check_cast(Checker *checker, Expr *expr)
{
    Type *from = check_value(checker, expr->left), *to = expr->named_type;
    const Type *stored = expr->left->stored ? expr->left->stored : from;
    if (to->kind == TYPE_ARRAY && !to->count && to->element->size)
        to = type_array(checker->source, to->element, from->size / to->element->size);
    bool is_valid = to->kind == TYPE_ARRAY
                        ? from->kind == TYPE_INTEGER && to->size && to->size <= WORD
                        : type_is_number(to) &&
                              (type_is_number(from) ||
                               (to->kind == TYPE_POINTER
                                    ? expr_is_foreign(expr->left)
                                    : stored->kind == TYPE_ARRAY && stored->size == to->size));
    if (!is_valid)
        CHECK_FAIL_ADVISING(checker, expr,
                            to->kind == TYPE_RECORD ? "Cast to a pointer to it, with a *." : "",
                            "%s cannot be cast to %s", check_type_name(checker, from),
                            check_type_name(checker, to));
    return expr->left->is_constant && type_is_number(to)
               ? check_as_number(expr, expr->left->constant, to)
               : to;
}

Type *check_tuple(Checker *checker, Expr *first, bool are_keys)
{
    Type *tuple = type_new(checker->source, TYPE_TUPLE, 0);
    list_each(member, first) {
        Type *type = check_value(checker, member);
        bool is_widened = are_keys && type->kind == TYPE_INTEGER && !type->is_boolean;
        type_add_member(checker->source, tuple, is_widened ? type_integer(WORD, true) : type);
        if (tuple->parts > MOST_PARTS)
            CHECK_FAIL(checker, member, "a tuple or a key has at most %d parts in all", MOST_PARTS);
    }
    return tuple;
}

static Type *check_name(Checker *checker, Expr *expr)
{
    const Builtin *builtin = expr->builtin = builtin_find(expr->text);
    uint64_t number;
    if (!builtin && expr->kind == EXPR_NAME &&
        type_table_constant(&checker->script->types, expr->text, &number))
        return check_as_number(expr, number, type_integer(WORD, true));
    if (!builtin)
        CHECK_FAIL_ADVISING(
            checker, expr, builtin_suggest(checker->source, expr->text, expr->kind == EXPR_CALL),
            "unknown %s '%s'", expr->kind == EXPR_CALL ? "function" : "name", expr->text);
    if (expr->kind == EXPR_NAME && !builtin->is_value)
        CHECK_FAIL(checker, expr, "%s is a function, and needs brackets: %s()", expr->text,
                   expr->text);
    if (expr->count < builtin->fewest || expr->count > builtin->most)
        CHECK_FAIL(checker, expr, "%s takes %s%u argument%s, not %zu", expr->text,
                   builtin->fewest == builtin->most ? ""
                   : expr->count < builtin->fewest  ? "at least "
                                                    : "at most ",
                   expr->count < builtin->fewest ? builtin->fewest : builtin->most,
                   (expr->count < builtin->fewest ? builtin->fewest : builtin->most) == 1 ? ""
                                                                                          : "s",
                   expr->count);
    return builtin->check(checker, expr);
}

static Type *type_of(Checker *checker, Expr *expr)
{
    switch (expr->kind) {
    case EXPR_NUMBER:
        return check_as_number(expr, expr->number, type_integer(WORD, true));
    case EXPR_STRING:
        return check_as_string(checker, expr, expr->text);
    case EXPR_NAME:
    case EXPR_CALL:
        return check_name(checker, expr);
    case EXPR_VARIABLE:
        return check_variable(checker, expr);
    case EXPR_MAP:
        return check_map_read(checker, expr);
    case EXPR_TUPLE:
        return check_tuple(checker, expr->left, false);
    case EXPR_NEGATE:
    case EXPR_NOT:
    case EXPR_COMPLEMENT:
        return check_unary(checker, expr);
    case EXPR_BINARY:
        return check_binary(checker, expr);
    case EXPR_CHOICE:
        return check_choice(checker, expr);
    case EXPR_CAST:
        return check_cast(checker, expr);
    case EXPR_ASSIGN:
        return check_assignment(checker, expr);
    default:
        return check_access(checker, expr);
    }
}

Type *check_expression(Checker *checker, Expr *expr)
{
    expr->is_constant = false;
    expr->stored = nullptr;
    expr->argument = nullptr;
    return expr->type = type_of(checker, expr);
}
