/* From the path in a probe's name, which may be only "bash" or "libc", to open files. */
#include "kernel/procfs.h"
#include "kernel/root.h"
#include "probing/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/stat.h>

typedef Error *FileVisitor(Search *search, ProbedFile *file, const char *shown);

static bool is_regular(const char *path, int mode)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, mode) == 0;
}

char *host_find_program(const char *name)
{
    const char *setting = getenv("PATH");
    AUTO_FREE char *directories = string_copy(setting ? setting : "/usr/bin:/bin");
    for (char *rest = directories, *directory;
         !strchr(name, '/') && (directory = strsep(&rest, ":"));) {
        char *path = string_format("%s/%s", *directory ? directory : ".", name);
        if (is_regular(path, X_OK))
            return path;
        free(path);
    }
    return strchr(name, '/') ? string_copy(name) : nullptr;
}

/* libssl, ssl and libssl.so.3 all mean libssl.so.3. */
static bool is_library_called(const char *path, const char *name)
{
    const char *base = basename(path);
    if (!string_starts_with(name, "lib") && string_starts_with(base, "lib"))
        base += strlen("lib");
    if (!string_starts_with(base, name))
        return false;
    base += strlen(name);
    return !*base || string_starts_with(base, ".so") || (*base == '.' && strstr(name, ".so")) ||
           (*base == '-' && base[1] >= '0' && base[1] <= '9');
}

static void add_mapped_path(void *context, const ProcfsMapping *mapping)
{
    StringList *paths = context;
    vector_each(path, paths)
        if (string_equals(*path, mapping->path))
            return;
    if (mapping->is_code && *mapping->path == '/' && !string_ends_with(mapping->path, " (deleted)"))
        vector_push(paths, string_copy(mapping->path));
}

static void list_libraries(StringList *paths, const char *name)
{
    Dl_info own = {};
    dladdr(stdout, &own);
    const char *setting = getenv("LD_LIBRARY_PATH"), *libc = own.dli_fname ? own.dli_fname : "/";
    AUTO_FREE char *directories =
        string_format("%s:%.*s:/usr/local/lib:/usr/lib64:/usr/lib", setting ? setting : "",
                      (int)(basename(libc) - libc), libc);
    for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
        if (string_ends_with(directory, "/"))
            directory[strlen(directory) - 1] = '\0';
        if (*directory) /* Without a version, it is often a script for the linker. */
            procfs_list(paths, "%s/*%s*.[0-9]*", directory, name);
        if (*directory)
            procfs_list(paths, "%s/*%s*", directory, name);
    }
}

/* As a new string, or null. */
static char *find_by_name(const Host *host, const char *name)
{
    AUTO(string_list_deinit) StringList mapped = {}, libraries = {};
    if (host->pid)
        procfs_mappings(host->pid, add_mapped_path, &mapped);
    vector_each(path, &mapped)
        if (is_library_called(*path, name))
            return string_copy(*path);
    char *program = host_find_program(name);
    if (program)
        return program;
    list_libraries(&libraries, name);
    vector_each(path, &libraries)
        if (is_library_called(*path, name) && strstr(basename(*path), ".so"))
            return string_copy(*path);
    return is_regular(name, R_OK) ? string_copy(name) : nullptr;
}

/* With -p, a path means what it would to that process, which may be in a container. */
static int open_for(const Host *host, const char *path)
{
    AUTO_FREE char *root_path = string_format("/proc/%u/root", host->pid);
    AUTO_CLOSE int root = host->pid && *path == '/' && !string_starts_with(path, "/proc/")
                              ? open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC)
                              : -1;
    int descriptor = root >= 0 ? root_open_file(root, path, 0) : -1;
    if (descriptor >= 0)
        return descriptor;
    errno = ENOEXEC;
    return access(path, F_OK) != 0 || is_regular(path, F_OK) ? open(path, O_RDONLY | O_CLOEXEC)
                                                             : -1;
}

