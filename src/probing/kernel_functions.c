/* Points that are known by a function of the kernel: kprobes, fentry, and raw tracepoints. */
#include "base/intern.h"
#include "kernel/pmu.h"
#include "kernel/tracefs.h"
#include "probing/host.h"

#include <bpf/btf.h>

enum { MOST_TRAMPOLINE_ARGUMENTS = 12 };

static Argument argument_in_btf(const Search *search, const struct btf *btf, const char *name,
                                uint32_t type_id, uint32_t offset)
{
    const struct btf_type *type =
        btf__type_by_id(btf, (uint32_t)MAX(btf__resolve_type(btf, type_id), 0));
    bool is_typed = search->name->kind != PROBE_KPROBE && search->name->kind != PROBE_KRETPROBE;
    bool is_plain =
        btf_is_int(type) || btf_is_any_enum(type) || search->name->kind == PROBE_RAW_TRACEPOINT;
    return (Argument){name, is_plain ? ARGUMENT_IN_CONTEXT : ARGUMENT_TYPED_BY_KERNEL, offset,
                      .size = WORD, .btf_id = is_typed ? type_id : 0};
}

/* Gives the offset past the last. */
static uint32_t add_parameters(Search *search, Point *point, const struct btf *btf,
                               const struct btf_type *prototype, uint32_t first)
{
    uint32_t offset = 0;
    for (uint32_t i = first; i < btf_vlen(prototype); i++) {
        const struct btf_param *parameter = &btf_params(prototype)[i];
        search_add_argument(search, point,
                            argument_in_btf(search, btf,
                                            btf__name_by_offset(btf, parameter->name_off),
                                            parameter->type, offset));
        offset += whole_words((uint32_t)MAX(btf__resolve_size(btf, parameter->type), 1));
    }
    return offset;
}

static bool can_have_trampoline(const struct btf_type *prototype)
{
    uint32_t count = btf_vlen(prototype);
    return count <= MOST_TRAMPOLINE_ARGUMENTS && (!count || btf_params(prototype)[count - 1].type);
}

static Error *require_types(Search *search, const struct btf **btf)
{
    *btf = search->host->world.kernel_types(&search->host->world, 0);
    return *btf ? nullptr
                : error_new("%s needs the kernel's BTF, and it has none", search->name->provider);
}

Error *find_trampolines(Search *search)
{
    const struct btf *btf;
    TRY(require_types(search, &btf));
    if (!matches(search_part(search, 1), "vmlinux"))
        return error_advise(
            error_new("%s reaches only the kernel proper, and no module", search->name->provider),
            "A kprobe does.");
    const char *pattern = search_part(search, 0);
    for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
        const struct btf_type *function = btf__type_by_id(btf, id);
        const char *name = btf__name_by_offset(btf, function->name_off);
        if (!btf_is_func(function) || !matches(pattern, name))
            continue;
        const struct btf_type *prototype = btf__type_by_id(btf, function->type);
        if (has_wildcard(pattern) && !can_have_trampoline(prototype))
            continue;
        Point *point = search_add(search, HOOK_TRAMPOLINE, "%s", name);
        point->function = name;
        point->id = id;
        uint32_t end = add_parameters(search, point, btf, prototype, 0);
        if (probe_is_on_return(search->name->kind) && prototype->type)
            *(point->result = SOURCE_NEW(search->source, Argument)) =
                argument_in_btf(search, btf, "retval", prototype->type, end);
    }
    for (uint32_t id = 1; !search->count && id < btf__type_cnt(btf); id++)
        if (btf_is_func(btf__type_by_id(btf, id)))
            spelling_consider(&search->spelling,
                              btf__name_by_offset(btf, btf__type_by_id(btf, id)->name_off));
    return nullptr;
}

static Error *find_kprobes_matching(Search *search, const char *module, const char *pattern)
{
    AUTO_FCLOSE FILE *list = nullptr;
    TRY(tracefs_open("available_filter_functions", &list));
    AUTO(string_pool_deinit) StringPool seen = {};
    AUTO_FREE char *line = nullptr;
    for (size_t capacity = 0; getline(&line, &capacity, list) > 0;) {
        char *rest = line;
        const char *name = strsep(&rest, " \n"), *owner = "vmlinux";
        if (rest && *rest++ == '[')
            owner = strsep(&rest, "]");
        size_t count = seen.count;
        if (!matches(pattern, name) || !matches(module, owner) ||
            string_starts_with(name, "__ftrace_invalid") || string_pool_intern(&seen, name) < count)
            continue;
        Point *point = search_add(search, HOOK_KPROBE, "%s", name);
        point->function = strchr(point->name, ':') + 1;
    }
    return nullptr;
}

