#include "resolve/code_finder.h"

#include "base/clock.h"
#include "kernel/root.h"
#include "object/kernel_memory.h"
#include "resolve/recorded_files.h"

#include <sys/stat.h>
#include <sys/utsname.h>

enum { PAST_LAST_SAMPLE = 64, LONGEST_FUNCTION = 4 << 20, GO_ALIGNMENT = 16 };

typedef struct OpenFile {
    Binary *binary;
    DebugInfo *debug_info;
    StringList problems;
} OpenFile;

void code_finder_deinit(CodeFinder *finder)
{
    map_each(entry, &finder->files) {
        OpenFile *file = entry->pointer;
        debug_info_destroy(file->debug_info);
        binary_destroy(file->binary);
        string_list_deinit(&file->problems);
        free(file);
    }
    map_deinit(&finder->files);
    kallsyms_deinit(&finder->kallsyms);
}

void function_code_deinit(FunctionCode *code)
{
    vector_each(region, &code->regions)
        vector_free(&region->bytes);
    vector_free(&code->regions);
}

static bool is_from_this_host(const Profile *profile)
{
    struct utsname machine;
    return uname(&machine) == 0 && string_equals(profile_note(profile, "host"), machine.nodename);
}

static Binary *open_binary(const CodeFinder *finder, const Profile *profile, const char *path,
                           const char *build_id, uint64_t code_hash)
{
    AUTO(recorded_files_deinit)
    RecordedFiles recorded = {.is_from_this_host = is_from_this_host(profile),
                              .recorded_unix_ns =
                                  profile->totals.started_unix_ns + profile->totals.duration_ns};
    recorded_files_get(&recorded, path)->code_hash = code_hash;
    AUTO_VECTOR Buffer id = hex_parse(build_id);
    return recorded_files_open(
        &recorded, &(MappingEvent){.path = path, .build_id = buffer_bytes(&id)}, finder->search);
}

static Binary *open_kernel_image(const CodeFinder *finder, const Profile *profile,
                                 const char *build_id)
{
    const char *release = profile_note(profile, "kernel");
    AUTO(string_list_deinit) StringList places = {};
    AUTO_FREE char *given =
        finder->kernel_image ? realpath(finder->kernel_image, nullptr) : nullptr;
    vector_push(&places, string_copy(given ? given : "/vmlinux"));
    vector_push(&places, string_format("/usr/lib/debug/boot/vmlinux-%s", release));
    vector_push(&places, string_format("/usr/lib/debug/lib/modules/%s/vmlinux", release));
    vector_push(&places, string_format("/lib/modules/%s/build/vmlinux", release));
    for (size_t i = 0;; i++) {
        Binary *binary =
            open_binary(finder, profile, places.items[i], *build_id ? build_id : "00", 0);
        if (binary->file || i + 1 == places.count)
            return binary;
        binary_destroy(binary);
    }
}

static const OpenFile *file_of(CodeFinder *finder, const Profile *profile, const Module *module)
{
    const char *path = profile_string(profile, module->path),
               *build_id = profile_string(profile, module->build_id);
    uint64_t key = XXH3_64bits_withSeed(
        path, strlen(path), XXH3_64bits(build_id, strlen(build_id)) + module->code_hash);
    OpenFile *file = map_get_pointer(&finder->files, key);
    if (file)
        return file;
    map_put_pointer(&finder->files, key, file = NEW(OpenFile));
    file->binary = module->kind == BINARY_KERNEL
                       ? open_kernel_image(finder, profile, build_id)
                       : open_binary(finder, profile, path, build_id, module->code_hash);
    file->debug_info = debug_info_open(file->binary, &file->problems);
    return file;
}

/* 0 if nothing says. */
static uint64_t end_of(Binary *binary, uint64_t start)
{
    const Symbol *symbol = symbols_find(binary_symbols(binary), start, start);
    if (symbol && symbol->start == start)
        return symbol->end;
    uint64_t end = start;
    for (GoCode go; go_table_find(&binary->go, end, &go) && go.start == start &&
                    end - start < LONGEST_FUNCTION;)
        end += GO_ALIGNMENT;
    AUTO(cfi_deinit) Cfi cfi = {};
    cfi_init_eh_frame(&cfi, binary->file);
    Fde fde;
    return end > start ? end : cfi_find(&cfi, start, &fde, &(uint64_t){}) ? fde.end : 0;
}

Bytes code_in_file(Binary *binary, uint64_t start, uint64_t reach)
{
    uint64_t end = end_of(binary, start);
    end = end > reach ? end : reach + PAST_LAST_SAMPLE;
    return bytes_slice(elf_file_bytes_at(binary->file, start), 0,
                       MIN(end - start, LONGEST_FUNCTION));
}

static void read_from_file(Binary *binary, uint64_t start, uint64_t reach, Buffer *code)
{
    Bytes bytes = code_in_file(binary, start, reach);
    buffer_append(code, bytes.data, bytes.size);
}

static void read_from_kernel(CodeFinder *finder, const Profile *profile, const Function *function,
                             Buffer *code)
{
    AUTO_FREE char *running = kernel_build_id();
    const char *recorded =
        profile_string(profile, profile->modules.items[function->module].build_id);
    if (!finder->kallsyms.path)
        kallsyms_init(&finder->kallsyms, RUNNING_KALLSYMS);
    if (*recorded ? string_equals(recorded, running) : is_from_this_host(profile))
        kernel_memory_read_function(&finder->kallsyms, profile_string(profile, function->symbol),
                                    function->start, code);
}

