#include "resolve/code_set.h"

#include "base/intern.h"
#include "kernel/procfs.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { LARGEST_VDSO = 1 << 20 };

typedef struct KnownFile {
    CodeMap *code;
    struct stat status;
} KnownFile;

static CodeMap *adopt(CodeSet *set, Binary *binary)
{
    vector_push(&set->all, code_map_create(binary));
    vector_last(&set->all)->is_in_use = true;
    return vector_last(&set->all);
}

static CodeMap *add(CodeSet *set, BinaryKind kind, const char *path, int root, ElfFile *file,
                    Error *problem)
{
    return adopt(set, binary_create(kind, path, root, set->search, file, problem));
}

void code_set_init(CodeSet *set, const DebugSearch *search)
{
    *set = (CodeSet){.search = search, .started = (double)time(nullptr)};
    set->kernel = add(set, BINARY_KERNEL, KERNEL_NAME, OWN_ROOT, nullptr, nullptr);
    set->kernel->binary->kallsyms_path = string_copy(RUNNING_KALLSYMS);
    set->kernel->binary->build_id = kernel_build_id();
    set->unknown = add(set, BINARY_UNKNOWN, "[unknown]", OWN_ROOT, nullptr, nullptr);
}

void code_set_use_recorded(CodeSet *set, RecordedFiles *recorded)
{
    set->recorded = recorded;
    set->kernel = add(set, BINARY_KERNEL, KERNEL_NAME, OWN_ROOT, nullptr, nullptr);
    set->other_kernel_code = add(set, BINARY_KERNEL, "[unknown]", OWN_ROOT, nullptr, nullptr);
    set->other_kernel_code->binary->kernel = set->kernel->binary;
}

CodeMap *code_set_add_kernel_part(CodeSet *set, const MappingEvent *mapping)
{
    if (!set->recorded)
        return nullptr;
    CodeMap *code = adopt(set, recorded_files_open_kernel(set->recorded, mapping));
    if (string_equals(code->binary->path, KERNEL_NAME)) {
        set->kernel = code;
        set->other_kernel_code->binary->kernel = code->binary;
    }
    return code;
}

void code_set_deinit(CodeSet *set)
{
    vector_each(code, &set->all)
        code_map_destroy(*code);
    vector_free(&set->all);
    map_each(entry, &set->files)
        free(entry->pointer);
    map_deinit(&set->files);
    root_set_deinit(&set->roots);
}

CodeMap *code_set_add_anonymous(CodeSet *set, const Event *event)
{
    if (set->recorded) {
        AUTO_FREE char *path = string_format("/tmp/perf-%u.map", event->pid);
        CodeMap *code = add(set, BINARY_ANONYMOUS, path, OWN_ROOT, nullptr, nullptr);
        code->binary->jit = (JitSource){
            0, event->pid, geteuid(), 0, set->recorded->is_from_this_host ? OWN_ROOT : -1, -1};
        return code;
    }
    /* A process that has gone already was started during the recording, and most likely by us. */
    TaskStatus status = {.inner_pid = event->pid, .uid = geteuid()};
    procfs_status(event->tid, &status);
    double started = procfs_start_time(event->pid);
    int root = root_set_of_task(&set->roots, event->tid);
    AUTO_FREE char *path = string_format("/tmp/perf-%u.map", status.inner_pid);
    CodeMap *code = add(set, BINARY_ANONYMOUS, path, root, nullptr, nullptr);
    code->binary->jit = (JitSource){event->pid,
                                    status.inner_pid,
                                    status.uid,
                                    started > 0 ? started : set->started,
                                    root_set_temporary_files(&set->roots, root),
                                    -1};
    return code;
}

CodeMap *code_set_add_kernel_function(CodeSet *set, const MappingEvent *function)
{
    const char *name = function->path;
    CodeMap *code = add(set, BINARY_KERNEL,
                        string_starts_with(name, "bpf_") ? "[bpf]" : set->kernel->binary->path,
                        OWN_ROOT, nullptr, nullptr);
    vector_push(&code->binary->symbols,
                (Symbol){function->start, function->end,
                         .name = arena_string(&code->memory, name, strlen(name))});
    return code;
}