/* Scripts that time block I/O probe a pair of functions that most kernels now inline. A tracepoint
 * that is given the same request stands in for each, but only if the script spans both. */
static Error *find_stand_in(Search *search, const char *name)
{
    static const char *const stand_ins[][3] = {
        {"__blk_account_io_start", "block_io_start", "block_rq_issue"},
        {"__blk_account_io_done", "block_io_done", "block_rq_complete"}};
    array_each(row, stand_ins) {
        if (!string_equals(name, (*row)[0]) || !strstr(search->source->text, stand_ins[0][0]) ||
            !strstr(search->source->text, stand_ins[1][0]) || search->name->kind != PROBE_KPROBE)
            continue;
        Point *others = nullptr;
        Search trial = {search->host, search->source, search->name, .last = &others};
        TRY(find_kprobes_matching(&trial, "*",
                                  source_format(search->source, "*%s", name + strlen("__"))));
        AUTO(tracefs_events_deinit) TracefsEvents events = {};
        TRY(tracefs_find("block", (*row)[1], &events));
        if (others)
            return nullptr;
        Point *point = search_add(search, HOOK_RAW_TRACEPOINT, "%s", name);
        point->function = (*row)[events.count ? 1 : 2];
        point->remark = source_format(
            search->source, "%s is inlined in this kernel, so the tracepoint %s stands in", name,
            point->function);
        search_add_argument(search, point, (Argument){"", ARGUMENT_IN_CONTEXT, .size = WORD});
    }
    return nullptr;
}

/* Whether one function is there shows when it is attached to: listing them all is slow. */
Error *find_kprobes(Search *search)
{
    const char *module = search_part(search, 1), *name = search_part(search, 0);
    if (access(PMU_DIRECTORY "/kprobe", F_OK) != 0)
        return error_prefix(find_trampolines(search), "this kernel has no kprobes");
    if (has_wildcard(name))
        return find_kprobes_matching(search, module, name);
    TRY(find_stand_in(search, name));
    if (search->count)
        return nullptr;
    Point *point = search_add(search, HOOK_KPROBE, "%s", name);
    size_t length = strcspn(name, "+");
    point->function = source_format(search->source, "%.*s", (int)length, name);
    char *rest = "";
    if (name[length])
        point->offset = strtoull(name + length + 1, &rest, 0);
    if (*rest || (point->offset && search->name->kind == PROBE_KRETPROBE))
        return error_new("an offset is a number, and is only for a kprobe");
    return nullptr;
}

/* The function that calls a tracepoint's probes has its parameters, after one of its own. */
static void describe_raw_arguments(Search *search, Point *point)
{
    const struct btf *btf = search->host->world.kernel_types(&search->host->world, 0);
    static const char *const prefixes[] = {"__probestub_", "__traceiter_"};
    array_each(prefix, prefixes) {
        AUTO_FREE char *name = string_format("%s%s", *prefix, point->function);
        int id = btf && !point->arguments ? btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) : -1;
        if (id > 0)
            add_parameters(search, point, btf,
                           btf__type_by_id(btf, btf__type_by_id(btf, (uint32_t)id)->type), 1);
    }
}

Error *find_raw_tracepoints(Search *search)
{
    AUTO(tracefs_events_deinit) TracefsEvents events = {};
    if (!strchr(search_part(search, 0), '/'))
        TRY(tracefs_find("*", search_part(search, 0), &events));
    vector_each(event, &events) {
        if (string_starts_with(event->name, "syscalls:") ||
            string_starts_with(event->name, "ftrace:"))
            continue;
        Point *point = search_add(search, HOOK_RAW_TRACEPOINT, "%s", strchr(event->name, ':') + 1);
        point->function = strchr(point->name, ':') + 1;
        if (search->uses & USES_ARGS)
            describe_raw_arguments(search, point);
    }
    return nullptr;
}
