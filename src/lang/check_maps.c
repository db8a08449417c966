#include "lang/builtin.h"

enum { MOST_MAPS = 1000 };

static ScriptMap *find_map(Checker *checker, Expr *expr)
{
    Script *script = checker->script;
    uint64_t key = name_key(expr->text, 0);
    if ((expr->map = map_get_pointer(&script->maps_by_name, key)))
        return expr->map;
    if (script->maps.count == MOST_MAPS)
        CHECK_FAIL(checker, expr, "the script has over %d maps", MOST_MAPS);
    expr->map = SOURCE_NEW(checker->source, ScriptMap);
    *expr->map =
        (ScriptMap){expr->text, expr->span, .id = FIRST_SCRIPT_MAP + (uint32_t)script->maps.count};
    expr->map->key_name = source_format(checker->source, "the key of %s", expr->text);
    vector_push(&script->maps, expr->map);
    map_put_pointer(&script->maps_by_name, key, expr->map);
    return expr->map;
}

static void require_assigned(Checker *checker, const Expr *expr)
{
    if (expr->map->is_assigned)
        return;
    source_begin_failing(checker->source);
    Spelling spelling = {.word = expr->text};
    vector_each(map, &checker->script->maps)
        spelling_consider(&spelling, (*map)->is_assigned ? (*map)->name : "");
    CHECK_FAIL_ADVISING(checker, expr, source_suggestion(checker->source, &spelling, ""),
                        "%s is never assigned", expr->text);
}

ScriptMap *check_whole_map(Checker *checker, Expr *expr)
{
    if (expr->kind != EXPR_MAP || expr->left)
        CHECK_FAIL(checker, expr, "this must be a whole map, such as @x");
    find_map(checker, expr);
    require_assigned(checker, expr);
    return expr->map;
}

void check_keys(Checker *checker, Expr *map, Expr *keys)
{
    find_map(checker, map);
    Type *key = check_tuple(checker, keys, true);
    if (key->count == 1 && keys->type->kind == TYPE_TUPLE)
        key = keys->type;
    check_learn(checker, &map->map->key, key, map, map->map->key_name);
}

void check_readable(Checker *checker, Expr *expr)
{
    ScriptMap *map = expr->map;
    map->is_read = true;
    require_assigned(checker, expr);
    if (!map->value && checker->mode == CHECK_SURVEY)
        CHECK_FAIL(checker, expr, "its type is not known yet");
    if (!map->value)
        check_learn(checker, &map->value, type_integer(WORD, true), expr, map->name);
    if (map->aggregate >= AGGREGATE_STATS)
        CHECK_FAIL(checker, expr, "%s is made by %s(), so it can only be printed or cleared whole",
                   map->name, aggregate_name(map->aggregate));
    if (map->key && type_holds_ticket(map->key))
        CHECK_FAIL_ADVISING(checker, expr,
                            "User stacks and symbols are worked out after the probe has run. Such "
                            "a map takes =, +=, ++, count() and the like.",
                            "a probe cannot read %s, whose key has a ustack or a usym", map->name);
}

Type *check_map_read(Checker *checker, Expr *expr)
{
    check_keys(checker, expr, expr->left);
    check_readable(checker, expr);
    return expr->map->value;
}

Type *check_map_assignment(Checker *checker, Expr *assignment)
{
    Expr *target = assignment->left, *value = assignment->right;
    ScriptMap *map = find_map(checker, target);
    checker->has_learnt |= !map->is_assigned;
    map->is_assigned = true;
    check_keys(checker, target, target->left);
    Aggregate aggregate = assignment->op ? AGGREGATE_NONE : builtin_aggregate(value);
    checker->fed_map = aggregate ? target : nullptr;
    Type *type = check_value(checker, value);
    if (map->value && map->aggregate != aggregate)
        CHECK_FAIL(checker, assignment, "%s is made by %s%s elsewhere", map->name,
                   map->aggregate ? aggregate_name(map->aggregate) : "plain assignment",
                   map->aggregate ? "()" : "");
    map->aggregate = aggregate;
    map->is_added_to |= aggregate || assignment->op;
    if (assignment->op) {
        target->type = map->value ? map->value : type_integer(WORD, true);
        type = check_operation(checker, assignment, target->type, type);
        type = map->value || type->kind == TYPE_POINTER ? type : target->type;
    }
    check_learn(checker, &map->value, type, assignment, map->name);
    bool only_adds = (assignment->op == OP_ADD || assignment->op == OP_SUBTRACT) &&
                     assignment == checker->statement && type->kind == TYPE_INTEGER;
    if (assignment->op && !only_adds)
        check_readable(checker, target);
    return !aggregate && type_is_word(map->value) ? map->value : type_void();
}
