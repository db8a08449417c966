#include "lang/builtin.h"

enum { USUAL_STRING_SIZE = 254 };

static Type *refuse(Checker *checker, Expr *call)
{
    if (call->builtin->detail)
        CHECK_FAIL(checker, call, "%s() acts on the system, and sear only watches", call->text);
    CHECK_FAIL(checker, call, "sear has no %s()", call->text);
}

static const Builtin refused_builtins[] = {
    {"system", 0, MANY, refuse, .detail = true},
    {"signal", 0, MANY, refuse, .detail = true},
    {"override", 0, MANY, refuse, .detail = true},
    {"write_user", 0, MANY, refuse, .detail = true},
    {"path", 0, MANY, .check = refuse},
    {"skboutput", 0, MANY, .check = refuse},
    {"unwatch", 0, MANY, .check = refuse},
    {"percpu_kaddr", 0, MANY, .check = refuse},
    {"tseries", 0, MANY, .check = refuse},
    {"getopt", 0, MANY, .check = refuse},
    {},
};

static const Builtin *const tables[] = {task_builtins,       probe_builtins,  string_builtins,
                                        conversion_builtins, output_builtins, map_builtins,
                                        refused_builtins};

/* arg0, arg1 and so on share the row "arg". */
const Builtin *builtin_find(const char *name)
{
    size_t stem = strcspn(name, "0123456789");
    bool is_numbered = name[stem] && !name[stem + strspn(name + stem, "0123456789")];
    const char *wanted = !is_numbered                                    ? name
                         : stem == 3 && string_starts_with(name, "arg")  ? "arg0"
                         : stem == 4 && string_starts_with(name, "sarg") ? "sarg0"
                                                                         : name;
    array_each(table, tables)
        for (const Builtin *builtin = *table; builtin->name; builtin++)
            if (*builtin->name == *wanted && string_equals(builtin->name, wanted))
                return builtin;
    return nullptr;
}

const char *builtin_suggest(Source *source, const char *name, bool is_called)
{
    Spelling spelling = {.word = name};
    array_each(table, tables)
        for (const Builtin *builtin = *table; builtin->name; builtin++)
            if (is_called || builtin->is_value)
                spelling_consider(&spelling, builtin->name);
    return source_suggestion(source, &spelling,
                             is_called ? ""
                                       : "A variable's name starts with $, and a map's with @. "
                                         "For a header's macro, add a #define.");
}

uint32_t builtin_string_size(const Script *script)
{
    uint64_t chosen = script->options.settings.max_strlen;
    return (uint32_t)(chosen ? chosen : USUAL_STRING_SIZE) + 2;
}
