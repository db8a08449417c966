/* Aggregates, and the functions that take a map. */
#include "lang/builtin.h"

enum { MOST_SPLITTING_BITS = 5, MOST_LINEAR_BUCKETS = 1000 };

static void set_shape(Checker *checker, Expr *call, ScriptMap *map, int64_t least, int64_t most,
                      int64_t step)
{
    if (map->aggregate == call->builtin->detail &&
        (map->least != least || map->most != most || map->step != step))
        CHECK_FAIL(checker, call, "%s has other buckets elsewhere", map->name);
    if (!map->value) {
        map->least = least;
        map->most = most;
        map->step = step;
    }
}

static void check_linear_shape(Checker *checker, Expr *call, ScriptMap *map)
{
    const int64_t far = INT64_MAX / 4;
    Expr *from = call->left->next, *to = from->next;
    int64_t least = check_constant(checker, from, -far, far);
    int64_t most = check_constant(checker, to, least + 1, far);
    int64_t step = check_constant(checker, to->next, 1, most - least);
    if ((most - least) / step > MOST_LINEAR_BUCKETS)
        CHECK_FAIL(checker, call, "this makes over %d buckets", MOST_LINEAR_BUCKETS);
    set_shape(checker, call, map, least, most, step);
}

static Type *check_aggregate(Checker *checker, Expr *call)
{
    Expr *target = checker->fed_map;
    checker->fed_map = nullptr;
    if (!target)
        CHECK_FAIL_ADVISING(checker, call,
                            source_format(checker->source, "As in  @x = %s;",
                                          source_text(checker->source, call->span)),
                            "%s() must be assigned straight to a map", call->text);
    Aggregate aggregate = call->builtin->detail;
    if (!call->left)
        return type_integer(WORD, false);
    bool is_signed = check_number(checker, call->left)->is_signed;
    if (aggregate == AGGREGATE_LHIST)
        check_linear_shape(checker, call, target->map);
    if (aggregate == AGGREGATE_HIST)
        set_shape(checker, call, target->map, 0, 0,
                  call->count > 1
                      ? check_constant(checker, call->left->next, 0, MOST_SPLITTING_BITS)
                      : 0);
    return type_integer(WORD, is_signed || aggregate > AGGREGATE_SUM);
}

/* As ir_is_nonzero, in one instruction fewer, for a value below 2^63. */
static Operand is_positive(Ir *ir, Operand value)
{
    return ir_compute(ir, BPF_RSH, ir_compute(ir, BPF_SUB, ir_constant(0), value), ir_constant(63));
}

/* Negative numbers, then each number below 2^bits, then 2^bits buckets for each power of two. */
static Operand logarithmic_bucket(Ir *ir, Operand value, uint64_t bits)
{
    Operand bucket = ir_copy(ir, ir_constant(0)), shift = ir_constant(0);
    IrLabel done = ir_label(ir);
    ir_jump_if(ir, BPF_JSLT, value, ir_constant(0), done);
    for (uint64_t step = 32; step; step /= 2) {
        Operand is_larger =
            is_positive(ir, ir_compute(ir, BPF_RSH, value, ir_constant(step + bits)));
        Operand more = ir_compute(ir, BPF_MUL, is_larger, ir_constant(step));
        value = ir_compute(ir, BPF_RSH, value, more);
        shift = ir_compute(ir, BPF_ADD, more, shift);
    }
    shift = ir_compute(ir, BPF_LSH, shift, ir_constant(bits));
    ir_move(ir, bucket, ir_plus(ir_compute(ir, BPF_ADD, shift, value), 1));
    ir_place(ir, done);
    return bucket;
}

static Operand linear_bucket(Ir *ir, Operand value, const ScriptMap *map)
{
    IrLabel done = ir_label(ir);
    Operand bucket = ir_copy(ir, ir_constant(0));
    ir_jump_if(ir, BPF_JSLT, value, ir_constant((uint64_t)map->least), done);
    ir_move(ir, bucket, ir_constant((uint64_t)((map->most - map->least) / map->step + 1)));
    ir_jump_if(ir, BPF_JSGE, value, ir_constant((uint64_t)map->most), done);
    Operand above = ir_compute(ir, BPF_SUB, value, ir_constant((uint64_t)map->least));
    ir_move(ir, bucket,
            ir_plus(ir_compute(ir, BPF_DIV, above, ir_constant((uint64_t)map->step)), 1));
    ir_place(ir, done);
    return bucket;
}

void builtin_lower_aggregate(Lowerer *lowerer, Expr *call, const ScriptMap *map, Operand bucket,
                             Operand value)
{
    Ir *ir = lowerer->scope.ir;
    Operand amount = call->left ? lower_word(lowerer, call->left) : ir_constant(1);
    if (map_is_histogram(map)) {
        ir_store(ir, WORD, bucket,
                 map->aggregate == AGGREGATE_HIST
                     ? logarithmic_bucket(ir, amount, (uint64_t)map->step)
                     : linear_bucket(ir, amount, map));
        amount = ir_constant(1);
    }
    ir_store(ir, WORD, value,
             ir_compute(ir, BPF_XOR, amount, ir_constant(extreme_mask(map->aggregate))));
    if (map->value_size > WORD)
        ir_store(ir, WORD, ir_plus(value, WORD), ir_constant(1));
}