void code_finder_keep(CodeFinder *finder, Profile *profile, FunctionId id, Binary *binary)
{
    Function function = profile->functions.items[id];
    AUTO_VECTOR Buffer code = {};
    if (binary->kind == BINARY_KERNEL)
        read_from_kernel(finder, profile, &function, &code);
    else if (binary->file && function.start)
        read_from_file(binary, function.start, function.start, &code);
    profile_keep_code(profile, id, function.start, buffer_bytes(&code));
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const CodeRegion *)left)->start, ((const CodeRegion *)right)->start);
}

static Error *add_kept_regions(const Profile *profile, FunctionId function, FunctionCode *code)
{
    vector_each(kept, &profile->code)
        if (kept->function == function && kept->hex)
            vector_push(&code->regions,
                        (CodeRegion){kept->start, hex_parse(profile_string(profile, kept->hex))});
    vector_sort(&code->regions, by_start);
    for (size_t i = 1; i < code->regions.count; i++)
        if (code->regions.items[i].start - code->regions.items[i - 1].start <
            code->regions.items[i - 1].bytes.count)
            return error_new(
                "it was compiled again at the same address, so its samples cannot be placed");
    return nullptr;
}

/* The kernel is put somewhere else at each boot. */
static bool find_shift(Binary *binary, const Profile *profile, const Function *function,
                       uint64_t *shift)
{
    const Module *module = &profile->modules.items[function->module];
    const Section *text = elf_file_section(binary->file, ".head.text");
    text = text ? text : elf_file_section(binary->file, ".text");
    *shift = text ? module->bias - text->header.sh_addr : 0;
    const Symbol *symbol = symbols_find(binary_symbols(binary), function->start - *shift, 0);
    return symbol && symbol->start == function->start - *shift;
}

static void use_file(const OpenFile *file, const Profile *profile, const Function *function,
                     FunctionCode *code)
{
    bool is_kernel = profile->modules.items[function->module].kind == BINARY_KERNEL;
    if (!file->binary->file ||
        (is_kernel && !find_shift(file->binary, profile, function, &code->shift)))
        return;
    code->binary = file->binary;
    code->debug_info = file->debug_info;
    code->arch = arch_for_elf(file->binary->file->header.e_machine);
    struct stat status;
    if (stat(file->binary->path, &status) == 0) {
        uint64_t written_ns = timespec_ns(status.st_mtim);
        code->built_unix_ns =
            code->built_unix_ns ? MIN(code->built_unix_ns, written_ns) : written_ns;
    }
}

static Error *explain_absence(const Module *module, const OpenFile *file)
{
    if (module->kind == BINARY_KERNEL)
        return error_advise(
            error_new("the kernel's code is not to be had"),
            "Give its vmlinux with -k, or as root annotate in the boot that was recorded.");
    if (module->kind == BINARY_ANONYMOUS)
        return error_advise(error_new("it is generated code, and no jitdump held it"),
                            "Have the runtime write one, as with  node --perf-prof.");
    if (!file || file->binary->file)
        return error_new("the recording does not say where its code is");
    const char *problem = file->binary->problem;
    return error_advise(
        error_new("%s: %.*s", file->binary->path, (int)strcspn(problem, ";"), problem),
        "Give the directory that has it with --symbols, or record with --keep-code.");
}

Error *code_finder_find(CodeFinder *finder, const Profile *profile, FunctionId id, uint64_t reach,
                        FunctionCode *code)
{
    const Function *function = &profile->functions.items[id];
    const Module *module = &profile->modules.items[function->module];
    *code = (FunctionCode){arch_named(profile_note(profile, "machine")),
                           .built_unix_ns = profile->totals.started_unix_ns};
    TRY(add_kept_regions(profile, id, code));
    bool has_addresses =
        function->start && !(module->flags & (MODULE_HAS_FINAL_NAMES | MODULE_HAS_FILE_OFFSETS));
    const OpenFile *file = has_addresses || module->flags & MODULE_HAS_FILE_OFFSETS
                               ? file_of(finder, profile, module)
                               : nullptr;
    if (has_addresses)
        use_file(file, profile, function, code);
    CodeRegion region = {.start = function->start};
    if (!code->regions.count && has_addresses && module->kind == BINARY_KERNEL)
        read_from_kernel(finder, profile, function, &region.bytes);
    code->kallsyms = region.bytes.count ? &finder->kallsyms : nullptr;
    if (!code->regions.count && !region.bytes.count && code->binary) {
        read_from_file(code->binary, function->start - code->shift, reach - code->shift,
                       &region.bytes);
        if (module->kind == BINARY_KERNEL)
            code->caveat =
                "this is the kernel as it was built; it patches some instructions as it boots";
    }
    if (region.bytes.count)
        vector_push(&code->regions, region);
    else
        vector_free(&region.bytes);
    if (!code->regions.count)
        return explain_absence(module, file);
    return code->arch ? nullptr : error_new("sear cannot decode its instruction set");
}
