#include "object/symbols.h"

/* Symbols can nest, so the nearest one need not be the one that holds an address. */
enum { MOST_NESTING = 8 };

SymbolTable symbol_table_of(const ElfFile *file, Section *section)
{
    if (!section || section->header.sh_link >= file->sections.count)
        return (SymbolTable){};
    return (SymbolTable){elf_file_contents(file, section),
                         elf_file_contents(file, &file->sections.items[section->header.sh_link]),
                         elf_file_word_size(file)};
}

bool symbol_table_get(const SymbolTable *table, size_t index, GElf_Sym *symbol)
{
    bool is_narrow = table->word_size == 4;
    size_t size = is_narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
    Bytes entry = bytes_slice(table->entries, index * size, size);
    if (entry.size != size)
        return false;
    if (!is_narrow) {
        memcpy(symbol, entry.data, sizeof *symbol);
        return true;
    }
    Elf32_Sym narrow;
    memcpy(&narrow, entry.data, sizeof narrow);
    *symbol = (GElf_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                         narrow.st_shndx, narrow.st_value, narrow.st_size};
    return true;
}

/* For a file with no section headers. Linkers put the names right after the symbols. */
static SymbolTable table_from_dynamic_segment(const ElfFile *file)
{
    const GElf_Phdr *dynamic = elf_file_segment(file, PT_DYNAMIC);
    if (!dynamic)
        return (SymbolTable){};
    size_t word = elf_file_word_size(file);
    uint64_t entries = 0, names = 0;
    Cursor cursor = cursor_over(bytes_slice(file->image, dynamic->p_offset, dynamic->p_filesz));
    for (uint64_t tag; (tag = cursor_unsigned(&cursor, word)) != DT_NULL;) {
        uint64_t value = cursor_unsigned(&cursor, word);
        entries = tag == DT_SYMTAB ? value : entries;
        names = tag == DT_STRTAB ? value : names;
    }
    if (!entries || names <= entries)
        return (SymbolTable){};
    return (SymbolTable){bytes_slice(elf_file_bytes_at(file, entries), 0, names - entries),
                         elf_file_bytes_at(file, names), word};
}

/* Where a label's section ends, or 0 if it is not in code. */
static uint64_t end_of_code_section(const ElfFile *file, const GElf_Sym *symbol)
{
    if (symbol->st_shndx >= file->sections.count)
        return 0;
    const GElf_Shdr *section = &file->sections.items[symbol->st_shndx].header;
    return section->sh_flags & SHF_EXECINSTR ? section->sh_addr + section->sh_size : 0;
}

typedef enum Wanted { FUNCTIONS, FUNCTIONS_AND_LABELS, VARIABLES } Wanted;

static void add_table(Symbols *symbols, const ElfFile *file, SymbolTable table, Wanted wanted)
{
    /* With a NUL at the end, every offset is a string, and no name need be paged in to check. */
    while (table.names.size && table.names.data[table.names.size - 1])
        table.names.size--;
    GElf_Sym entry;
    for (size_t index = 0; symbol_table_get(&table, index, &entry); index++) {
        unsigned type = GELF_ST_TYPE(entry.st_info);
        bool is_wanted = wanted == VARIABLES
                             ? type == STT_OBJECT
                             : type == STT_FUNC || type == STT_GNU_IFUNC ||
                                   (type == STT_NOTYPE && end_of_code_section(file, &entry));
        if (entry.st_shndx == SHN_UNDEF || !entry.st_name || entry.st_name >= table.names.size ||
            !is_wanted)
            continue;
        Symbol symbol = {entry.st_value, entry.st_value + entry.st_size,
                         (const char *)table.names.data + entry.st_name,
                         GELF_ST_BIND(entry.st_info), .is_label = entry.st_size == 0};
        /* $x and $d only mark where arm64 code and data begin. */
        if (symbol.is_label && wanted == FUNCTIONS_AND_LABELS && symbol.name[0] != '$')
            symbol.end = end_of_code_section(file, &entry);
        if (symbol.end > symbol.start)
            vector_push(symbols, symbol);
    }
}

bool symbols_add_file(Symbols *symbols, const ElfFile *file)
{
    Section *full = elf_file_section(file, ".symtab");
    Section *section = full ? full : elf_file_section(file, ".dynsym");
    /* Among exported symbols alone, the next one may be megabytes away: labels mean nothing. */
    add_table(symbols, file,
              file->sections.count > 1 ? symbol_table_of(file, section)
                                       : table_from_dynamic_segment(file),
              full ? FUNCTIONS_AND_LABELS : FUNCTIONS);
    return full != nullptr;
}

void symbols_add_data(Symbols *symbols, const ElfFile *file)
{
    Section *full = elf_file_section(file, ".symtab");
    add_table(symbols, file, symbol_table_of(file, full ? full : elf_file_section(file, ".dynsym")),
              VARIABLES);
}

/* Of `read`, `__read` and `__GI___libc_read`, the programmer wrote the first. */
static bool is_better_alias(const Symbol *left, const Symbol *right)
{
    int order = COMPARE(left->is_label, right->is_label);
    if (!order)
        order = COMPARE(strspn(left->name, "_"), strspn(right->name, "_"));
    if (!order)
        order = COMPARE(left->binding == STB_LOCAL, right->binding == STB_LOCAL);
    if (!order)
        order = COMPARE(strcspn(left->name, "@"), strcspn(right->name, "@"));
    return (order ? order : strcmp(left->name, right->name)) < 0;
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const Symbol *)left)->start, ((const Symbol *)right)->start);
}

void symbols_finish(Symbols *symbols)
{
    vector_sort(symbols, by_start);
    size_t kept = 0;
    vector_each(symbol, symbols) {
        Symbol *previous = kept ? &symbols->items[kept - 1] : nullptr;
        if (previous && previous->start == symbol->start) {
            if (is_better_alias(symbol, previous))
                *previous = *symbol;
            continue;
        }
        if (previous && previous->is_label)
            previous->end = MIN(previous->end, symbol->start);
        if (!previous || !symbol->is_label || symbol->start >= previous->end)
            symbols->items[kept++] = *symbol;
    }
    symbols->count = kept;
}

const Symbol *symbols_find(const Symbols *symbols, uint64_t address, uint64_t function_start)
{
    size_t rank = vector_rank(symbols, start, address);
    for (size_t back = 1; back <= MIN(rank, MOST_NESTING); back++) {
        const Symbol *symbol = &symbols->items[rank - back];
        if (address < symbol->end && (!symbol->is_label || symbol->start >= function_start))
            return symbol;
    }
    return nullptr;
}
