#include "lang/builtin.h"
#include "lang/parser.h"

#include <errno.h>

typedef struct Infix {
    const char *mark;
    Operator op;
    unsigned strength;
} Infix;

static const Infix infixes[] = {
    {"||", OP_EITHER, 1},      {"&&", OP_BOTH, 2},     {"|", OP_OR, 3},
    {"^", OP_XOR, 4},          {"&", OP_AND, 5},       {"==", OP_EQUAL, 6},
    {"!=", OP_UNEQUAL, 6},     {"<", OP_LESS, 7},      {"<=", OP_AT_MOST, 7},
    {">", OP_GREATER, 7},      {">=", OP_AT_LEAST, 7}, {"<<", OP_SHIFT_LEFT, 8},
    {">>", OP_SHIFT_RIGHT, 8}, {"+", OP_ADD, 9},       {"-", OP_SUBTRACT, 9},
    {"*", OP_MULTIPLY, 10},    {"/", OP_DIVIDE, 10},   {"%", OP_REMAINDER, 10},
};

/* It reaches from `start` to the last token that was taken. */
static Expr *node(Parser *parser, ExprKind kind, Span start, Expr *left, Expr *right)
{
    Expr *expr = SOURCE_NEW(parser->source, Expr);
    *expr = (Expr){kind, span_join(start, parser->last), .left = left, .right = right};
    expr->height = right ? right->height + 1 : 1;
    list_each(child, left) {
        expr->height = MAX(expr->height, child->height + 1);
        expr->count++;
    }
    if (expr->height > LONGEST_CHAIN)
        SOURCE_FAIL(parser->source, parser->last, "this chains over %d operations", LONGEST_CHAIN);
    return expr;
}

static Expr *number_node(Parser *parser, uint64_t number)
{
    Expr *expr = node(parser, EXPR_NUMBER, parser->last, nullptr, nullptr);
    expr->number = number;
    return expr;
}

static Expr *parse_list(Parser *parser, const char *closing)
{
    Expr *first = nullptr, **last = &first;
    for (size_t count = 0; !parser_accept(parser, closing); last = &(*last)->next) {
        if (++count > LONGEST_CHAIN)
            SOURCE_FAIL(parser->source, parser->last, "this lists over %d values", LONGEST_CHAIN);
        *last = parse_expression(parser);
        if (!parser_sees(parser, closing) && !parser_accept(parser, ","))
            parser_fail_expecting(parser, source_format(parser->source, "',' or '%s'", closing));
    }
    return first;
}

/* One that was not given is 0, and "" as a string. */
static Expr *parameter_node(Parser *parser, const char *name)
{
    if (name[1] == '#')
        return number_node(parser, parser->parameter_count);
    char *rest;
    uint64_t index = strtoull(name + 1, &rest, 10);
    if (!index || *rest)
        SOURCE_FAIL(parser->source, parser->last, "parameters go from $1 on");
    const char *text = index <= parser->parameter_count ? parser->parameters[index - 1] : "";
    errno = 0;
    Expr *expr = number_node(parser, strtoull(text, &rest, 0));
    expr->kind = *rest || errno ? EXPR_STRING : EXPR_NUMBER;
    expr->text = text;
    return expr;
}

/* Text that grows in the arena, where a failure cannot leak it. */
typedef struct Joined {
    char *text;
    size_t length, room;
} Joined;

static void join(Parser *parser, Joined *joined, const char *more)
{
    size_t size = strlen(more) + 1;
    if (joined->length + size > joined->room) {
        joined->room = 2 * joined->length + size;
        char *larger = arena_allocate(&parser->source->memory, joined->room);
        joined->text = joined->text ? memcpy(larger, joined->text, joined->length) : larger;
    }
    memcpy(joined->text + joined->length, more, size);
    joined->length += size - 1;
}

static Expr *parse_measure(Parser *parser, Span start, bool is_offset)
{
    parser_expect(parser, "(");
    Type *type = parser_sees_type(parser) ? parse_type(parser) : nullptr;
    Expr *operand = type ? nullptr : parse_expression(parser);
    Joined path = {};
    for (const char *mark = ","; is_offset && parser_accept(parser, mark); mark = ".") {
        join(parser, &path, path.text ? "." : "");
        join(parser, &path, parser_expect_kind(parser, TOKEN_NAME, "a field").text);
    }
    if (is_offset && !path.text)
        parser_fail_expecting(parser, "',' and a field");
    parser_expect(parser, ")");
    Expr *expr = node(parser, is_offset ? EXPR_OFFSET : EXPR_SIZE, start, operand, nullptr);
    expr->named_type = type;
    expr->text = path.text;
    return expr;
}

