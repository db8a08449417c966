#include "causal/programs.h"

#include "base/intern.h"
#include "base/text.h"
#include "kernel/root.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

static Binary *open_binary(const Programs *programs, const char *path)
{
    ElfFile *file = nullptr;
    if (string_starts_with(basename(path), "linux-vdso") || string_equals(path, "[vdso]")) {
        Error *problem = elf_file_own_vdso(&file);
        return binary_create(BINARY_VDSO, "[vdso]", OWN_ROOT, programs->search, file, problem);
    }
    AUTO_CLOSE int descriptor = root_open_file(OWN_ROOT, path, 0);
    Error *problem =
        descriptor < 0 ? error_system(errno, "cannot open it") : elf_file_open(descriptor, &file);
    return binary_create(BINARY_FILE, path, OWN_ROOT, programs->search, file, problem);
}

Program *programs_open(Programs *programs, uint32_t pid, const char *named)
{
    AUTO_FREE char *near = string_format("/proc/%u/cwd/%s", pid, named),
                   *own = string_format("/proc/%u/exe", pid);
    AUTO_FREE char *real = realpath(*named == '/' ? named : near, nullptr),
                   *main_path = realpath(own, nullptr);
    const char *path = real ? real : named;
    uint64_t key = XXH3_64bits(path, strlen(path));
    Program *program = map_get_pointer(&programs->by_path, key);
    if (!program) {
        map_put_pointer(&programs->by_path, key, program = NEW(Program));
        program->code = code_map_create(open_binary(programs, path));
    }
    /* A process that has gone is not there to ask. */
    program->is_main |=
        main_path ? string_equals(path, main_path) : real && !strstr(basename(path), ".so");
    return program;
}

void programs_deinit(Programs *programs)
{
    map_each(entry, &programs->by_path) {
        Program *program = entry->pointer;
        debug_info_destroy(program->debug_info);
        code_map_destroy(program->code);
        string_list_deinit(&program->problems);
        free(program);
    }
    map_deinit(&programs->by_path);
}

DebugInfo *program_debug_info(Program *program)
{
    if (!program->has_looked_for_lines && program->code->binary->file)
        program->debug_info = debug_info_open(program->code->binary, &program->problems);
    program->has_looked_for_lines = true;
    return program->debug_info;
}

bool path_is_meant(const char *path, const char *wanted)
{
    size_t before = strlen(path) - MIN(strlen(wanted), strlen(path));
    return string_equals(path + before, wanted) && (!before || path[before - 1] == '/');
}

static bool matches_any(const StringList *patterns, const char *path)
{
    vector_each(given, patterns) {
        AUTO_FREE char *pattern = string_format("%s%s", **given == '/' ? "" : "*", *given);
        for (char *at = pattern; (at = strchr(at, '%'));)
            *at = '*';
        if (fnmatch(pattern, path, 0) == 0)
            return true;
    }
    return false;
}

static bool has_any(const char *text, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

bool programs_have_in_scope(const Programs *programs, const Program *program)
{
    static const char *const systems[] = {"/usr/lib*", "/lib*", "/proc/*", "[[]*", nullptr};
    const char *path = program->code->binary->path;
    const StringList *chosen = &programs->scope->binaries;
    if (!chosen->count)
        return program->is_main || !has_any(path, systems);
    return matches_any(chosen, path) || (program->is_main && matches_any(chosen, "MAIN"));
}

static uint64_t hash_of_build(const ElfFile *file)
{
    if (!file)
        return 0;
    Bytes id = file->build_id;
    return id.size ? XXH3_64bits(id.data, id.size) : elf_file_code_hash(file);
}

void programs_describe_builds(const Programs *programs, Buffer *fields)
{
    uint64_t sum = 0;
    buffer_append_string(fields, "\tbinaries=");
    map_each(entry, &programs->by_path) {
        const Binary *binary = ((const Program *)entry->pointer)->code->binary;
        AUTO_FREE char *printable = text_printable(binary->path);
        if (!programs_have_in_scope(programs, entry->pointer) || strpbrk(binary->path, ":\t\n") ||
            !string_equals(printable, binary->path))
            continue;
        BUFFER_PUT(fields, binary->path, ":");
        sum += hash_of_build(binary->file);
    }
    buffer_format(fields, "\tbuilds=%" PRIx64, sum);
}

bool programs_have_changed(const char *binaries, const char *builds)
{
    AUTO_FREE char *paths = string_copy(binaries);
    uint64_t sum = 0;
    for (char *rest = paths, *path; (path = strsep(&rest, ":")) && *path;) {
        Binary *binary = open_binary(&(Programs){}, path);
        sum += hash_of_build(binary->file);
        binary_destroy(binary);
    }
    return sum != strtoull(builds, nullptr, 16);
}

bool programs_have_source_in_scope(const Programs *programs, const char *file, const char *function)
{
    static const char *const files[] = {"/usr/include/*",
                                        "/usr/lib/*",
                                        "*/include/c++/*",
                                        "/rustc/*",
                                        "/rust/deps/*",
                                        "/usr/src/rustc-*",
                                        "*/library/core/*",
                                        "*/library/std/*",
                                        "*/library/alloc/*",
                                        "library/*/src/*",
                                        "*/.cargo/registry/*",
                                        "*/sear.h",
                                        "*/coz.h",
                                        nullptr};
    static const char *const names[] = {"std::*",   "core::*",   "alloc::*", "<std::*",
                                        "<core::*", "<alloc::*", "_start",   nullptr};
    if (programs->scope->sources.count)
        return file && matches_any(&programs->scope->sources, file);
    return file ? !has_any(file, files) : !has_any(function, names);
}
