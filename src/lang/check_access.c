#include "lang/builtin.h"
#include "lang/parser.h"

bool expr_is_foreign(const Expr *expr)
{
    bool is_part = (expr->kind == EXPR_FIELD && !expr->argument) || expr->kind == EXPR_INDEX;
    return expr->kind == EXPR_DEREFERENCE ||
           (is_part && (type_is_number(expr->left->type) || expr_is_foreign(expr->left)));
}

/* Gives the type of the value that is read from memory of that type. */
static Type *reading(Checker *checker, Expr *expr, Type *stored)
{
    type_table_require(&checker->script->types, stored, expr->span);
    expr->stored = stored;
    if (stored->kind != TYPE_ARRAY || !stored->element->is_character)
        return stored;
    uint32_t longest = builtin_string_size(checker->script);
    return type_new(checker->source, TYPE_STRING,
                    stored->count ? MIN(stored->count + 1, longest) : longest);
}

/* A tracepoint's format says how large each field really is, whatever its declaration. */
static Type *declared_type(Checker *checker, const Argument *argument)
{
    const char *declaration = argument->declaration;
    if (!declaration || !strpbrk(declaration, "*["))
        return type_integer(argument->size, argument->is_signed);
    Type *type = parse_declaration(&checker->script->types, declaration);
    if (type && type->size == argument->size)
        return type;
    if (!strchr(declaration, '['))
        return type_pointer(checker->source, type_void());
    return type_array(checker->source,
                      strstr(declaration, "char") && !strstr(declaration, "unsigned")
                          ? type_character()
                          : type_integer(1, false),
                      argument->size);
}

Type *check_argument(Checker *checker, Expr *expr, Argument *argument)
{
    expr->argument = argument;
    if (argument->kind == ARGUMENT_UNREADABLE)
        CHECK_FAIL(checker, expr, "sear cannot tell where %s keeps this",
                   check_point(checker)->name);
    if (argument->kind == ARGUMENT_DYNAMIC_STRING)
        return type_new(checker->source, TYPE_STRING, builtin_string_size(checker->script));
    if (!argument->type)
        argument->type = argument->btf_id
                             ? type_table_from_btf(&checker->script->types, argument->btf_id)
                             : declared_type(checker, argument);
    return reading(checker, expr, argument->type);
}

static Type *check_named_argument(Checker *checker, Expr *expr)
{
    const Point *point = check_point(checker);
    Spelling spelling = {.word = expr->text};
    const char *names = nullptr;
    list_each(argument, point->arguments)
        if (string_equals(argument->name, expr->text))
            return check_argument(checker, expr, argument);
    source_begin_failing(checker->source);
    list_each(argument, point->arguments) {
        spelling_consider(&spelling, argument->name);
        if (*argument->name)
            names =
                source_format(checker->source, "%s %s", names ? names : "It has:", argument->name);
    }
    const char *otherwise =
        names ? names
        : point->origin->kind == PROBE_KPROBE
            ? "Use arg0, arg1 and so on; or an fentry probe, which knows their names."
        : point->origin->kind == PROBE_UPROBE ? "Use arg0, arg1 and so on; or build it with -g."
        : point->origin->kind == PROBE_USDT   ? "Use arg0, arg1 and so on."
                                              : "";
    CHECK_FAIL_ADVISING(checker, expr, source_suggestion(checker->source, &spelling, otherwise),
                        "%s has no argument '%s'", point->name, expr->text);
}

static Field field_of(Checker *checker, const Expr *expr, Type *whole, const char *name)
{
    Type *record = whole->kind == TYPE_POINTER ? whole->element : whole;
    if (record->kind != TYPE_RECORD)
        CHECK_FAIL_ADVISING(checker, expr,
                            type_is_number(whole) ? "Cast it first, as in ((struct file *)arg0)."
                                                  : "",
                            "%s has no fields", check_type_name(checker, whole));
    type_table_require(&checker->script->types, record, expr->span);
    const Field *field = type_table_field(&checker->script->types, record, name);
    if (field)
        return *field;
    source_begin_failing(checker->source);
    Spelling spelling = {.word = name};
    type_suggest_fields(record, &spelling);
    const char *record_name = check_type_name(checker, record);
    const char *listing =
        source_format(checker->source, "sear bpf -lv '%s' lists them.", record_name);
    CHECK_FAIL_ADVISING(checker, expr, source_suggestion(checker->source, &spelling, listing),
                        "%s has no field '%s'", record_name, name);
}

static Type *check_member(Checker *checker, Expr *expr)
{
    Type *tuple = check_value(checker, expr->left);
    if (tuple->kind != TYPE_TUPLE || expr->number >= tuple->count)
        CHECK_FAIL(checker, expr, "%s has no member %s", check_type_name(checker, tuple),
                   expr->text);
    const Field *member = tuple->fields;
    for (uint64_t i = 0; i < expr->number; i++)
        member = member->next;
    expr->field = *member;
    return member->type;
}

static Type *check_element(Checker *checker, Expr *expr)
{
    Type *whole = check_value(checker, expr->left);
    whole = expr->left->stored ? expr->left->stored : whole;
    check_number(checker, expr->right);
    Type *element = whole->kind == TYPE_STRING ? type_character() : whole->element;
    if (!element || element->kind == TYPE_VOID)
        CHECK_FAIL(checker, expr, "%s has no elements", check_type_name(checker, whole));
    uint32_t count = whole->kind == TYPE_STRING ? whole->size : whole->count;
    bool is_open = whole->kind == TYPE_POINTER || (count <= 1 && expr_is_foreign(expr));
    if (!is_open && expr->right->is_constant && expr->right->constant >= count)
        CHECK_FAIL(checker, expr->right, "there are only %u elements", count);
    return reading(checker, expr, element);
}

static Type *check_measure(Checker *checker, Expr *expr)
{
    Type *type = expr->left ? check_value(checker, expr->left) : expr->named_type;
    type = expr->left && expr->left->stored ? expr->left->stored : type;
    type_table_require(&checker->script->types, type, expr->span);
    uint64_t measure = expr->kind == EXPR_SIZE ? type->size : 0;
    char *path = expr->text ? source_format(checker->source, "%s", expr->text) : nullptr;
    while (path) {
        Field field = field_of(checker, expr, type, strsep(&path, "."));
        measure += field.offset;
        type = field.type;
    }
    return check_as_number(expr, measure, type_integer(WORD, false));
}

Type *check_access(Checker *checker, Expr *expr)
{
    switch (expr->kind) {
    case EXPR_FIELD:
        if (expr->left->kind == EXPR_NAME && string_equals(expr->left->text, "args"))
            return check_named_argument(checker, expr);
        expr->field = field_of(checker, expr, check_value(checker, expr->left), expr->text);
        return reading(checker, expr, expr->field.type);
    case EXPR_MEMBER:
        return check_member(checker, expr);
    case EXPR_INDEX:
        return check_element(checker, expr);
    case EXPR_DEREFERENCE: {
        Type *target = check_number(checker, expr->left)->element;
        return reading(checker, expr,
                       target && target->kind != TYPE_VOID ? target : type_integer(WORD, false));
    }
    default:
        return check_measure(checker, expr);
    }
}