static Error *open_file(Search *search, const char *path, ProbedFile **result)
{
    Host *host = search->host;
    AUTO_FREE char *real = realpath(path, nullptr);
    vector_each(known, &host->files)
        if (string_equals((*result = *known)->binary->path, real ? real : path))
            return nullptr;
    int descriptor = open_for(host, path);
    if (descriptor < 0)
        return error_system(errno, "cannot open %s", path);
    ElfFile *elf;
    Error *error = error_prefix(elf_file_open(descriptor, &elf), "%s", path);
    if (!error && elf->header.e_machine != host->world.arch->elf_machine) {
        error = error_new("%s is not a program for %s", path, host->world.arch->name);
        elf_file_destroy(elf);
    }
    if (error) {
        close(descriptor);
        return error;
    }
    *result = NEW(ProbedFile);
    **result = (ProbedFile){
        binary_create(BINARY_FILE, real ? real : path, OWN_ROOT, host->search, elf, nullptr),
        source_format(search->source, "/proc/self/fd/%d", descriptor), descriptor, nullptr};
    vector_push(&host->files, *result);
    return nullptr;
}

/* Among many, what is no program is passed over. */
static Error *visit_all(Search *search, const StringList *paths, FileVisitor *visit)
{
    vector_each(path, paths) {
        ProbedFile *file = nullptr;
        Error *error = open_file(search, *path, &file);
        if (!error)
            TRY(visit(search, file, *path));
        error_destroy(error);
    }
    return nullptr;
}

Error *search_files(Search *search, const char *path, FileVisitor *visit)
{
    const Host *host = search->host;
    AUTO(string_list_deinit) StringList paths = {};
    if (string_equals(path, "*") && !host->pid && !host->command)
        return error_new("this needs the path of a program, or else -p or -c");
    if (string_equals(path, "*") && host->pid)
        procfs_mappings(host->pid, add_mapped_path, &paths);
    else if (string_equals(path, "*"))
        vector_push(&paths, string_copy(host->command));
    else if (has_wildcard(path))
        procfs_list(&paths, "%s", path);
    if (has_wildcard(path))
        return visit_all(search, &paths, visit);
    AUTO_FREE char *found = strchr(path, '/') ? string_copy(path) : find_by_name(host, path);
    if (!found) {
        Error *error = error_new("there is no program or library called %s", path);
        error->number = ENOENT;
        return error_advise(error, "Give its path.");
    }
    ProbedFile *file = nullptr;
    TRY(open_file(search, found, &file));
    return visit(search, file, found);
}

bool probed_file_offset(const ProbedFile *file, uint64_t elf_address, uint64_t *offset)
{
    const ElfFile *elf = file->binary->file;
    Bytes bytes = elf_file_bytes_at(elf, elf_address);
    *offset = bytes.size ? (uint64_t)(bytes.data - elf->image.data) : 0;
    return bytes.size;
}

static bool find_symbol(const ElfFile *elf, const char *section, const char *name, GElf_Sym *symbol)
{
    SymbolTable table =
        elf ? symbol_table_of(elf, elf_file_section(elf, section)) : (SymbolTable){};
    for (size_t index = 0; table.entries.size && symbol_table_get(&table, index, symbol); index++) {
        const char *own = bytes_string_at(table.names, symbol->st_name);
        if (symbol->st_shndx != SHN_UNDEF && own && string_equals(own, name))
            return true;
    }
    return false;
}

Error *probed_file_symbol(ProbedFile *file, const char *name, uint64_t *address, uint64_t *size)
{
    GElf_Sym symbol;
    Binary *binary = file->binary;
    if (!find_symbol(binary->file, ".symtab", name, &symbol) &&
        !find_symbol(binary->file, ".dynsym", name, &symbol) &&
        !find_symbol(binary_debug_file(binary), ".symtab", name, &symbol))
        return error_new("%s has no symbol '%s'", binary->path, name);
    *address = symbol.st_value;
    *size = symbol.st_size;
    return nullptr;
}