/* delete(@x, key), as against delete(@x[key], @y[key]). */
static bool has_keys_apart(const Expr *call)
{
    return call->count > 1 && !call->left->left;
}

static Type *check_delete(Checker *checker, Expr *call)
{
    for (Expr *map = call->left; map; map = has_keys_apart(call) ? nullptr : map->next) {
        if (map->kind != EXPR_MAP)
            CHECK_FAIL(checker, map,
                       "delete takes a map and a key: delete(@x[1]) or delete(@x, 1)");
        check_keys(checker, map, has_keys_apart(call) ? map->next : map->left);
        check_whole_map(checker, &(Expr){EXPR_MAP, map->span, .text = map->text});
        map->map->has_deletions = true;
    }
    return type_integer(WORD, true);
}

/* Only sear knows which buckets a histogram has, and what a ticket stands for. */
static Operand lower_delete(Lowerer *lowerer, Expr *call)
{
    Ir *ir = lowerer->scope.ir;
    Operand failure = ir_constant(0);
    for (Expr *expr = call->left; expr; expr = has_keys_apart(call) ? nullptr : expr->next) {
        const ScriptMap *map = expr->map;
        Operand record = lower_room(lowerer, WORD + map->key_size), key = ir_plus(record, WORD);
        lower_key(lowerer, map, has_keys_apart(call) ? expr->next : expr->left, key);
        if (map->storage == STORAGE_USER_SPACE || map_is_histogram(map))
            failure = lower_send(lowerer, (Action){ACTION_DELETE, .map = map}, record,
                                 ir_constant(map->key->size), 0);
        else
            failure = IR_CALL(ir, map_delete_elem, ir_map(map->id), key);
    }
    return ir_plus(ir_compute(ir, BPF_ARSH, ir_extend(ir, failure, 32, true), ir_constant(63)), 1);
}

static Type *check_query(Checker *checker, Expr *call)
{
    check_whole_map(checker, call->left);
    if (call->count > 1)
        check_keys(checker, call->left, call->left->next);
    check_readable(checker, call->left);
    return type_integer(WORD, true);
}

static Operand lower_has_key(Lowerer *lowerer, Expr *call)
{
    Ir *ir = lowerer->scope.ir;
    IrLabel done = ir_label(ir);
    Operand found = lower_lookup(lowerer, call->left->map, call->left->next);
    Operand truth = ir_copy(ir, ir_constant(0));
    ir_jump_if(ir, BPF_JEQ, found, ir_constant(0), done);
    ir_move(ir, truth, ir_constant(1));
    ir_place(ir, done);
    return truth;
}

static Type *check_length(Checker *checker, Expr *call)
{
    if (call->left->kind != EXPR_MAP || call->left->left)
        CHECK_FAIL(checker, call->left, "len takes a whole map, such as @x");
    return check_query(checker, call);
}

/* The helper that visits a map's entries gives their number. */
static Operand lower_length(Lowerer *lowerer, Expr *call)
{
    Operand key, value;
    return lower_end_callback(lowerer, lower_begin_callback(lowerer, &key, &value),
                              call->left->map);
}

static Type *check_reset(Checker *checker, Expr *call)
{
    check_whole_map(checker, call->left);
    return type_void();
}

static Operand lower_reset(Lowerer *lowerer, Expr *call)
{
    if (!call->is_fused)
        lower_send(lowerer, (Action){call->builtin->detail, .map = call->left->map},
                   lower_room(lowerer, WORD), ir_constant(0), 0);
    return (Operand){};
}

const Builtin map_builtins[] = {
    {"count", 0, 0, check_aggregate, .detail = AGGREGATE_COUNT},
    {"sum", 1, 1, check_aggregate, .detail = AGGREGATE_SUM},
    {"min", 1, 1, check_aggregate, .detail = AGGREGATE_MIN},
    {"max", 1, 1, check_aggregate, .detail = AGGREGATE_MAX},
    {"avg", 1, 1, check_aggregate, .detail = AGGREGATE_AVG},
    {"stats", 1, 1, check_aggregate, .detail = AGGREGATE_STATS},
    {"hist", 1, 2, check_aggregate, .detail = AGGREGATE_HIST},
    {"lhist", 4, 4, check_aggregate, .detail = AGGREGATE_LHIST},
    {"delete", 1, MANY, check_delete, .lower = lower_delete},
    {"has_key", 2, MANY, check_query, .lower = lower_has_key},
    {"len", 1, 1, check_length, lower_length, .uses = USES_CALLBACKS},
    {"clear", 1, 1, check_reset, lower_reset, .detail = ACTION_CLEAR},
    {"zero", 1, 1, check_reset, lower_reset, .detail = ACTION_ZERO},
    {},
};

Aggregate builtin_aggregate(const Expr *expr)
{
    const Builtin *builtin = expr->kind == EXPR_CALL ? builtin_find(expr->text) : nullptr;
    return builtin && builtin->check == check_aggregate ? builtin->detail : AGGREGATE_NONE;
}

const char *aggregate_name(Aggregate aggregate)
{
    return map_builtins[aggregate - AGGREGATE_COUNT].name;
}
