#include "resolve/recorded_files.h"

#include "base/clock.h"
#include "base/intern.h"
#include "kernel/root.h"

#include <sys/stat.h>

void recorded_files_deinit(RecordedFiles *files)
{
    map_each(entry, &files->by_path)
        vector_free(&((RecordedFile *)entry->pointer)->symbols);
    map_deinit(&files->by_path);
    arena_deinit(&files->memory);
}

RecordedFile *recorded_files_get(RecordedFiles *files, const char *path)
{
    path = string_starts_with(path, KERNEL_NAME) ? KERNEL_NAME : path; /* perf appends a symbol. */
    uint64_t key = XXH3_64bits(path, strlen(path));
    if (!map_get(&files->by_path, key))
        map_put_pointer(&files->by_path, key,
                        arena_copy(&files->memory, &(RecordedFile){}, sizeof(RecordedFile)));
    return map_get_pointer(&files->by_path, key);
}

/* Older versions of perf pad a build ID with zeros, or cut it, to twenty bytes. */
static bool is_same_build(Bytes recorded, Bytes own)
{
    size_t shared = MIN(recorded.size, own.size);
    for (size_t i = shared; i < recorded.size; i++)
        if (recorded.data[i])
            return false;
    return shared && memcmp(recorded.data, own.data, shared) == 0;
}

static char *in_perfs_cache(Bytes build_id, const char *name)
{
    AUTO_FREE char *id = hex_text(build_id);
    const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    return string_format("%s%s/.build-id/%.2s/%s%s",
                         cache  ? cache
                         : home ? home
                                : "",
                         cache ? "" : "/.debug", id, id + MIN(strlen(id), 2), name);
}

/* With neither a build ID nor a hash to go by, it must be the very same file, unchanged since. */
static bool is_unchanged(const RecordedFiles *files, const MappingEvent *mapping, int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 &&
           timespec_ns(status.st_mtim) <= files->recorded_unix_ns &&
           (mapping->inode ? status.st_ino == mapping->inode : files->is_from_this_host);
}

static ElfFile *try_file(RecordedFiles *files, const MappingEvent *mapping, Bytes build_id,
                         const char *path, bool *has_seen_another)
{
    AUTO_CLOSE int descriptor = root_open_file(OWN_ROOT, path, 0);
    ElfFile *file = nullptr;
    if (descriptor >= 0)
        error_destroy(elf_file_open(descriptor, &file));
    uint64_t code_hash = recorded_files_get(files, mapping->path)->code_hash;
    if (!file || (build_id.size ? is_same_build(build_id, file->build_id)
                  : code_hash   ? code_hash == elf_file_code_hash(file)
                                : is_unchanged(files, mapping, descriptor)))
        return file;
    *has_seen_another = true;
    elf_file_destroy(file);
    return nullptr;
}

static ElfFile *find_file(RecordedFiles *files, const MappingEvent *mapping, Bytes build_id,
                          const DebugSearch *search, bool *has_seen_another)
{
    AUTO(string_list_deinit) StringList places = {};
    if (mapping->path[0] == '/')
        vector_push(&places, string_copy(mapping->path));
    vector_each(directory, &search->directories) {
        vector_push(&places, string_format("%s/%s", *directory, mapping->path));
        vector_push(&places, string_format("%s/%s", *directory, basename(mapping->path)));
    }
    static const char *const cached_names[] = {"/elf", "/vdso", ""};
    array_each(name, cached_names)
        if (build_id.size)
            vector_push(&places, in_perfs_cache(build_id, *name));
    ElfFile *file = nullptr;
    for (size_t i = 0; i < places.count && !file; i++)
        file = try_file(files, mapping, build_id, places.items[i], has_seen_another);
    if (file || !string_equals(mapping->path, "[vdso]"))
        return file;
    error_destroy(elf_file_own_vdso(&file));
    if (file && is_same_build(build_id, file->build_id))
        return file;
    elf_file_destroy(file);
    return nullptr;
}

static Binary *with_recorded_facts(Binary *binary, const RecordedFile *recorded, Bytes build_id)
{
    binary->build_id = hex_text(binary->file ? binary->file->build_id : build_id);
    if (binary->file)
        return binary;
    vector_each(symbol, &recorded->symbols)
        vector_push(&binary->symbols, *symbol);
    symbols_finish(&binary->symbols);
    binary->has_full_symbols = recorded->symbols.count != 0;
    return binary;
}

Binary *recorded_files_open(RecordedFiles *files, const MappingEvent *mapping,
                            const DebugSearch *search)
{
    const RecordedFile *recorded = recorded_files_get(files, mapping->path);
    Bytes build_id = mapping->build_id.size ? mapping->build_id : recorded->build_id;
    bool has_seen_another = false;
    ElfFile *file = find_file(files, mapping, build_id, search, &has_seen_another);
    Error *problem =
        file || recorded->symbols.count
            ? nullptr
            : error_new(
                  "%s; to name it, give --symfs DIR or unpack `perf archive`'s file in ~/.debug",
                  has_seen_another ? "the file of that name here is not the one that was recorded"
                                   : "it is not on this machine");
    return with_recorded_facts(binary_create(mapping->path[0] == '[' ? BINARY_VDSO : BINARY_FILE,
                                             mapping->path, OWN_ROOT, search, file, problem),
                               recorded, build_id);
}

/* "/lib/modules/6.1/kernel/fs/nf-log.ko.xz" is "[nf_log]". */
static char *module_name(const char *path)
{
    const char *name = basename(path), *suffix = strstr(name, ".ko");
    char *text = suffix ? string_format("[%.*s]", (int)(suffix - name), name) : string_copy(path);
    for (char *dash = text; suffix && (dash = strchr(dash, '-'));)
        *dash = '_';
    return text;
}

Binary *recorded_files_open_kernel(RecordedFiles *files, const MappingEvent *mapping)
{
    const RecordedFile *recorded = recorded_files_get(files, mapping->path);
    Bytes build_id = mapping->build_id.size ? mapping->build_id : recorded->build_id;
    bool is_module = strstr(mapping->path, ".ko") ||
                     (mapping->path[0] == '[' && !string_starts_with(mapping->path, KERNEL_NAME));
    AUTO_FREE char *name = is_module ? module_name(mapping->path) : string_copy(KERNEL_NAME);
    Binary *binary =
        with_recorded_facts(binary_create(BINARY_KERNEL, name, OWN_ROOT, nullptr, nullptr, nullptr),
                            recorded, build_id);
    if (is_module)
        return binary;
    /* perf gives the address of one symbol, since the kernel is put somewhere else at each boot. */
    binary->kernel_start = mapping->file_offset;
    binary->starts_at_stext = string_ends_with(mapping->path, "_stext");
    AUTO_FREE char *running = kernel_build_id();
    AUTO_FREE char *cached = in_perfs_cache(build_id, "/kallsyms");
    if (build_id.size ? *running && string_starts_with(binary->build_id, running)
                      : files->is_from_this_host)
        binary->kallsyms_path = string_copy(RUNNING_KALLSYMS);
    else if (build_id.size && access(cached, R_OK) == 0)
        binary->kallsyms_path = string_copy(cached);
    return binary;
}