static CodeMap *copy_vdso(CodeSet *set, pid_t pid, uint64_t address, size_t size)
{
    AUTO_FREE uint8_t *image = NEW_ARRAY(uint8_t, size);
    struct iovec here = {image, size}, there = {(void *)(uintptr_t)address, size};
    ElfFile *file = nullptr;
    Error *problem = process_vm_readv(pid, &here, 1, &there, 1, 0) > 0
                         ? elf_file_copy((Bytes){image, size}, &file)
                         : error_system(errno, "cannot copy it");
    return add(set, BINARY_VDSO, "[vdso]", OWN_ROOT, file, problem);
}

/* Every 64-bit process has the same one as sear, which cannot exit before it is read. */
static CodeMap *vdso_for(CodeSet *set, const Event *event)
{
    const MappingEvent *mapping = &event->mapping;
    size_t size = MIN(mapping->end - mapping->start, LARGEST_VDSO);
    if (mapping->start <= UINT32_MAX)
        return copy_vdso(set, (pid_t)event->tid, mapping->start, size);
    if (!set->vdso) {
        ElfFile *file = nullptr;
        Error *problem = elf_file_own_vdso(&file);
        set->vdso = add(set, BINARY_VDSO, "[vdso]", OWN_ROOT, file, problem);
    }
    return set->vdso;
}

/* Devices differ between a mapping and its file on btrfs and overlayfs, and so can an inode's
 * high bits. File systems reuse an inode's number at once, but with a new generation. */
static bool is_mapped_file(int descriptor, const MappingEvent *mapping, struct stat *status)
{
    long generation = 0;
    if (fstat(descriptor, status) != 0 ||
        (mapping->inode && (uint32_t)status->st_ino != (uint32_t)mapping->inode))
        return false;
    return !mapping->generation || ioctl(descriptor, FS_IOC_GETVERSION, &generation) != 0 ||
           (uint32_t)generation == (uint32_t)mapping->generation;
}

/* The last two need the process alive, but reach even a deleted file. */
static int open_mapped_file(const Event *event, int root, struct stat *status)
{
    const MappingEvent *mapping = &event->mapping;
    AUTO_FREE char *program = string_format("/proc/%u/exe", event->tid);
    AUTO_FREE char *mapped = string_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, event->tid,
                                           mapping->start, mapping->end);
    const char *paths[] = {mapping->path, program, mapped};
    int cause = 0;
    for (size_t i = 0; i < LENGTH(paths); i++) {
        int descriptor = root_open_file(i == 0 ? root : OWN_ROOT, paths[i], 0);
        cause = cause ? cause : descriptor < 0 ? errno : ESTALE;
        if (descriptor >= 0 && is_mapped_file(descriptor, mapping, status))
            return descriptor;
        close_at_scope_exit(&descriptor);
    }
    errno = cause;
    return -1;
}

static Error *open_binary(const Event *event, int root, struct stat *status, ElfFile **file)
{
    AUTO_CLOSE int descriptor = open_mapped_file(event, root, status);
    if (descriptor >= 0)
        return elf_file_open(descriptor, file);
    if (errno == ESTALE || errno == ENOENT)
        return error_new("the file was deleted or replaced before it could be read");
    return error_system(errno, "cannot open the file");
}

bool code_set_is_jitdump(const Event *event)
{
    return fnmatch("*/jit-[0-9]*.dump", event->mapping.path, 0) == 0;
}

void code_set_open_jitdump(CodeSet *set, const Event *event, CodeMap *anonymous_code)
{
    JitSource *source = &anonymous_code->binary->jit;
    if (source->dump < 0 && set->recorded)
        source->dump = root_open_file(OWN_ROOT, event->mapping.path, 0);
    else if (source->dump < 0)
        source->dump =
            open_mapped_file(event, root_set_of_task(&set->roots, event->tid), &(struct stat){});
}

