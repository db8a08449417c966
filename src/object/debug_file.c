#include "object/debug_file.h"

#include "base/buffer.h"
#include "kernel/root.h"
#include "object/inflate.h"

#include <dirent.h>
#include <errno.h>
#include <libdeflate.h>
#include <libgen.h>

#define SYSTEM_DIRECTORY "/usr/lib/debug"

typedef enum Worth { WORTH_NOTHING, WORTH_SYMBOLS, WORTH_DWARF } Worth;

typedef struct Hunt {
    const DebugQuery *query;
    Bytes build_id;
    uint32_t checksum;
    ElfFile *best;
    Worth best_worth;
} Hunt;

static Worth worth_of(const ElfFile *file)
{
    if (elf_file_section(file, ".debug_info") || elf_file_section(file, ".debug_str"))
        return WORTH_DWARF;
    return elf_file_section(file, ".symtab") ? WORTH_SYMBOLS : WORTH_NOTHING;
}

static bool matches(const Hunt *hunt, const ElfFile *file)
{
    if (!hunt->build_id.size)
        return libdeflate_crc32(0, file->image.data, file->image.size) == hunt->checksum;
    return file->build_id.size == hunt->build_id.size &&
           bytes_start_with(file->build_id, hunt->build_id);
}

/* Says what became of the candidate. */
static const char *consider(Hunt *hunt, int root, const char *path)
{
    AUTO_CLOSE int descriptor = root_open_file(root, path, 0);
    if (descriptor < 0)
        return errno == ENOENT ? "not found" : "cannot be opened";
    ElfFile *file = nullptr;
    error_destroy(elf_file_open(descriptor, &file));
    const char *objection = !file                                ? "not an ELF file"
                            : !matches(hunt, file)               ? "from another build"
                            : worth_of(file) <= hunt->best_worth ? "adds nothing"
                                                                 : nullptr;
    elf_file_destroy(objection ? file : hunt->best);
    if (objection)
        return objection;
    hunt->best = file;
    hunt->best_worth = worth_of(file);
    return "matches";
}

static PRINTF_LIKE(3) void try_path(Hunt *hunt, int root, const char *format, ...)
{
    if (hunt->best_worth == WORTH_DWARF)
        return;
    AUTO_FREE char *path = FORMATTED(format);
    vector_push(hunt->query->log, string_format("%s: %s", path, consider(hunt, root, path)));
}

static void try_build_id(Hunt *hunt)
{
    if (hunt->build_id.size < 2)
        return;
    AUTO_FREE char *id = hex_text(hunt->build_id);
    AUTO_FREE char *tail = string_format(".build-id/%.2s/%s.debug", id, id + 2);
    vector_each(directory, &hunt->query->search->directories) {
        try_path(hunt, OWN_ROOT, "%s/%s", *directory, tail);
        try_path(hunt, OWN_ROOT, "%s" SYSTEM_DIRECTORY "/%s", *directory, tail);
    }
    try_path(hunt, hunt->query->root, SYSTEM_DIRECTORY "/%s", tail);
    if (hunt->query->root != OWN_ROOT)
        try_path(hunt, OWN_ROOT, SYSTEM_DIRECTORY "/%s", tail);
}

/* Where a copy of a file system would have it; and then under any name at the top. */
static void try_directories(Hunt *hunt)
{
    const char *path = hunt->query->path;
    vector_each(directory, &hunt->query->search->directories) {
        if (!hunt->build_id.size)
            return;
        try_path(hunt, OWN_ROOT, "%s%s", *directory, path);
        try_path(hunt, OWN_ROOT, "%s%s.debug", *directory, path);
        try_path(hunt, OWN_ROOT, "%s" SYSTEM_DIRECTORY "%s.debug", *directory, path);
        DIR *listing = opendir(*directory);
        for (struct dirent *entry;
             listing && hunt->best_worth != WORTH_DWARF && (entry = readdir(listing));) {
            AUTO_FREE char *candidate = string_format("%s/%s", *directory, entry->d_name);
            consider(hunt, OWN_ROOT, candidate);
        }
        if (listing)
            closedir(listing);
    }
}

ElfFile *debug_file_find(const DebugQuery *query, const ElfFile *binary)
{
    Bytes link = elf_file_contents(binary, elf_file_section(binary, ".gnu_debuglink"));
    const char *name = bytes_string_at(link, 0);
    Cursor checksum = cursor_at(link, roundup(strlen(name) + 1, 4));
    Hunt hunt = {query, binary->build_id, cursor_u32(&checksum), .best_worth = worth_of(binary)};
    try_build_id(&hunt);

    AUTO_FREE char *path = string_copy(query->path);
    const char *directory = dirname(path);
    if (*name && !strchr(name, '/')) {
        try_path(&hunt, query->root, "%s/%s", directory, name);
        try_path(&hunt, query->root, "%s/.debug/%s", directory, name);
        try_path(&hunt, query->root, SYSTEM_DIRECTORY "%s/%s", directory, name);
        vector_each(extra, &query->search->directories)
            try_path(&hunt, OWN_ROOT, "%s/%s", *extra, name);
    }
    try_directories(&hunt);
    return hunt.best;
}

ElfFile *debug_file_find_by_id(const DebugQuery *query, const char *build_id)
{
    AUTO_VECTOR Buffer id = hex_parse(build_id);
    Hunt hunt = {query, .build_id = buffer_bytes(&id)};
    try_build_id(&hunt);
    try_directories(&hunt);
    return hunt.best;
}

ElfFile *debug_file_check(const DebugQuery *query, const char *path, const char *build_id)
{
    AUTO_VECTOR Buffer id = hex_parse(build_id);
    Hunt hunt = {query, .build_id = buffer_bytes(&id)};
    try_path(&hunt, OWN_ROOT, "%s", path);
    return hunt.best;
}

ElfFile *debug_file_find_shared(const DebugQuery *query, const ElfFile *file)
{
    Cursor link = cursor_over(elf_file_contents(file, elf_file_section(file, ".gnu_debugaltlink")));
    const char *name = cursor_string(&link);
    Hunt hunt = {query, cursor_take(&link, link.left), .best_worth = WORTH_SYMBOLS};
    if (!hunt.build_id.size)
        return nullptr;
    AUTO_FREE char *path = string_copy(query->path);
    if (name[0] == '/')
        try_path(&hunt, query->root, "%s", name);
    else
        try_path(&hunt, query->root, "%s/%s", dirname(path), name);
    try_build_id(&hunt);
    return hunt.best;
}

ElfFile *debug_file_embedded(const ElfFile *binary)
{
    Bytes packed = elf_file_contents(binary, elf_file_section(binary, ".gnu_debugdata"));
    size_t size = 0;
    AUTO_FREE uint8_t *image = packed.size ? inflate_xz(packed, &size) : nullptr;
    ElfFile *file = nullptr;
    if (image)
        error_destroy(elf_file_copy((Bytes){image, size}, &file));
    return file;
}
