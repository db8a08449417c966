/* Text that is not a profile. */
#include "fuzz.h"

#include "kernel/event_parser.h"
#include "lang/script.h"
#include "view/causal_report.h"
#include "view/json.h"

#include <bpf/btf.h>
#include <errno.h>

void fuzz_coz(Bytes bytes)
{
    AUTO(input_deinit) Input input = {.descriptor = fuzz_file(bytes)};
    AUTO(results_deinit) Results results = {};
    if (!fuzz_succeeds(results_read(&results, &input, nullptr)) || !results.points.count)
        return;
    AUTO(causal_report_deinit) CausalReport report;
    causal_report_init(&report, &results, estimates_point_named(&results, nullptr));
    if (!report.estimates.count)
        return;
    causal_report_print(fuzz_sink(), &report, true);
    causal_page_print(fuzz_sink(), &report);
    json_print(fuzz_sink(), causal_report_json(&report));
}

void fuzz_events(Bytes bytes)
{
    AUTO_FREE char *text = fuzz_text(bytes);
    AUTO(event_specs_deinit) EventSpecList specs = {};
    if (!fuzz_succeeds(event_parser_parse(&specs, text, "pmus")))
        return;
    vector_each(spec, &specs) {
        event_spec_on_cpu(spec, 0, &(struct perf_event_attr){});
        event_spec_mark_user_only(spec);
    }
}

static Argument *made_up_arguments(Source *source)
{
    static const Argument known[] = {
        {"fd", ARGUMENT_IN_CONTEXT, 16, .size = 4, .is_signed = true, .declaration = "int"},
        {"filename", ARGUMENT_OF_CALL, .number = 1, .size = 8, .declaration = "const char *"},
        {"task", ARGUMENT_TYPED_BY_KERNEL, .size = 8, .declaration = "struct task_struct *"},
        {"comm", ARGUMENT_IN_CONTEXT, 24, .size = 16, .declaration = "char[16]"},
        {"name", ARGUMENT_DYNAMIC_STRING, 8, .size = 4, .declaration = "char *"},
        {"ret", ARGUMENT_POINTED_AT, 8, -8, 16, 4, .size = 8, .declaration = "long"},
        {"three", ARGUMENT_CONSTANT, .number = 3, .size = 8, .declaration = "long"},
        {"gone", ARGUMENT_UNREADABLE, .size = 8, .declaration = "long"},
    };
    Argument *arguments = arena_copy(&source->memory, known, sizeof known);
    for (size_t i = 1; i < LENGTH(known); i++)
        arguments[i - 1].next = &arguments[i];
    return arguments;
}

static Error *find_points(World *, Source *source, const ProbeName *name, unsigned, Point **points)
{
    static const Hook hooks[PROBE_KIND_COUNT] = {
        HOOK_NONE,   HOOK_NONE,       HOOK_TRACEPOINT, HOOK_RAW_TRACEPOINT, HOOK_KPROBE,
        HOOK_KPROBE, HOOK_TRAMPOLINE, HOOK_TRAMPOLINE, HOOK_UPROBE,         HOOK_UPROBE,
        HOOK_UPROBE, HOOK_COUNTER,    HOOK_COUNTER,    HOOK_COUNTER,        HOOK_COUNTER};
    const char *last = name->part_count ? name->parts[name->part_count - 1] : "";
    if (string_equals(last, "none"))
        return error_system(ENOENT, "nothing matches");
    Hook hook = hooks[name->kind];
    if (hook == HOOK_TRACEPOINT && string_starts_with(last, "sys_"))
        hook = string_starts_with(last, "sys_exit") ? HOOK_CALL_EXIT : HOOK_CALL_ENTRY;
    for (int count = strchr(last, '*') ? 2 : 1; count; count--, points = &(*points)->next) {
        *points = SOURCE_NEW(source, Point);
        **points = (Point){name, name->provider, last, .hook = hook, .path = "program"};
        if (hook != HOOK_NONE && hook != HOOK_KPROBE && hook != HOOK_COUNTER)
            (*points)->result = (*points)->arguments = made_up_arguments(source);
    }
    return nullptr;
}

static const struct btf *kernel_types(World *, size_t index)
{
    static struct btf *types;
    if (!types) {
        types = allocated(btf__new_empty());
        int number = btf__add_int(types, "int", 4, BTF_INT_SIGNED);
        int name = btf__add_array(types, number, btf__add_int(types, "char", 1, BTF_INT_CHAR), 16);
        int pointer = btf__add_ptr(types, name + 2);
        btf__add_struct(types, "task_struct", 40);
        btf__add_field(types, "pid", number, 0, 0);
        btf__add_field(types, "tgid", number, 32, 0);
        btf__add_field(types, "real_parent", pointer, 64, 0);
        btf__add_field(types, "comm", name, 128, 0);
        btf__add_field(types, "flags", number, 259, 7);
        btf__add_typedef(types, "pid_t", number);
        btf__add_enum(types, "state", 4);
        btf__add_enum_value(types, "TCP_CLOSE", 7);
    }
    return index ? nullptr : types;
}

static Type *program_type(World *, Source *, const char *, bool)
{
    return nullptr;
}

static Error *look_up(World *, const char *name, uint64_t *number)
{
    return (*number = strlen(name)) ? nullptr : error_new("it has no name");
}

static Error *elf_address(World *world, const char *path, const char *symbol, uint64_t *address,
                          uint64_t *size)
{
    *size = strlen(symbol);
    return look_up(world, path, address);
}

/* From text to instructions, for a made-up machine that the size picks. */
void fuzz_bpf(Bytes bytes)
{
    bool is_new = bytes.size & 1;
    World world = {bytes.size & 2 ? &arch_arm64 : &arch_x86_64,
                   is_new,
                   is_new,
                   2,
                   is_new,
                   find_points,
                   kernel_types,
                   program_type,
                   look_up,
                   elf_address,
                   look_up};
    AUTO_FREE char *text = fuzz_text(bytes);
    AUTO(script_deinit) Script script;
    ScriptOptions options = {(char *const[]){"41", "word", nullptr}, .has_command = is_new};
    if (!fuzz_succeeds(script_compile(&script, "script", text, &world, &options)))
        return;
    vector_each(program, &script.programs)
        if (program->has_loops && !fuzz_succeeds(script_limit_loops(&script, program, MOST_TURNS)))
            return;
    if (bytes.size % 8 == 0)
        script_dump(&script, fuzz_sink());
}