static Expr *parse_named(Parser *parser, Token name)
{
    if (string_equals(name.text, "sizeof") || string_equals(name.text, "offsetof"))
        return parse_measure(parser, name.span, *name.text == 'o');
    bool is_call = parser_accept(parser, "(");
    Expr *expr = node(parser, is_call ? EXPR_CALL : EXPR_NAME, name.span,
                      is_call ? parse_list(parser, ")") : nullptr, nullptr);
    expr->text = name.text;
    const Builtin *builtin = builtin_find(name.text);
    parser->uses |= builtin ? builtin->uses : 0;
    return expr;
}

static Expr *parse_bracketed(Parser *parser, Span start)
{
    if (parser_sees_type(parser)) {
        Type *type = parse_type(parser);
        parser_expect(parser, ")");
        Expr *cast = node(parser, EXPR_CAST, start, parse_operand(parser), nullptr);
        cast->named_type = type;
        return cast;
    }
    Expr *first = parse_expression(parser);
    if (!parser_accept(parser, ",")) {
        parser_expect(parser, ")");
        first->span = span_join(start, parser->last);
        return first;
    }
    first->next = parse_list(parser, ")");
    return node(parser, EXPR_TUPLE, start, first, nullptr);
}

static Expr *parse_primary(Parser *parser)
{
    if (parser_accept(parser, "("))
        return parse_bracketed(parser, parser->last);
    TokenKind kind = parser_peek(parser)->kind;
    if (kind == TOKEN_END || kind == TOKEN_MARK)
        parser_fail_expecting(parser, "a value");
    Token token = parser_take(parser);
    if (kind == TOKEN_NUMBER)
        return number_node(parser, token.number);
    if (kind == TOKEN_PARAMETER)
        return parameter_node(parser, token.text);
    if (kind == TOKEN_NAME)
        return parse_named(parser, token);
    if (kind == TOKEN_VARIABLE && !token.text[1])
        SOURCE_FAIL(parser->source, token.span, "a variable needs a name");
    Joined text = {};
    join(parser, &text, token.text);
    while (kind == TOKEN_STRING && parser_peek(parser)->kind == TOKEN_STRING)
        join(parser, &text, parser_take(parser).text);
    Expr *keys =
        kind == TOKEN_MAP && parser_accept(parser, "[") ? parse_list(parser, "]") : nullptr;
    Expr *expr = node(parser,
                      kind == TOKEN_STRING ? EXPR_STRING
                      : kind == TOKEN_MAP  ? EXPR_MAP
                                           : EXPR_VARIABLE,
                      token.span, keys, nullptr);
    expr->text = text.text;
    return expr;
}

static Expr *assignment(Parser *parser, Span start, Expr *target, Operator op, Expr *value)
{
    if (target->kind != EXPR_VARIABLE && target->kind != EXPR_MAP)
        SOURCE_FAIL_ADVISING(parser->source, target->span,
                             "A variable's name starts with $, and a map's with @. To compare, "
                             "write ==.",
                             "only a variable or a map can be assigned");
    Expr *expr = node(parser, EXPR_ASSIGN, start, target, value);
    expr->op = op;
    return expr;
}

static Expr *parse_selection(Parser *parser, Expr *whole)
{
    TokenKind kind = parser_peek(parser)->kind;
    if (kind != TOKEN_NAME && kind != TOKEN_NUMBER)
        parser_fail_expecting(parser, "a field");
    Token token = parser_take(parser);
    Expr *part =
        node(parser, kind == TOKEN_NAME ? EXPR_FIELD : EXPR_MEMBER, whole->span, whole, nullptr);
    parser->uses |= string_equals(token.text, "args") ? USES_ARGUMENT_ARRAY : 0;
    part->text = token.text;
    part->number = token.number;
    return part;
}

