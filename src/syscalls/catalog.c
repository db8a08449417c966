#include "syscalls/catalog.h"

#include "base/intern.h"
#include "base/map.h"
#include "base/spelling.h"
#include "base/text.h"
#include "syscalls/signatures.h"

#include <fnmatch.h>

enum { FIRST_COMMON_NUMBER = 451 };

/* These two go by a call's arguments. Those of call_classes follow. */
enum { CLASS_FILE = 1, CLASS_DESCRIPTOR = 2, FIRST_LISTED_CLASS = 2 };

static const char *const numbered[2][RULES_PER_WIDTH] = {{
#include "calls_64.h"
                                                         },
                                                         {
#ifdef __x86_64__
#include "calls_32.h"
#else
                                                             nullptr
#endif
                                                         }};

/* Newer than some kernel headers. Every machine gives them the same numbers. */
static const char *const recent[] = {
    "cachestat",         "fchmodat2",         "map_shadow_stack", "futex_wake",
    "futex_wait",        "futex_requeue",     "statmount",        "listmount",
    "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
    "setxattrat",        "getxattrat",        "listxattrat",      "removexattrat",
    "open_tree_attr",    "file_getattr",      "file_setattr"};

static void parse_parameters(Signature *signature, char *text)
{
    for (char *word; (word = strsep(&text, " ")) && *word;) {
        char *name = strsep(&word, ":");
        const Kind *kind = kind_of_argument(name, word);
        signature->parameters[signature->count++] = (Parameter){name, kind};
        signature->classes |= kind->shape == SHAPE_PATH ? CLASS_FILE
                              : kind->shape == SHAPE_FILE || kind->shape == SHAPE_PAIR
                                  ? CLASS_DESCRIPTOR
                                  : 0;
    }
}

static uint64_t key_of(const char *name)
{
    return XXH3_64bits(name, strlen(name));
}

/* A name with no brackets adds a class to a call that has been described already. */
static void parse_class(Arena *memory, size_t class, Map *by_name)
{
    for (char *at =
             arena_string(memory, call_classes[class].calls, strlen(call_classes[class].calls));
         at && *at;) {
        bool is_described = at[strcspn(at, "( ")] == '(';
        const char *name = strsep(&at, "( ");
        if (is_described) {
            Signature fresh = {.name = name};
            parse_parameters(&fresh, strsep(&at, ")"));
            const char *result = strsep(&at, " ");
            fresh.result = *result ? kind_of_argument("", result + 1) : nullptr;
            fresh.classes |=
                fresh.result && fresh.result->shape == SHAPE_FILE ? CLASS_DESCRIPTOR : 0;
            map_put_pointer(by_name, key_of(name), arena_copy(memory, &fresh, sizeof fresh));
        }
        ((Signature *)map_get_pointer(by_name, key_of(name)))->classes |=
            1U << (FIRST_LISTED_CLASS + class);
    }
}

/* A 32-bit call splits an offset in two, and lays out times, lists and old calls in its own way. */
static bool holds_for_32_bits(const Signature *signature)
{
    for (size_t i = 0; i < signature->count; i++)
        if (signature->parameters[i].kind->shape == SHAPE_OFFSET ||
            signature->parameters[i].kind->shape == SHAPE_TIME)
            return false;
    return !string_equals(signature->name, "select");
}

static Signature describe(Arena *memory, const char *name, bool is_32_bit, const Signature *known)
{
    static const char *const plain_names[] = {"arg0", "arg1", "arg2", "arg3", "arg4", "arg5"};
    Signature signature = {.count = ARGUMENT_COUNT, .classes = known ? known->classes : 0};
    for (size_t i = 0; i < ARGUMENT_COUNT; i++)
        signature.parameters[i] = (Parameter){plain_names[i], kind_of_argument("", nullptr)};
    if (known && (!is_32_bit || holds_for_32_bits(known)))
        signature = *known;
    AUTO_FREE char *frame =
        string_format("%s%s()", name ? name : "syscall", is_32_bit ? "@32" : "");
    signature.frame = arena_string(memory, frame, strlen(frame));
    signature.name = name ? arena_string(memory, frame, strlen(frame) - 2) : nullptr;
    signature.is_wanted = true;
    return signature;
}

Catalog *catalog_create()
{
    Catalog *catalog = NEW(Catalog);
    AUTO(map_deinit) Map by_name = {};
    for (size_t class = 0; call_classes[class].name; class++)
        parse_class(&catalog->text, class, &by_name);
    for (uint32_t index = 0; index < LENGTH(catalog->calls); index++) {
        uint32_t number = index % RULES_PER_WIDTH;
        const char *name = number - FIRST_COMMON_NUMBER < LENGTH(recent)
                               ? recent[number - FIRST_COMMON_NUMBER]
                               : numbered[index / RULES_PER_WIDTH][number];
        catalog->calls[index] = describe(&catalog->text, name, index >= RULES_PER_WIDTH,
                                         name ? map_get_pointer(&by_name, key_of(name)) : nullptr);
    }
    return catalog;
}

void catalog_destroy(Catalog *catalog)
{
    arena_deinit(&catalog->text);
    free(catalog);
}

