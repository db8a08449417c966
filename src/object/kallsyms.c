#include "object/kallsyms.h"

/* The list gives no sizes. The last symbol of a module must not claim all that follows it. */
enum { LONGEST_FUNCTION = 128 << 10, READ_SIZE = 64 << 10 };

void kallsyms_init(Kallsyms *kallsyms, const char *path)
{
    *kallsyms = (Kallsyms){.path = path};
}

void kallsyms_deinit(Kallsyms *kallsyms)
{
    fclose_at_scope_exit(&kallsyms->unread);
    vector_free(&kallsyms->symbols);
    arena_deinit(&kallsyms->names);
}

/* A line is "ADDRESS TYPE NAME", then a tab and "[MODULE]" if it is in one. */
static void add_line(Kallsyms *kallsyms, char *line)
{
    char *rest;
    KernelSymbol symbol = {.start = strtoull(line, &rest, 16)};
    if (strlen(rest) < 4)
        return;
    bool is_code = strchr("tTwW", rest[1]);
    kallsyms->is_hidden |= is_code && !symbol.start;
    const char *name = rest + 3;
    size_t length = strcspn(name, "\t\n");
    if (string_starts_with(name, "_text\n"))
        kallsyms->text = symbol.start;
    if (string_starts_with(name, "_stext\n"))
        kallsyms->stext = symbol.start;
    if (!symbol.start || string_starts_with(name, "__pfx_"))
        return;
    if (is_code && !string_starts_with(name, "_etext\n"))
        symbol.name = arena_string(&kallsyms->names, name, length);
    if (name[length] == '\t')
        symbol.module =
            arena_string(&kallsyms->names, name + length + 1, strcspn(name + length + 1, "\n"));
    /* Of aliases, the last is the function and the earlier ones mark the start of a region. */
    if (kallsyms->symbols.count && vector_last(&kallsyms->symbols).start == symbol.start) {
        if (symbol.name)
            vector_last(&kallsyms->symbols) = symbol;
        return;
    }
    vector_push(&kallsyms->symbols, symbol);
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const KernelSymbol *)left)->start, ((const KernelSymbol *)right)->start);
}

/* Modules come last and in no order, and may lie on either side of the kernel proper. */
static bool covers(const Kallsyms *kallsyms, uint64_t address)
{
    if (!address) /* Only the start is wanted. */
        return kallsyms->stext && kallsyms->symbols.count &&
               vector_last(&kallsyms->symbols).start > kallsyms->stext;
    return kallsyms->symbols.count && kallsyms->symbols.items[0].start <= address &&
           address < vector_last(&kallsyms->symbols).start &&
           !vector_last(&kallsyms->symbols).module;
}

static void read_up_to(Kallsyms *kallsyms, uint64_t address)
{
    if (!kallsyms->unread && (kallsyms->unread = fopen(kallsyms->path, "re")))
        setbuffer(kallsyms->unread, arena_allocate(&kallsyms->names, READ_SIZE), READ_SIZE);
    AUTO_FREE char *line = nullptr;
    size_t capacity = 0;
    while (!covers(kallsyms, address)) {
        if (!kallsyms->unread || kallsyms->is_hidden ||
            getline(&line, &capacity, kallsyms->unread) < 0) {
            kallsyms->is_complete = true;
            vector_sort(&kallsyms->symbols, by_start);
            return;
        }
        add_line(kallsyms, line);
    }
}

void kallsyms_read_start(Kallsyms *kallsyms)
{
    if (!kallsyms->is_complete)
        read_up_to(kallsyms, 0);
}

const KernelSymbol *kallsyms_find(Kallsyms *kallsyms, uint64_t address)
{
    if (!kallsyms->is_complete)
        read_up_to(kallsyms, address);
    size_t rank = vector_rank(&kallsyms->symbols, start, address);
    const KernelSymbol *symbol = rank ? &kallsyms->symbols.items[rank - 1] : nullptr;
    return symbol && symbol->name && address - symbol->start < LONGEST_FUNCTION ? symbol : nullptr;
}
