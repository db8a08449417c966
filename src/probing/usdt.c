/* Points that a program declares with <sys/sdt.h>. Each is a note that says where a nop is, and
 * where its arguments then are, in the assembler's syntax. */
#include "arch/saved_registers.h"
#include "probing/host.h"

enum { NOTE_STAPSDT = 3 };

typedef struct Place {
    const Arch *arch;
    ProbedFile *file;
    uint64_t address;
} Place;

/* False unless it names one. */
static bool parse_register(const Place *place, const char *text, uint32_t *offset)
{
    int index = text ? saved_register_named(place->arch, text + strspn(text, "% ")) : -1;
    *offset = (uint32_t)index * WORD;
    return index >= 0;
}

/* A number, a symbol, or their sum. */
static bool parse_displacement(const Place *place, char *text, Argument *argument)
{
    for (char *term; (term = strsep(&text, "+"));) {
        char *rest;
        uint64_t number = (uint64_t)strtoll(term + (*term == '#'), &rest, 0), size;
        Error *error = *rest ? probed_file_symbol(place->file, term, &number, &size) : nullptr;
        error_destroy(error);
        if (error)
            return false;
        argument->number = (int64_t)((uint64_t)argument->number + number);
    }
    return true;
}

/* DISPLACEMENT(BASE,INDEX,SCALE). With %rip or no base, it is reckoned from the probe's address. */
static bool parse_x86_address(const Place *place, char *text, Argument *argument)
{
    char *displacement = strsep(&text, "("), *base = strsep(&text, ",)"),
         *index = strsep(&text, ",)");
    if (index && *index) {
        argument->index_scale = text && *text ? (uint32_t)atoi(text) : 1;
        if (!parse_register(place, index, &argument->index_offset))
            return false;
    }
    if (!base || !*base || string_equals(base, "%rip")) {
        base = "rip";
        argument->number = (int64_t)-place->address;
    }
    return parse_register(place, base, &argument->offset) &&
           parse_displacement(place, displacement, argument);
}

/* [BASE, DISPLACEMENT] */
static bool parse_arm64_address(const Place *place, char *text, Argument *argument)
{
    text++;
    char *base = strsep(&text, ",]"), *second = strsep(&text, "]");
    if (!parse_register(place, base, &argument->offset))
        return false;
    argument->index_scale = parse_register(place, second, &argument->index_offset);
    return argument->index_scale || !second || parse_displacement(place, second, argument);
}

/* SIZE@PLACE, where a negative size means a signed number. */
static Argument parse_argument(const Place *place, char *text)
{
    char *at = strchr(text, '@'), *rest;
    int size = at ? atoi(text) : WORD;
    text = at ? at + 1 : text;
    Argument argument = {"", ARGUMENT_POINTED_AT, .size = (uint32_t)MIN(labs(size), WORD),
                         .is_signed = size < 0};
    argument.number = (int64_t)strtoull(text + (*text == '$'), &rest, 0);
    if (!*rest) {
        argument.kind = ARGUMENT_CONSTANT;
        return argument;
    }
    argument.number = 0;
    if (parse_register(place, text, &argument.offset))
        argument.kind = ARGUMENT_IN_CONTEXT;
    else if (!(*text == '[' ? parse_arm64_address : parse_x86_address)(place, text, &argument))
        argument.kind = ARGUMENT_UNREADABLE;
    return argument;
}

static void add_arguments(Search *search, Point *point, const Place *place, const char *texts)
{
    while (*(texts += strspn(texts, " "))) {
        size_t length = strcspn(texts, " [");
        length += texts[length] == '[' ? strcspn(texts + length, "]") : 0;
        length += texts[length] == ']';
        search_add_argument(
            search, point,
            parse_argument(place, source_format(search->source, "%.*s", (int)length, texts)));
        texts += length;
    }
}

static void add_note(Search *search, ProbedFile *file, const char *shown, Bytes description)
{
    Cursor note = cursor_over(description);
    uint64_t address = cursor_u64(&note), base = cursor_u64(&note), semaphore = cursor_u64(&note),
             offset;
    const char *provider = cursor_string(&note), *name = cursor_string(&note),
               *arguments = cursor_string(&note);
    const char *wanted_provider = search->name->part_count == 3 ? search_part(search, 1) : "*";
    if (!provider || !name || !arguments)
        return;
    spelling_consider(&search->spelling, name);
    /* A prelinker may have moved the code, and left the notes as they were. */
    const Section *anchor = elf_file_section(file->binary->file, ".stapsdt.base");
    address += anchor && base ? anchor->header.sh_addr - base : 0;
    if (!matches(wanted_provider, provider) || !matches(search_part(search, 0), name) ||
        !probed_file_offset(file, address, &offset))
        return;
    Point *point = search_add(search, HOOK_UPROBE, "%s:%s:%s", shown, provider, name);
    point->function = "";
    point->path = file->stable_path;
    point->offset = offset;
    point->elf_address = address;
    if (semaphore)
        probed_file_offset(file, semaphore, &point->semaphore_offset);
    add_arguments(search, point, &(Place){search->host->world.arch, file, address}, arguments);
}

static Error *find_in_file(Search *search, ProbedFile *file, const char *shown)
{
    const ElfFile *elf = file->binary->file;
    Cursor notes = cursor_over(elf_file_contents(elf, elf_file_section(elf, ".note.stapsdt")));
    while (notes.left) {
        uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes),
                 type = cursor_u32(&notes);
        cursor_take(&notes, roundup(name_size, 4));
        Bytes description = cursor_take(&notes, size);
        cursor_take(&notes, MIN(roundup(size, 4) - size, notes.left));
        if (type == NOTE_STAPSDT)
            add_note(search, file, shown, description);
    }
    return nullptr;
}

Error *find_usdt(Search *search)
{
    return search_files(search, search_part(search, MAX(search->name->part_count, 2) - 1),
                        find_in_file);
}