static Error *find_class(const char *name, uint32_t *bit)
{
    AUTO_VECTOR Buffer all = {};
    name = string_equals(name, "net") ? "network" : name;
    *bit = string_equals(name, "file")   ? CLASS_FILE
           : string_equals(name, "desc") ? CLASS_DESCRIPTOR
                                         : 0;
    for (size_t class = 0; call_classes[class].name; class++) {
        *bit |=
            string_equals(name, call_classes[class].name) ? 1U << (FIRST_LISTED_CLASS + class) : 0;
        BUFFER_PUT(&all, " %", call_classes[class].name);
    }
    return *bit ? nullptr
                : error_advise(error_new("no class of calls is named %%%s", name),
                               "There are %%file %%desc%s.", buffer_string(&all));
}

/* A few calls have other names as tracepoints. */
static bool matches(const char *pattern, const char *full_name)
{
    static const char *const others[][2] = {{"stat", "newstat"},        {"lstat", "newlstat"},
                                            {"fstat", "newfstat"},      {"uname", "newuname"},
                                            {"sendfile", "sendfile64"}, {"umount2", "umount"}};
    AUTO_FREE char *name = allocated(strndup(full_name, strcspn(full_name, "@")));
    array_each(other, others)
        if (string_equals(name, (*other)[0]) && string_equals(pattern, (*other)[1]))
            return true;
    return fnmatch(pattern, name, 0) == 0;
}

/* One that only other machines have is no mistake. */
static Error *check_absent(const Catalog *catalog, const char *pattern)
{
    AUTO_FREE char *described = string_format("%s(", pattern);
    for (const CallClass *class = call_classes; class->name; class++)
        for (const char *at = class->calls; (at = strstr(at, described)); at++)
            if (at == class->calls || at[-1] == ' ')
                return nullptr;
    Spelling spelling = {.word = pattern};
    for (size_t number = 0; number < RULES_PER_WIDTH; number++)
        if (catalog->calls[number].name)
            spelling_consider(&spelling, catalog->calls[number].name);
    AUTO_FREE char *suggestion = spelling_finish(&spelling);
    return error_advise(
        error_new("no system call matches '%s'", pattern), "%s",
        suggestion
            ? suggestion
            : "-e takes names, numbers, patterns such as 'open*', and classes such as %file.");
}

static Error *choose(Catalog *catalog, const char *pattern, bool is_wanted)
{
    uint32_t class = 0;
    uint64_t number = UINT64_MAX;
    if (*pattern == '%')
        TRY(find_class(pattern + 1, &class));
    bool is_any = string_equals(pattern, "all") || string_equals(pattern, "*"), has_matched = false;
    bool is_number = text_parse_number(pattern, &number) && number < RULES_PER_WIDTH - 1;
    array_each(call, catalog->calls) {
        if (is_any || call->classes & class || (is_number && call == &catalog->calls[number]) ||
            (call->name && matches(pattern, call->name))) {
            call->is_wanted = is_wanted;
            has_matched = true;
        }
    }
    return has_matched ? nullptr : check_absent(catalog, pattern);
}

/* What is left of a system call's tracepoint, or of anything with no colon; otherwise null. */
static const char *call_pattern(const char *item)
{
    static const char *const prefixes[] = {"syscalls:sys_enter_", "syscalls:sys_exit_",
                                           "syscalls:sys_*_"};
    array_each(prefix, prefixes)
        if (string_starts_with(item, *prefix))
            return item + strlen(*prefix);
    return string_starts_with(item, "syscalls:") || string_starts_with(item, "raw_syscalls:")
               ? "all"
           : strchr(item, ':') ? nullptr
                               : item;
}

Error *catalog_choose(Catalog *catalog, const char *list, StringList *others)
{
    AUTO_FREE char *copy =
        string_copy(list + (string_starts_with(list, "trace=") ? strlen("trace=") : 0));
    bool is_wanted = true;
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        is_wanted &= *item != '!';
        item += *item == '!';
        array_each(call, catalog->calls)
            call->is_wanted &= catalog->has_choice || !is_wanted;
        catalog->has_choice = true;
        if (call_pattern(item))
            TRY(choose(catalog, call_pattern(item), is_wanted));
        else if (is_wanted)
            vector_push(others, string_copy(item));
    }
    return nullptr;
}

void catalog_fill_rules(const Catalog *catalog, bool with_buffers, CallRule *rules)
{
    array_each(call, catalog->calls) {
        CallRule *rule = &rules[call - catalog->calls];
        *rule = (CallRule){call->is_wanted,
                           .fate = string_starts_with(call->frame, "execve") ? REPLACES_PROGRAM
                                   : string_starts_with(call->frame, "exit") ? NEVER_RETURNS
                                                                             : RETURNS};
        for (size_t i = 0; i < call->count; i++)
            if (call->parameters[i].kind->shape != SHAPE_BYTES || with_buffers)
                rule->copies[i] = (uint8_t)call->parameters[i].kind->copy;
    }
}

void catalog_append_name(const Catalog *catalog, uint32_t number, bool is_32_bit, Buffer *text)
{
    const char *name = catalog_find(catalog, number, is_32_bit)->name;
    if (name)
        buffer_append_string(text, name);
    else
        buffer_format(text, "syscall_%u%s", number, is_32_bit ? "@32" : "");
}