/* cp keeps the inode and replaces what is in it. */
static bool was_overwritten(const KnownFile *known, const char *path)
{
    struct stat now;
    return known->code->binary->root == OWN_ROOT && stat(path, &now) == 0 &&
           now.st_ino == known->status.st_ino && now.st_dev == known->status.st_dev &&
           memcmp(&now.st_mtim, &known->status.st_mtim, sizeof now.st_mtim) != 0;
}

static bool is_scratch_memory(const char *path)
{
    return !strchr(path, '/') || path[0] == '[' || string_starts_with(path, "//anon") ||
           string_starts_with(path, "/dev/zero") || string_starts_with(path, "/anon_hugepage") ||
           string_starts_with(path, "/SYSV");
}

static bool is_named_by_recording(const CodeSet *set, const char *path)
{
    return recorded_files_get(set->recorded, path)->symbols.count ||
           (path[0] == '[' && !string_starts_with(path, "[anon") &&
            !string_starts_with(path, "[heap") && !string_starts_with(path, "[stack"));
}

static CodeMap *recorded_code(CodeSet *set, uint64_t key, const MappingEvent *mapping)
{
    KnownFile *known = map_get_pointer(&set->files, key);
    if (!known) {
        map_put_pointer(&set->files, key, known = NEW(KnownFile));
        known->code = adopt(set, recorded_files_open(set->recorded, mapping, set->search));
    }
    return known->code;
}

CodeMap *code_set_for_mapping(CodeSet *set, const Event *event)
{
    const MappingEvent *mapping = &event->mapping;
    bool is_vdso = string_equals(mapping->path, "[vdso]");
    if (is_vdso && !set->recorded)
        return vdso_for(set, event);
    if (is_scratch_memory(mapping->path) && !is_vdso &&
        !(set->recorded && is_named_by_recording(set, mapping->path)))
        return nullptr;
    uint64_t identity[] = {mapping->device, mapping->inode, mapping->generation,
                           XXH3_64bits(mapping->build_id.data, mapping->build_id.size),
                           XXH3_64bits(mapping->path, strlen(mapping->path))};
    uint64_t key = XXH3_64bits(identity, sizeof identity);
    if (set->recorded)
        return recorded_code(set, key, mapping);
    KnownFile *known = map_get_pointer(&set->files, key);
    if (known)
        known->code->is_in_use = true;
    if (known && known->code->binary->file && !was_overwritten(known, mapping->path))
        return known->code;

    int root = root_set_of_task(&set->roots, event->tid);
    ElfFile *file = nullptr;
    struct stat status = {};
    Error *problem = open_binary(event, root, &status, &file);
    /* Some JITs write their code through a second mapping of a memfd. */
    if (problem && (known || string_starts_with(mapping->path, "/memfd:"))) {
        error_destroy(problem);
        return known ? known->code : nullptr;
    }
    if (!known)
        map_put_pointer(&set->files, key, known = NEW(KnownFile));
    *known = (KnownFile){add(set, BINARY_FILE, mapping->path, root, file, problem), status};
    return known->code;
}

static void forget_unused_files(CodeSet *set)
{
    Map kept = {};
    map_each(entry, &set->files) {
        const CodeMap *code = ((KnownFile *)entry->pointer)->code;
        if (code->is_in_use || code->binary->is_pinned)
            map_put_pointer(&kept, entry->key, entry->pointer);
        else
            free(entry->pointer);
    }
    map_deinit(&set->files);
    set->files = kept;
}

void code_set_take_unused(CodeSet *set, CodeMaps *unused, IdList *directories)
{
    forget_unused_files(set);
    AUTO(map_deinit) Map needed = {};
    size_t kept = 0;
    vector_each(entry, &set->all) {
        CodeMap *code = *entry;
        const Binary *binary = code->binary;
        if (!code->is_in_use && !binary->is_pinned && binary->kind != BINARY_KERNEL &&
            code != set->unknown && code != set->vdso) {
            vector_push(unused, code);
            continue;
        }
        code->is_in_use = false;
        set->all.items[kept++] = code;
        map_put(&needed, (uint64_t)binary->root, true);
        map_put(&needed, (uint64_t)binary->jit.temporary_files, true);
    }
    set->all.count = kept;
    root_set_take_others(&set->roots, &needed, directories);
}
