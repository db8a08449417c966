#include "lang/check.h"

#include "lang/builtin.h"

enum { MOST_UNROLLED = 1000, MOST_VARIABLES = 1000, LARGEST_VALUE = 16 << 10 };

Type *check_learn(Checker *checker, Type **known, Type *type, const Expr *where, const char *what)
{
    Type *merged = *known ? type_merge(checker->source, *known, type) : type;
    if (!merged)
        CHECK_FAIL(checker, where, "%s is %s elsewhere, and %s here", what,
                   check_type_name(checker, *known), check_type_name(checker, type));
    if (merged->size > LARGEST_VALUE)
        CHECK_FAIL(checker, where, "%s would take over %d KB", what, LARGEST_VALUE >> 10);
    checker->has_learnt |= merged != *known;
    return *known = merged;
}

/* Of several with one name, the one in the innermost open block; else the latest. */
static Variable *find_variable(const Checker *checker, const char *name)
{
    Variable *latest = map_get_pointer(&checker->program->by_name, name_key(name, 0)),
             *found = latest;
    while (found && found->is_out_of_scope)
        found = found->hidden;
    return found ? found : latest;
}

static void bring_into_scope(Checker *checker, Variable *variable)
{
    variable->is_known = true;
    variable->is_out_of_scope = false;
    variable->block_depth = checker->block_depth;
    variable->next_in_scope = checker->in_scope;
    checker->in_scope = variable;
}

/* The same variable as on the last survey, so that its type only grows. */
static Variable *declare(Checker *checker, Expr *expr)
{
    if (checker->is_in_predicate)
        CHECK_FAIL(checker, expr, "a predicate cannot have variables");
    Program *program = checker->program;
    Variable *found = map_get_pointer(&program->by_declaration, (uintptr_t)expr);
    if (!found && program->by_declaration.count == MOST_VARIABLES)
        CHECK_FAIL(checker, expr, "the probe has over %d variables", MOST_VARIABLES);
    if (!found) {
        found = SOURCE_NEW(checker->source, Variable);
        *found = (Variable){expr->text, .declaration = expr, .next = program->variables};
        map_put_pointer(&program->by_declaration, (uintptr_t)expr, program->variables = found);
    }
    Variable *other = find_variable(checker, expr->text);
    found->hidden = other && !other->is_out_of_scope ? other : nullptr;
    map_put_pointer(&program->by_name, name_key(expr->text, 0), found);
    bring_into_scope(checker, found);
    return expr->variable = found;
}

Type *check_variable(Checker *checker, Expr *expr)
{
    Variable *variable = expr->variable = find_variable(checker, expr->text);
    if (!variable) {
        source_begin_failing(checker->source);
        Spelling spelling = {.word = expr->text};
        list_each(other, checker->program->variables)
            spelling_consider(&spelling, other->is_known ? other->name : "");
        CHECK_FAIL_ADVISING(checker, expr,
                            source_suggestion(checker->source, &spelling,
                                              "A variable lasts for one run of one probe. To keep "
                                              "a value, use a map, such as @x[tid]."),
                            "%s has not been assigned", expr->text);
    }
    variable->needs_zeroing |= variable->is_out_of_scope;
    if (!variable->type && checker->mode == CHECK_SURVEY)
        CHECK_FAIL(checker, expr, "its type is not known yet");
    if (!variable->type)
        check_learn(checker, &variable->type, type_integer(WORD, true), expr, expr->text);
    return variable->type;
}

static Type *learn_variable(Checker *checker, Expr *target, Type *type)
{
    Variable *variable = target->variable;
    if (variable->has_fixed_type && variable->type && type_is_number(type) &&
        type_is_number(variable->type))
        return target->type = variable->type;
    return target->type = check_learn(checker, &variable->type, type, target, target->text);
}

Type *check_assignment(Checker *checker, Expr *expr)
{
    bool is_inner = expr != checker->statement;
    checker->program->has_inner_assignments |= is_inner;
    Expr *target = expr->left;
    if (target->kind == EXPR_MAP)
        return check_map_assignment(checker, expr);
    Type *type = check_value(checker, expr->right);
    Variable *variable = target->variable = find_variable(checker, target->text);
    if (expr->op && !variable) { /* It starts from 0. */
        variable = declare(checker, target);
        variable->needs_zeroing = true;
        learn_variable(checker, target, type_integer(WORD, true));
    }
    if (expr->op)
        type = check_operation(checker, expr, check_expression(checker, target), type);
    if (!variable || (variable->is_out_of_scope && variable->type &&
                      !type_merge(checker->source, variable->type, type)))
        variable = declare(checker, target);
    if (variable->is_out_of_scope)
        bring_into_scope(checker, variable);
    variable->needs_zeroing |= is_inner;
    type = learn_variable(checker, target, type);
    return type_is_word(type) ? type : type_void();
}