static Expr *parse_postfix(Parser *parser)
{
    for (Expr *expr = parse_primary(parser);;) {
        if (parser_accept(parser, ".") || parser_accept(parser, "->")) {
            expr = parse_selection(parser, expr);
        } else if (parser_accept(parser, "[")) {
            Expr *index = parse_expression(parser);
            parser_expect(parser, "]");
            expr = node(parser, EXPR_INDEX, expr->span, expr, index);
        } else if (parser_sees(parser, "++") || parser_sees(parser, "--")) {
            Operator op = *parser_take(parser).text == '+' ? OP_ADD : OP_SUBTRACT;
            expr = assignment(parser, expr->span, expr, op, number_node(parser, 1));
            expr->gives_old_value = true;
        } else {
            return expr;
        }
    }
}

static Expr *parse_prefixed(Parser *parser)
{
    static const struct {
        const char *mark;
        ExprKind kind;
    } prefixes[] = {
        {"-", EXPR_NEGATE}, {"!", EXPR_NOT}, {"~", EXPR_COMPLEMENT}, {"*", EXPR_DEREFERENCE}};
    Span start = parser_peek(parser)->span;
    array_each(prefix, prefixes)
        if (parser_accept(parser, prefix->mark))
            return node(parser, prefix->kind, start, parse_operand(parser), nullptr);
    if (parser_sees(parser, "++") || parser_sees(parser, "--")) {
        Operator op = *parser_take(parser).text == '+' ? OP_ADD : OP_SUBTRACT;
        Expr *target = parse_operand(parser);
        return assignment(parser, start, target, op, number_node(parser, 1));
    }
    return parser_accept(parser, "+") ? parse_operand(parser) : parse_postfix(parser);
}

Expr *parse_operand(Parser *parser)
{
    parser_descend(parser);
    Expr *expr = parse_prefixed(parser);
    parser->depth--;
    return expr;
}

static const Infix *next_infix(Parser *parser)
{
    array_each(infix, infixes) {
        if (!parser_sees(parser, infix->mark))
            continue;
        /* A slash before an action closes a predicate. */
        char after = infix->op == OP_DIVIDE ? lexer_peek(&parser->lexer) : ' ';
        return after == '{' || !after ? nullptr : infix;
    }
    return nullptr;
}

static Expr *parse_binary(Parser *parser, unsigned least_strength)
{
    Expr *left = parse_operand(parser);
    for (const Infix *infix; (infix = next_infix(parser)) && infix->strength >= least_strength;) {
        parser_take(parser);
        left =
            node(parser, EXPR_BINARY, left->span, left, parse_binary(parser, infix->strength + 1));
        left->op = infix->op;
    }
    return left;
}

static Expr *parse_rest(Parser *parser, Expr *left)
{
    if (parser_accept(parser, "?")) {
        Expr *chosen = parse_expression(parser);
        parser_expect(parser, ":");
        Expr *otherwise = parse_expression(parser);
        Expr *choice = node(parser, EXPR_CHOICE, left->span, left, chosen);
        choice->third = otherwise;
        choice->height = MAX(choice->height, otherwise->height + 1);
        return choice;
    }
    if (parser_accept(parser, "="))
        return assignment(parser, left->span, left, OP_NONE, parse_expression(parser));
    const Token *token = parser_peek(parser);
    array_each(infix, infixes) {
        if (token->kind == TOKEN_MARK && string_starts_with(token->text, infix->mark) &&
            string_equals(token->text + strlen(infix->mark), "=")) {
            parser_take(parser);
            return assignment(parser, left->span, left, infix->op, parse_expression(parser));
        }
    }
    return left;
}

Expr *parse_expression(Parser *parser)
{
    Expr *left = parse_binary(parser, 1);
    parser_descend(parser);
    Expr *expr = parse_rest(parser, left);
    parser->depth--;
    return expr;
}

static uint64_t evaluate(Parser *parser, const Expr *expr)
{
    uint64_t number = expr->number;
    if (expr->kind == EXPR_BINARY)
        return operator_apply(expr->op, evaluate(parser, expr->left), evaluate(parser, expr->right),
                              true);
    if (expr->kind == EXPR_NEGATE)
        return -evaluate(parser, expr->left);
    if (expr->kind == EXPR_SIZE && expr->named_type && type_complete(expr->named_type))
        return expr->named_type->size;
    if (expr->kind != EXPR_NUMBER &&
        (expr->kind != EXPR_NAME || !type_table_constant(parser->types, expr->text, &number)))
        SOURCE_FAIL(parser->source, expr->span, "this must be a constant");
    return number;
}

uint64_t parse_constant(Parser *parser)
{
    return evaluate(parser, parse_binary(parser, 1));
}
