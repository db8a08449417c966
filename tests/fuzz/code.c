/* What a target says of its own code. */
#include "fuzz.h"

#include "object/jit_names.h"
#include "unwind/walk.h"

#include <fcntl.h>

enum { STACK_WORDS = 64, STACK = 0x7000000, POINTS_AT_STACK = 0x8000, WALKS = 8 };

static Site *locate(void *context, uint64_t address)
{
    CodeMap *map = context;
    return address < map->binary->file->image.size ? code_map_site(map, address) : nullptr;
}

static uint64_t take_pointer(Cursor *cursor)
{
    uint16_t code = cursor_u16(cursor);
    return code & POINTS_AT_STACK ? STACK + code - POINTS_AT_STACK : code;
}

/* Two bytes for each register and each word of the stack, and then an ELF file that is mapped at 0.
 */
void fuzz_unwind(Bytes bytes)
{
    Cursor cursor = cursor_over(bytes);
    Registers registers = {.known = ~(uint64_t)cursor_u32(&cursor)};
    uint64_t words[STACK_WORDS];
    array_each(value, registers.value)
        *value = take_pointer(&cursor);
    array_each(word, words)
        *word = take_pointer(&cursor);
    ElfFile *file;
    if (!cursor.left || !fuzz_succeeds(elf_file_copy((Bytes){cursor.at, cursor.left}, &file)))
        return;
    CodeMap *map =
        code_map_create(binary_create(BINARY_FILE, "", AT_FDCWD, nullptr, file, nullptr));
    map->binary->has_searched = true;
    StackPiece piece = {STACK, {(const uint8_t *)words, sizeof words}};
    for (size_t start = 0; map->arch && start < WALKS; start++) {
        Walk walk = {map->arch, locate, map, &(StackCopy){&piece, .count = 1},
                     .highest_code_address = UINT32_MAX};
        registers.value[map->arch->pc] = words[start];
        registers.value[map->arch->sp] = STACK + start * sizeof *words;
        registers.known |= register_bit(map->arch->pc) | register_bit(map->arch->sp);
        AUTO_VECTOR SiteList sites = {};
        walk_stack(&walk, &registers, &sites);
    }
    code_map_destroy(map);
}

static void look_up_entries(const JitNames *names, const JitTable *table, const JitSource *source)
{
    AUTO_VECTOR Buffer code = {};
    vector_each(entry, &table->entries) {
        const char *name = jit_names_find(names, entry->end - 1, entry->time_ns, &(bool){});
        fputs(name ? name : "", fuzz_sink());
        const JitEntry *dumped = jit_names_find_dumped(names, entry->start, entry->time_ns);
        if (dumped)
            jit_entry_code(dumped, source, &code);
    }
}

/* The bytes are both a process's perf map and its jitdump. Half of each comes first, as they grow.
 */
void fuzz_jit(Bytes bytes)
{
    AUTO_CLOSE int directory = open(".", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int file = open("perf-0.map", O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    JitSource source = {.uid = geteuid(), .temporary_files = directory, .dump = file};
    AUTO(jit_names_deinit) JitNames names = {};
    const size_t sizes[] = {bytes.size / 2, bytes.size};
    array_each(size, sizes) {
        if (pwrite(file, bytes.data, *size, 0) < 0 || ftruncate(file, (off_t)*size) != 0)
            abort();
        jit_names_refresh(&names, &source);
    }
    look_up_entries(&names, &names.map, &source);
    look_up_entries(&names, &names.dump, &source);
}
