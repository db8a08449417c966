#include "lang/world.h"

typedef struct Provider {
    const char *name, *short_name;
    ProbeKind kind;
    uint8_t fewest_parts, most_parts;
    const char *example;
} Provider;

static const Provider providers[] = {
    {"BEGIN", "begin", PROBE_BEGIN, 0, 0, ""},
    {"END", "end", PROBE_END, 0, 0, ""},
    {"tracepoint", "t", PROBE_TRACEPOINT, 2, 2, ":sched:sched_switch"},
    {"rawtracepoint", "rt", PROBE_RAW_TRACEPOINT, 1, 2, ":sched_switch"},
    {"kprobe", "k", PROBE_KPROBE, 1, 2, ":vfs_read"},
    {"kretprobe", "kr", PROBE_KRETPROBE, 1, 2, ":vfs_read"},
    {"fentry", "f", PROBE_FENTRY, 1, 2, ":vfs_read"},
    {"fexit", "fr", PROBE_FEXIT, 1, 2, ":vfs_read"},
    {"kfunc", "", PROBE_FENTRY, 1, 2, ":vfs_read"},
    {"kretfunc", "", PROBE_FEXIT, 1, 2, ":vfs_read"},
    {"uprobe", "u", PROBE_UPROBE, 2, 2, ":./app:function"},
    {"uretprobe", "ur", PROBE_URETPROBE, 2, 2, ":./app:function"},
    {"usdt", "U", PROBE_USDT, 1, 3, ":./app:provider:name"},
    {"profile", "p", PROBE_PROFILE, 1, 2, ":hz:99"},
    {"interval", "i", PROBE_INTERVAL, 1, 2, ":s:1"},
    {"software", "s", PROBE_SOFTWARE, 1, 2, ":page-faults:100"},
    {"hardware", "h", PROBE_HARDWARE, 1, 2, ":cache-misses:1000000"},
};

const char *probe_kind_name(ProbeKind kind)
{
    const Provider *provider = providers;
    while (provider->kind != kind)
        provider++;
    return provider->name;
}

/* The last part takes all that is left, since a C++ name has colons of its own. */
static const char *take_part(Source *source, const char **rest, bool is_last)
{
    char *part = source_format(source, "%s", *rest), *end = part;
    for (bool is_quoted = false; **rest && (is_quoted || is_last || **rest != ':'); ++*rest) {
        is_quoted ^= **rest == '"';
        if (**rest != '"')
            *end++ = **rest;
    }
    *end = '\0';
    return part;
}

static Error *unknown_provider(Source *source, const char *word)
{
    if (strstr(word, "watchpoint") || string_equals(word, "iter") || string_equals(word, "self"))
        return error_new("sear has no %s probes", word);
    Spelling spelling = {.word = word};
    array_each(provider, providers)
        spelling_consider(&spelling, provider->name);
    return error_advise(error_new("there is no kind of probe called '%s'", word), "%s",
                        source_suggestion(source, &spelling,
                                          "A script is probes with actions, such as  "
                                          "tracepoint:sched:sched_switch { @ = count(); }"));
}

Error *probe_name_parse(Source *source, const char *text, bool is_partial, ProbeName *name)
{
    const char *word = take_part(source, &text, false);
    const Provider *found = nullptr;
    array_each(provider, providers)
        if (*word &&
            (string_equals(word, provider->name) || string_equals(word, provider->short_name)))
            found = provider;
    if (!found)
        return unknown_provider(source, word);
    *name = (ProbeName){found->kind, found->name, .span = name->span};
    bool is_in_program = found->kind == PROBE_UPROBE || found->kind == PROBE_URETPROBE;
    while (*text && name->part_count < found->most_parts) {
        text++;
        bool is_last = is_in_program && name->part_count == 1;
        if (is_last && string_starts_with(text, "cpp:"))
            text += strlen("cpp:");
        name->parts[name->part_count++] = take_part(source, &text, is_last);
    }
    if (*text || (name->part_count < found->fewest_parts && !is_partial))
        return error_advise(error_new("this probe has too %s parts", *text ? "many" : "few"),
                            "An example is %s%s.", found->name, found->example);
    return nullptr;
}
