#include "probing/loader.h"

#include "base/text.h"
#include "kernel/bpf_object.h"
#include "lang/emit.h"

#include <bpf/btf.h>
#include <ctype.h>
#include <errno.h>
#include <sys/mman.h>

#define LICENCE "Dual MIT/GPL"

enum {
    USUAL_RING_SIZE = 2 << 20,
    RING_SIZE_WITH_STACKS = 4 << 20,
    MOST_SEEN_STACKS = 16384,
    LOG_SIZE = 16 << 20,
};

static int create_map(enum bpf_map_type type, uint32_t key_size, uint32_t value_size,
                      uint32_t count, uint32_t flags)
{
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);
    return bpf_map_create(type, "sear", key_size, value_size, count, &options);
}

static uint32_t ring_size(const Loader *loader)
{
    uint64_t pages = loader->script->options.settings.perf_rb_pages;
    uint32_t size = (uint32_t)getpagesize();
    while (size < (pages            ? pages * (uint64_t)getpagesize()
                   : loader->copier ? RING_SIZE_WITH_STACKS
                                    : USUAL_RING_SIZE))
        size *= 2;
    return size;
}

static int create_names(const Script *script)
{
    int map = create_map(BPF_MAP_TYPE_ARRAY, sizeof(uint32_t), 2 * script->name_size,
                         script->cookie_count, 0);
    AUTO_FREE char *names = NEW_ARRAY(char, 2 * script->name_size);
    vector_each(program, &script->programs) {
        const Point *point = program->points;
        for (uint32_t i = 0; i < program->point_count && program->point_count > 1;
             i++, point = point->next) {
            strncpy(names, point->name, script->name_size - 1);
            strncpy(names + script->name_size, point->function, script->name_size - 1);
            bpf_map_update_elem(map, &(uint32_t){program->first_cookie + i}, names, BPF_ANY);
        }
    }
    return map;
}

static int create_own_map(const Loader *loader, uint32_t id)
{
    const Script *script = loader->script;
    switch (id) {
    case MAP_OF_GLOBALS:
        return create_map(BPF_MAP_TYPE_ARRAY, sizeof id, (uint32_t)loader->globals_size, 1,
                          BPF_F_MMAPABLE);
    case MAP_OF_RECORDS:
        return create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, ring_size(loader), 0);
    case MAP_OF_SCRATCH:
        return create_map(BPF_MAP_TYPE_PERCPU_ARRAY, sizeof id, script->scratch_size, SCRATCH_AREAS,
                          0);
    case MAP_OF_SEEN_STACKS:
        return create_map(BPF_MAP_TYPE_HASH, WORD, WORD, MOST_SEEN_STACKS, 0);
    default:
        return create_names(script);
    }
}

static bool names_map(const struct bpf_insn *instruction)
{
    return instruction->code == (BPF_LD | BPF_DW) && (instruction->src_reg == BPF_PSEUDO_MAP_FD ||
                                                      instruction->src_reg == BPF_PSEUDO_MAP_VALUE);
}

static bool is_needed(const Script *script, uint32_t id)
{
    vector_each(program, &script->programs)
        vector_each(instruction, &program->code)
            if (names_map(instruction) && (uint32_t)instruction->imm == id)
                return true;
    return id <= MAP_OF_RECORDS;
}

static Error *create_script_map(Loader *loader, const ScriptMap *map)
{
    bool is_counter = map->storage == STORAGE_COUNTER;
    int descriptor = map->storage == STORAGE_USER_SPACE
                         ? -1
                         : create_map(is_counter                        ? BPF_MAP_TYPE_PERCPU_ARRAY
                                      : map->storage == STORAGE_PER_CPU ? BPF_MAP_TYPE_PERCPU_HASH
                                                                        : BPF_MAP_TYPE_HASH,
                                      is_counter ? sizeof(uint32_t) : map->key_size,
                                      map->value_size, map->most_keys, 0);
    vector_push(&loader->maps, descriptor);
    if (descriptor >= 0 || map->storage == STORAGE_USER_SPACE)
        return nullptr;
    Error *error = error_system(errno, "cannot make %s, with room for %s keys of %u bytes",
                                map->name, figure_count(map->most_keys).text, map->key_size);
    if (map->key_size > 512)
        error = error_advise(error,
                             "Before Linux 5.11 a key has at most 512 bytes: give str() a length.");
    return source_point_at(&loader->script->source, map->span, error);
}

