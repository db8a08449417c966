/* Numbers that are shown as something else, and names that stand for numbers. */
#include "lang/builtin.h"

#include <arpa/inet.h>

enum { IPV4_SIZE = 4, IPV6_SIZE = 16, MAC_SIZE = 6 };

static Expr *last_argument(Expr *call)
{
    return call->count > 1 ? call->left->next : call->left;
}

static Type *check_shown_as(Checker *checker, Expr *call)
{
    Type *type = type_new(checker->source, call->builtin->detail, WORD);
    if (type->kind == TYPE_TIME)
        type->name = check_literal(checker, call->left);
    check_number(checker, last_argument(call));
    return type;
}

static Operand lower_as_it_is(Lowerer *lowerer, Expr *call)
{
    return lower_word(lowerer, last_argument(call));
}

static Operand lower_user_symbol(Lowerer *lowerer, Expr *call)
{
    return builtin_lower_ticket(lowerer, lower_word(lowerer, call->left), false);
}

static Type *check_as_it_is(Checker *checker, Expr *call)
{
    return check_number(checker, call->left);
}

static Type *check_swap(Checker *checker, Expr *call)
{
    return type_integer(check_number(checker, call->left)->size, false);
}

static Operand lower_swap(Lowerer *lowerer, Expr *call)
{
    Ir *ir = lowerer->scope.ir;
    Operand value = ir_extend(ir, lower_word(lowerer, call->left), call->type->size * 8, false);
    return ir_swap_bytes(ir, call->type->size, value);
}

static Type *check_lookup(Checker *checker, Expr *call)
{
    World *world = checker->script->world;
    const char *name = check_literal(checker, call->left);
    uint64_t number;
    Error *error =
        (call->builtin->detail ? world->cgroup_id : world->kernel_address)(world, name, &number);
    if (error)
        source_abandon(checker->source, call->left->span, error);
    return check_as_number(call, number, type_integer(WORD, false));
}

static uint32_t stored_size(const Expr *expr)
{
    return expr->stored ? expr->stored->size : expr->type->size;
}

static Type *check_ntop(Checker *checker, Expr *call)
{
    Expr *address = last_argument(call);
    if (call->count > 1)
        check_number(checker, call->left);
    if (check_value(checker, address)->kind != TYPE_INTEGER &&
        (type_is_word(address->type) ||
         (stored_size(address) != IPV4_SIZE && stored_size(address) != IPV6_SIZE)))
        CHECK_FAIL(checker, address, "ntop takes an integer, or an array of 4 or 16 bytes");
    return type_new(checker->source, TYPE_IP_ADDRESS, WORD + IPV6_SIZE);
}

static void fill_ntop(Lowerer *lowerer, Expr *call, Operand place)
{
    Ir *ir = lowerer->scope.ir;
    Expr *address = last_argument(call);
    uint32_t size = type_is_word(address->type) ? IPV4_SIZE : stored_size(address);
    ir_store(ir, WORD, place,
             call->count > 1 ? lower_word(lowerer, call->left)
                             : ir_constant(size == IPV4_SIZE ? AF_INET : AF_INET6));
    lower_zero(lowerer, place, WORD, call->type->size);
    if (type_is_word(address->type))
        ir_store(ir, IPV4_SIZE, ir_plus(place, WORD), lower_word(lowerer, address));
    else
        lower_read_bytes(lowerer, ir_plus(place, WORD), ir_constant(size), 0,
                         lower_place(lowerer, address), false);
}

/* Gives its size, or 0 if it is no address. */
static uint32_t parse_address(const char *text, uint64_t words[2])
{
    return inet_pton(AF_INET, text, words) == 1    ? IPV4_SIZE
           : inet_pton(AF_INET6, text, words) == 1 ? IPV6_SIZE
                                                   : 0;
}

static Type *check_pton(Checker *checker, Expr *call)
{
    uint32_t size = parse_address(check_literal(checker, call->left), (uint64_t[2]){});
    if (!size)
        CHECK_FAIL(checker, call->left, "this is not an IP address");
    return type_array(checker->source, type_integer(1, false), size);
}

static void fill_pton(Lowerer *lowerer, Expr *call, Operand place)
{
    uint64_t words[2] = {};
    for (uint32_t at = 0; at < parse_address(call->left->string, words); at += WORD)
        ir_store(lowerer->scope.ir, WORD, ir_plus(place, at), ir_constant(words[at / WORD]));
}

static Type *check_mac(Checker *checker, Expr *call)
{
    if (!type_is_number(check_value(checker, call->left)) && stored_size(call->left) < MAC_SIZE)
        CHECK_FAIL(checker, call->left, "macaddr takes an array of 6 bytes, or its address");
    return type_new(checker->source, TYPE_MAC_ADDRESS, MAC_SIZE);
}

static void fill_mac(Lowerer *lowerer, Expr *call, Operand place)
{
    lower_zero(lowerer, place, 0, WORD);
    lower_read_bytes(lowerer, place, ir_constant(MAC_SIZE), 0, lower_pointee(lowerer, call->left),
                     false);
}

const Builtin conversion_builtins[] = {
    {"ksym", 1, 1, check_shown_as, lower_as_it_is, .detail = TYPE_KERNEL_SYMBOL},
    {"usym", 1, 1, check_shown_as, lower_user_symbol, .detail = TYPE_USER_SYMBOL,
     .uses = USES_USER_STACK},
    {"strftime", 2, 2, check_shown_as, lower_as_it_is, .detail = TYPE_TIME},
    {"strerror", 1, 1, check_shown_as, lower_as_it_is, .detail = TYPE_ERROR_TEXT},
    {"cgroup_path", 1, 1, check_shown_as, lower_as_it_is, .detail = TYPE_CGROUP_PATH},
    {"kptr", 1, 1, check_as_it_is, .lower = lower_as_it_is},
    {"uptr", 1, 1, check_as_it_is, .lower = lower_as_it_is},
    {"bswap", 1, 1, check_swap, .lower = lower_swap},
    {"kaddr", 1, 1, check_lookup, .detail = false},
    {"cgroupid", 1, 1, check_lookup, .detail = true},
    {"ntop", 1, 2, check_ntop, .fill = fill_ntop},
    {"pton", 1, 1, check_pton, .fill = fill_pton},
    {"macaddr", 1, 1, check_mac, .fill = fill_mac},
    {},
};
