#include "object/binary.h"

Binary *binary_create(BinaryKind kind, const char *path, int root, const DebugSearch *search,
                      ElfFile *file, Error *problem)
{
    Binary *binary = NEW(Binary);
    *binary = (Binary){kind,           string_copy(path),
                       root,           search,
                       file,           problem ? string_copy(problem->message) : nullptr,
                       .jit.dump = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (file)
        go_table_init(&binary->go, file);
    error_destroy(problem);
    return binary;
}

void binary_destroy(Binary *binary)
{
    if (binary->jit.dump >= 0)
        close(binary->jit.dump);
    vector_free(&binary->symbols);
    string_list_deinit(&binary->search_log);
    elf_file_destroy(binary->embedded_file);
    elf_file_destroy(binary->debug_file);
    elf_file_destroy(binary->file);
    free(binary->build_id);
    free(binary->kallsyms_path);
    free(binary->problem);
    free(binary->path);
    free(binary);
}

ElfFile *binary_debug_file(Binary *binary)
{
    pthread_mutex_lock(&binary->lock);
    if (binary->file && !binary->has_searched) {
        DebugQuery query = {binary->search, binary->root, binary->path, &binary->search_log};
        binary->debug_file = debug_file_find(&query, binary->file);
        binary->has_searched = true;
    }
    pthread_mutex_unlock(&binary->lock);
    return binary->debug_file;
}

static void load_symbols(Binary *binary)
{
    bool full = binary->debug_file && symbols_add_file(&binary->symbols, binary->debug_file);
    if (!full)
        full = symbols_add_file(&binary->symbols, binary->file);
    if (!full && (binary->embedded_file = debug_file_embedded(binary->file)))
        full = symbols_add_file(&binary->symbols, binary->embedded_file);
    symbols_finish(&binary->symbols);
    binary->has_full_symbols = full || binary->go.function_count;
}

const Symbols *binary_symbols(Binary *binary)
{
    binary_debug_file(binary);
    pthread_mutex_lock(&binary->lock);
    if (binary->file && !binary->has_symbols)
        load_symbols(binary);
    binary->has_symbols = true;
    pthread_mutex_unlock(&binary->lock);
    return &binary->symbols;
}
