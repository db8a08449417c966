#include "object/go_table.h"

#include "object/plt.h"

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2, ROW_SIZE = 8 };

/* Some linkers leave a pointer for the loader to fill in. */
static uint64_t pointer_in(const ElfFile *file, Section *section, size_t index)
{
    size_t word = elf_file_word_size(file);
    Cursor cursor = cursor_at(elf_file_contents(file, section), index * word);
    uint64_t value = cursor_unsigned(&cursor, word);
    return value || !section
               ? value
               : plt_target(file, &(Stub){.slot = section->header.sh_addr + index * word}).resolver;
}

/* Go's code follows the C code that it is linked with. Go 1.26 moved the word that says where. */
static uint64_t find_text_start(const ElfFile *file, Section *table, const Section *text)
{
    enum { IN_MODULE = 22 };
    Section *module = elf_file_section(file, ".go.module");
    uint64_t start = module ? pointer_in(file, module, IN_MODULE)
                            : pointer_in(file, table, 2 + 8 / elf_file_word_size(file));
    return start ? start : text->header.sh_addr;
}

void go_table_init(GoTable *table, const ElfFile *file)
{
    const uint32_t go_1_18 = 0xfffffff0, go_1_20 = 0xfffffff1;
    *table = (GoTable){};
    Section *section = elf_file_section(file, ".gopclntab");
    section = section ? section : elf_file_section(file, ".data.rel.ro.gopclntab");
    Bytes whole = elf_file_contents(file, section);
    const Section *text = elf_file_section(file, ".text");
    Cursor header = cursor_over(whole);
    uint32_t magic = cursor_u32(&header);
    if ((magic != go_1_18 && magic != go_1_20) || !text)
        return;
    cursor_u16(&header);
    table->instruction_size = cursor_u8(&header);
    cursor_u8(&header);
    size_t word = elf_file_word_size(file);
    table->has_start_lines = magic == go_1_20;
    uint64_t count = cursor_unsigned(&header, word);
    table->function_count = MIN(count, whole.size / ROW_SIZE);
    cursor_take(&header, 2 * word); /* The number of files, and where the text started. */
    table->text_start = find_text_start(file, section, text);
    Bytes *parts[] = {&table->names, &table->units, &table->files, &table->values,
                      &table->functions};
    array_each(part, parts)
        **part = bytes_slice(whole, cursor_unsigned(&header, word), SIZE_MAX);
}

static uint32_t word_at(Bytes bytes, uint64_t offset)
{
    Cursor cursor = cursor_at(bytes, offset);
    return cursor_u32(&cursor);
}

/* A value that changes along a function is a list of (change, distance) pairs. -1 if it has none.
 */
static int32_t value_at(const GoTable *table, uint32_t list, uint64_t offset_in_function)
{
    Cursor cursor = cursor_at(table->values, list);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; list;) {
        uint32_t change = (uint32_t)cursor_uleb(&cursor);
        if (cursor.failed || (!change && end))
            break;
        value += change >> 1 ^ -(change & 1);
        end += cursor_uleb(&cursor) * table->instruction_size;
        if (offset_in_function < end)
            return (int32_t)value;
    }
    return -1;
}

bool go_table_find(const GoTable *table, uint64_t elf_address, GoCode *code)
{
    /* One row more than there are functions gives the end of the last. */
    uint64_t offset = elf_address - table->text_start, low = 0, high = table->function_count + 1;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (word_at(table->functions, middle * ROW_SIZE) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0 || low > table->function_count)
        return false;
    Cursor record = cursor_at(table->functions, word_at(table->functions, low * ROW_SIZE - 4));
    uint32_t start = cursor_u32(&record), name = cursor_u32(&record);
    cursor_take(&record, 8);
    uint32_t frame_sizes = cursor_u32(&record), files = cursor_u32(&record),
             lines = cursor_u32(&record);
    cursor_u32(&record);
    uint64_t unit = cursor_u32(&record);
    cursor_take(&record, (table->has_start_lines ? 4 : 0) + 1);
    uint8_t flags = cursor_u8(&record);

    int32_t frame_size = value_at(table, frame_sizes, offset - start);
    int32_t file = value_at(table, files, offset - start),
            line = value_at(table, lines, offset - start);
    *code =
        (GoCode){bytes_string_at(table->names, name),
                 file < 0 ? nullptr
                          : bytes_string_at(table->files, word_at(table->units, 4 * (unit + file))),
                 table->text_start + start,
                 (uint32_t)MAX(line, 0),
                 (uint32_t)frame_size,
                 flags & FLAG_TOP_FRAME,
                 flags & FLAG_WRITES_SP};
    return !record.failed && frame_size >= 0;
}