Error *loader_init(Loader *loader, Script *script, const struct bpf_object *copier)
{
    *loader =
        (Loader){script, copier, .globals_size = sizeof(Globals) + script->losses.count * WORD};
    for (uint32_t id = 0; id < FIRST_SCRIPT_MAP; id++) {
        bool is_wanted = is_needed(script, id);
        vector_push(&loader->maps, is_wanted ? create_own_map(loader, id) : -1);
        if (is_wanted && vector_last(&loader->maps) < 0)
            return error_advise(
                error_system(errno, "cannot make a BPF map"),
                "sear bpf needs Linux 5.10, and a sandbox that allows the bpf system call.");
    }
    vector_each(map, &script->maps)
        TRY(create_script_map(loader, *map));
    void *globals = mmap(nullptr, loader->globals_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                         loader->maps.items[MAP_OF_GLOBALS], 0);
    if (globals == MAP_FAILED)
        return error_system(errno, "cannot share memory with BPF");
    loader->globals = globals;
    return nullptr;
}

void loader_deinit(Loader *loader)
{
    if (loader->globals)
        munmap(loader->globals, loader->globals_size);
    vector_each(map, &loader->maps)
        close_at_scope_exit(map);
    vector_free(&loader->maps);
    btf__free(loader->function_types);
}

/* A program as the kernel takes it. */
typedef struct Image {
    VECTOR(struct bpf_insn) code;
    VECTOR(struct bpf_func_info) functions;
} Image;

static void image_deinit(Image *image)
{
    vector_free(&image->code);
    vector_free(&image->functions);
}

/* The kernel wants a type for each function of a program that has callbacks or global functions.
 * These are the copier's, if there is one, and then one for any function of a script. */
static Error *load_function_types(Loader *loader)
{
    if (loader->function_types)
        return nullptr;
    uint32_t size;
    const void *raw =
        loader->copier ? btf__raw_data(bpf_object__btf(loader->copier), &size) : nullptr;
    struct btf *btf = loader->function_types =
        allocated(raw ? btf__new(raw, size) : btf__new_empty());
    int prototype = btf__add_func_proto(btf, btf__add_int(btf, "int", sizeof(int), BTF_INT_SIGNED));
    btf__add_func(btf, "sear", BTF_FUNC_STATIC, prototype);
    return btf__load_into_kernel(btf) == 0 ? nullptr
                                           : error_system(errno, "the kernel refuses sear's BTF");
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* libbpf has put the template's functions after it, sear_ticket first. */
static Error *append_copier(const Loader *loader, Image *image)
{
    enum { MOST_FUNCTIONS = 16 };
    const struct bpf_program *template =
        bpf_object__find_program_by_name(loader->copier, "sear_template");
    const struct bpf_insn *code = bpf_program__insns(template);
    uint32_t count = (uint32_t)bpf_program__insn_cnt(template);
    struct bpf_func_info functions[MOST_FUNCTIONS];
    struct bpf_prog_info info = {.nr_func_info = MOST_FUNCTIONS,
                                 .func_info_rec_size = sizeof *functions,
                                 .func_info = (uintptr_t)functions};
    if (bpf_obj_get_info_by_fd(bpf_program__fd(template), &info, &(uint32_t){sizeof info}) != 0)
        return error_system(errno, "cannot look at the program that copies stacks");
    AUTO_VECTOR IdList starts = {};
    for (uint32_t at = 0; at < count; at++)
        if (code[at].code == (BPF_JMP | BPF_CALL) && code[at].src_reg == BPF_PSEUDO_CALL &&
            !id_list_contains(&starts, at + 1 + (uint32_t)code[at].imm))
            vector_push(&starts, at + 1 + (uint32_t)code[at].imm);
    vector_sort(&starts, by_number);
    if (!starts.count || starts.count + 1 != info.nr_func_info || !info.func_info)
        return error_new("the kernel will not describe the program that copies stacks");
    for (size_t i = 0; i < starts.count; i++)
        vector_push(&image->functions, (struct bpf_func_info){(uint32_t)image->code.count +
                                                                  starts.items[i] - starts.items[0],
                                                              functions[i + 1].type_id});
    for (uint32_t at = starts.items[0]; at < count; at++)
        vector_push(&image->code, code[at]);
    return nullptr;
}

static Error *link_image(Loader *loader, const Program *program, Image *image)
{
    vector_each(instruction, &program->code) {
        vector_push(&image->code, *instruction);
        if (names_map(instruction))
            vector_last(&image->code).imm = loader->maps.items[instruction->imm];
    }
    if (!program->callbacks.count && !program->calls_copier)
        return nullptr;
    TRY(load_function_types(loader));
    uint32_t any_function = btf__type_cnt(loader->function_types) - 1;
    vector_push(&image->functions, (struct bpf_func_info){0, any_function});
    vector_each(start, &program->callbacks)
        vector_push(&image->functions, (struct bpf_func_info){*start, any_function});
    return program->calls_copier ? append_copier(loader, image) : nullptr;
}

/* `log` may be null. */
static int load_image(const Loader *loader, const Image *image, Purpose purpose, char *log)
{
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = purpose.attach_type,
                .attach_btf_id = purpose.btf_id, .log_level = log != nullptr, .log_buf = log,
                .log_size = log ? LOG_SIZE : 0);
    if (image->functions.count) {
        options.prog_btf_fd = (uint32_t)btf__fd(loader->function_types);
        options.func_info = image->functions.items;
        options.func_info_cnt = (uint32_t)image->functions.count;
        options.func_info_rec_size = sizeof *image->functions.items;
    }
    return bpf_prog_load(purpose.type, "sear", LICENCE, image->code.items, image->code.count,
                         &options);
}

