#include "probing/host.h"

#include "kernel/bpf_object.h"
#include "kernel/procfs.h"
#include "probing/program_types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <sys/stat.h>

constexpr uint32_t FIRST_PID_SPACE = 0xeffffffc;

enum { MOST_ARGUMENTS = 256 };

Point *search_add(Search *search, Hook hook, const char *format, ...)
{
    AUTO_FREE char *rest = FORMATTED(format);
    Point *point = *search->last = SOURCE_NEW(search->source, Point);
    *point = (Point){
        search->name,
        source_format(search->source, "%s%s%s", search->name->provider, *rest ? ":" : "", rest),
        .hook = hook};
    search->last = &point->next;
    search->count++;
    return point;
}

void search_add_argument(Search *search, Point *point, Argument argument)
{
    Argument **last = &point->arguments;
    for (size_t count = 1; *last; last = &(*last)->next)
        if (count++ == MOST_ARGUMENTS)
            return;
    *(*last = SOURCE_NEW(search->source, Argument)) = argument;
}

const char *search_part(const Search *search, size_t from_end)
{
    const ProbeName *name = search->name;
    const char *part =
        from_end < name->part_count ? name->parts[name->part_count - 1 - from_end] : "";
    return *part ? part : "*";
}

static Error *find_ends(Search *search)
{
    search_add(search, HOOK_NONE, "%s", "");
    return nullptr;
}

static Error *find_points(World *world, Source *source, const ProbeName *name, unsigned uses,
                          Point **points)
{
    static Error *(*const finders[])(Search *) = {[PROBE_BEGIN] = find_ends,
                                                  [PROBE_END] = find_ends,
                                                  [PROBE_TRACEPOINT] = find_tracepoints,
                                                  [PROBE_RAW_TRACEPOINT] = find_raw_tracepoints,
                                                  [PROBE_KPROBE] = find_kprobes,
                                                  [PROBE_KRETPROBE] = find_kprobes,
                                                  [PROBE_FENTRY] = find_trampolines,
                                                  [PROBE_FEXIT] = find_trampolines,
                                                  [PROBE_UPROBE] = find_uprobes,
                                                  [PROBE_URETPROBE] = find_uprobes,
                                                  [PROBE_USDT] = find_usdt,
                                                  [PROBE_PROFILE] = find_timers,
                                                  [PROBE_INTERVAL] = find_timers,
                                                  [PROBE_SOFTWARE] = find_counters,
                                                  [PROBE_HARDWARE] = find_counters};
    Search search = {(Host *)world, source, name, uses, .last = points};
    search.spelling.word = search_part(&search, 0);
    Error *error = finders[name->kind](&search);
    const char *advice = source_suggestion(source, &search.spelling, "sear bpf -l lists probes.");
    if (error || search.count)
        return error;
    const char *whole = name->provider;
    for (size_t i = 0; i < name->part_count; i++)
        whole = source_format(source, "%s:%s", whole, name->parts[i]);
    error = error_advise(error_new("there is no %s", whole), "%s", advice);
    error->number = ENOENT;
    return error;
}

static void add_types(Host *host, struct btf *types)
{
    if (types)
        vector_push(&host->kernel_types, types);
}

static const struct btf *kernel_types(World *world, size_t index)
{
    Host *host = (Host *)world;
    if (!host->has_tried_kernel)
        add_types(host, btf__load_vmlinux_btf());
    host->has_tried_kernel = true;
    if (index && host->kernel_types.count && !host->has_tried_modules) {
        AUTO(string_list_deinit) StringList paths = {};
        procfs_list(&paths, "/sys/kernel/btf/*");
        vector_each(path, &paths)
            if (!string_ends_with(*path, "/vmlinux"))
                add_types(host, btf__parse_raw_split(*path, host->kernel_types.items[0]));
        host->has_tried_modules = true;
    }
    return index < host->kernel_types.count ? host->kernel_types.items[index] : nullptr;
}

static Type *program_type(World *world, Source *source, const char *name, bool is_union)
{
    Type *found = nullptr;
    vector_each(file, &((Host *)world)->files)
        found = found ? found : program_types_record(*file, source, name, is_union);
    return found;
}

static Error *kernel_address(World *world, const char *symbol, uint64_t *address)
{
    Host *host = (Host *)world;
    uint64_t key = name_key(symbol, 0);
    if ((*address = map_get(&host->kernel_addresses, key)))
        return nullptr;
    AUTO_FCLOSE FILE *list = fopen(RUNNING_KALLSYMS, "re");
    AUTO_FREE char *line = nullptr;
    for (size_t capacity = 0; list && getline(&line, &capacity, list) > 0;) {
        char *rest;
        *address = strtoull(line, &rest, 16);
        rest[strcspn(rest, "\t\n")] = '\0';
        if (strlen(rest) < 3 || !string_equals(rest + 3, symbol))
            continue;
        if (!*address)
            return error_advise(error_new("the kernel's addresses are hidden"),
                                "To show them, run:  sudo sysctl kernel.kptr_restrict=1");
        map_put(&host->kernel_addresses, key, *address);
        return nullptr;
    }
    return error_new("the kernel has no symbol '%s'", symbol);
}

static Error *elf_address(World *world, const char *path, const char *symbol, uint64_t *address,
                          uint64_t *size)
{
    ProbedFile **file = ((Host *)world)->files.items;
    while ((*file)->stable_path != path)
        file++;
    return probed_file_symbol(*file, symbol, address, size);
}

static Error *cgroup_id(World *, const char *path, uint64_t *id)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_system(errno, "cannot look at the cgroup %s", path);
    *id = status.st_ino;
    return nullptr;
}

void host_init(Host *host)
{
    libbpf_set_print(nullptr);
    host->world = (World){
        arch_native(),
        libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_get_attach_cookie, nullptr) > 0,
        libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_task_pt_regs, nullptr) > 0 &&
            access("/sys/kernel/btf/vmlinux", F_OK) == 0,
        (uint32_t)MAX(libbpf_num_possible_cpus(), 1),
        .find_points = find_points,
        .kernel_types = kernel_types,
        .program_type = program_type,
        .kernel_address = kernel_address,
        .elf_address = elf_address,
        .cgroup_id = cgroup_id};
    struct stat space;
    if (stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != FIRST_PID_SPACE)
        host->world.pid_space_inode = space.st_ino;
}

void host_deinit(Host *host)
{
    while (host->kernel_types.count)
        btf__free(host->kernel_types.items[--host->kernel_types.count]);
    vector_free(&host->kernel_types);
    vector_each(file, &host->files) {
        program_types_destroy((*file)->types);
        binary_destroy((*file)->binary);
        close((*file)->descriptor);
        free(*file);
    }
    vector_free(&host->files);
    map_deinit(&host->kernel_addresses);
}