static void check_let(Checker *checker, const Statement *let)
{
    Type *type = let->value ? check_value(checker, let->value) : nullptr;
    Variable *variable = declare(checker, let->variable);
    if (let->variable->named_type) {
        variable->has_fixed_type = true;
        type_table_require(&checker->script->types, let->variable->named_type, let->span);
        check_learn(checker, &variable->type, let->variable->named_type, let->variable,
                    variable->name);
    }
    if (type)
        learn_variable(checker, let->variable, type);
}

static void check_for(Checker *checker, const Statement *loop)
{
    Type *type = type_integer(WORD, true);
    if (loop->kind == STATEMENT_FOR_RANGE) {
        check_number(checker, loop->value);
        check_number(checker, loop->limit);
    } else {
        const ScriptMap *map = check_whole_map(checker, loop->value);
        check_readable(checker, loop->value);
        if (!map->key || !map->key->count)
            CHECK_FAIL(checker, loop->value, "%s has no keys to go through", map->name);
        type = type_new(checker->source, TYPE_TUPLE, 0);
        type_add_member(checker->source, type,
                        map->key->count == 1 ? map->key->fields->type : map->key);
        type_add_member(checker->source, type, map->value);
    }
    checker->block_depth++;
    declare(checker, loop->variable);
    checker->block_depth--;
    learn_variable(checker, loop->variable, type);
}

typedef struct Heading {
    Checker *checker;
    const Statement *statement;
} Heading;

/* All of a statement but its blocks. */
static void check_heading(void *context)
{
    Checker *checker = ((Heading *)context)->checker;
    const Statement *statement = ((Heading *)context)->statement;
    checker->statement = statement->kind == STATEMENT_EXPRESSION ? statement->value : nullptr;
    checker->fed_map = nullptr;
    switch (statement->kind) {
    case STATEMENT_EXPRESSION:
        check_expression(checker, statement->value);
        break;
    case STATEMENT_LET:
        check_let(checker, statement);
        break;
    case STATEMENT_IF:
    case STATEMENT_WHILE:
        check_condition(checker, statement->value);
        break;
    case STATEMENT_UNROLL:
        check_constant(checker, statement->value, 0, MOST_UNROLLED);
        break;
    case STATEMENT_FOR_RANGE:
    case STATEMENT_FOR_MAP:
        check_for(checker, statement);
        break;
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE:
        if (!checker->loop_depth)
            CHECK_FAIL(checker, statement, "this is not in a loop");
        break;
    case STATEMENT_RETURN:
        break;
    }
}

static void attempt_heading(Checker *checker, const Statement *statement)
{
    Heading heading = {checker, statement};
    if (checker->mode == CHECK_STRICTLY)
        check_heading(&heading);
    else
        source_try(checker->source, check_heading, &heading);
}

static void check_block(Checker *checker, const Statement *first)
{
    checker->block_depth++;
    list_each(statement, first) {
        attempt_heading(checker, statement);
        bool is_loop = statement->kind >= STATEMENT_WHILE && statement->kind <= STATEMENT_FOR_MAP;
        checker->program->has_loops |=
            statement->kind == STATEMENT_WHILE || statement->kind == STATEMENT_FOR_RANGE;
        checker->loop_depth += is_loop;
        if (is_loop || statement->kind == STATEMENT_IF)
            check_block(checker, statement->body);
        checker->loop_depth -= is_loop;
        if (statement->otherwise)
            check_block(checker, statement->otherwise);
    }
    for (Variable *last; (last = checker->in_scope) && last->block_depth >= checker->block_depth;
         checker->in_scope = last->next_in_scope)
        last->is_out_of_scope = true;
    checker->block_depth--;
}

bool check_program(Script *script, Program *program, CheckMode mode)
{
    Checker checker = {script, &script->source, program, mode, .is_in_predicate = true};
    list_each(variable, program->variables)
        variable->is_known = false;
    map_deinit(&program->by_name);
    if (program->probe->predicate)
        attempt_heading(&checker, &(Statement){STATEMENT_IF, .value = program->probe->predicate});
    checker.is_in_predicate = false;
    check_block(&checker, program->probe->body);
    return checker.has_learnt;
}