int loader_load_plain(enum bpf_prog_type type, const struct bpf_insn *code, size_t count)
{
    return bpf_prog_load(type, "sear", LICENCE, code, count, nullptr);
}

/* The verifier's last words, at the part of the script whose instruction it last looked at. */
static Error *explain_refusal(Loader *loader, const Program *program, const Image *image,
                              Purpose purpose, int number)
{
    AUTO_FREE char *log = NEW_ARRAY(char, LOG_SIZE);
    close_at_scope_exit(&(int){load_image(loader, image, purpose, log)});
    Span span = program->points->origin->span;
    const char *reason = strerror(number);
    bool has_begun = strstr(log, ": ("); /* Maps are counted before any instruction is shown. */
    for (char *rest = log, *line; (line = strsep(&rest, "\n"));) {
        size_t index = strtoul(line, nullptr, 10);
        if (isdigit((unsigned char)*line) && index < program->spans.count)
            span = program->spans.items[index];
        else if (*line && !isdigit((unsigned char)*line) && !string_starts_with(line, "processed "))
            reason = line;
    }
    Error *error =
        number == E2BIG && !has_begun
            ? error_advise(
                  error_new(
                      "this probe uses more maps than the kernel allows, which is usually 64"),
                  "Split it into several probes.")
        : number == E2BIG || strstr(reason, "too complex")
            ? error_advise(error_new("this probe has more paths than the kernel will check"),
                           "Loop or unroll less, or split it into several probes.")
        : strstr(reason, " func bpf_") || strstr(reason, "invalid func") ||
                strstr(reason, "use helper")
            ? error_new("this kernel does not allow this in %s (%s)", program->points->name, reason)
            : error_new("the kernel refuses %s: %s", program->points->name, reason);
    if (number == EPERM && purpose.type == BPF_PROG_TYPE_TRACING)
        error = error_advise(
            error, "It %sdoes not permit fentry and fexit. Tracepoints and uprobes may still work.",
            program->points->origin->kind <= PROBE_KRETPROBE ? "has no kprobes, and " : "");
    error->number = number;
    return source_point_at(&loader->script->source, span, error);
}

/* A loop whose end the verifier cannot see is given fewer and fewer turns, until it can. */
Error *loader_load(Loader *loader, Program *program, Purpose purpose, int *descriptor)
{
    static const uint32_t turn_limits[] = {MOST_TURNS, 1 << 11, 1 << 8, 1 << 5};
    for (size_t attempt = 0;; attempt++) {
        AUTO(image_deinit) Image image = {};
        TRY(link_image(loader, program, &image));
        if ((*descriptor = load_image(loader, &image, purpose, nullptr)) >= 0)
            return nullptr;
        if (!program->has_loops || attempt == LENGTH(turn_limits))
            return explain_refusal(loader, program, &image, purpose, errno);
        TRY(script_limit_loops(loader->script, program, turn_limits[attempt]));
    }
}
