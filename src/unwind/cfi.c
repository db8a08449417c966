#include "unwind/cfi.h"

#include <dwarf.h>

enum { SEARCH_ROW_SIZE = 8 };

uint64_t cfi_read_pointer(const Cfi *cfi, Cursor *cursor, uint8_t encoding)
{
    static const uint8_t sizes[8] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    uint64_t here = cfi->address + ((uintptr_t)cursor->at - (uintptr_t)cfi->data.data);
    size_t size = sizes[encoding & 7] ? sizes[encoding & 7] : cfi->word_size;
    bool is_signed = encoding & DW_EH_PE_signed;
    uint64_t value = (encoding & 7) == DW_EH_PE_uleb128 ? cursor_leb128(cursor, is_signed)
                     : is_signed                        ? (uint64_t)cursor_signed(cursor, size)
                                                        : cursor_unsigned(cursor, size);
    return (encoding & 0x70) == DW_EH_PE_pcrel ? value + here : value;
}

/* What both kinds of record start with. */
typedef struct Record {
    Cursor body;
    bool is_cie;
    uint64_t cie_offset; /* of an FDE */
    uint64_t next_offset;
} Record;

static bool read_record(const Cfi *cfi, uint64_t offset, Record *record)
{
    Cursor cursor = cursor_at(cfi->data, offset);
    uint64_t length = cursor_u32(&cursor);
    bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_u64(&cursor);
    uint64_t id_offset = cfi->data.size - cursor.left;
    record->body = cursor_over(cursor_take(&cursor, length));
    record->next_offset = id_offset + length;
    uint64_t id = cursor_unsigned(&record->body, is_wide && !cfi->is_eh_frame ? 8 : 4);
    record->is_cie = cfi->is_eh_frame ? id == 0 : id == (is_wide ? UINT64_MAX : UINT32_MAX);
    record->cie_offset = cfi->is_eh_frame ? id_offset - id : id;
    return !record->body.failed;
}

static void read_augmentation(const Cfi *cfi, const char *letters, Cursor data, Fde *fde)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            fde->pointer_encoding = cursor_u8(&data);
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'P')
            cfi_read_pointer(cfi, &data, cursor_u8(&data));
        else if (*letters == 'S')
            fde->is_signal_frame = true;
    }
}

static bool read_cie(const Cfi *cfi, uint64_t offset, Fde *fde, bool *is_augmented)
{
    Record cie;
    if (!read_record(cfi, offset, &cie) || !cie.is_cie)
        return false;
    Cursor *body = &cie.body;
    uint8_t version = cursor_u8(body);
    const char *augmentation = cursor_string(body);
    if (version >= 4)
        cursor_take(body, 2); /* The sizes of an address and a segment selector. */
    fde->code_alignment = cursor_uleb(body);
    fde->data_alignment = cursor_sleb(body);
    fde->return_address_register = version == 1 ? cursor_u8(body) : cursor_uleb(body);
    *is_augmented = augmentation[0] == 'z';
    Bytes data = *is_augmented ? cursor_take(body, cursor_uleb(body)) : (Bytes){};
    read_augmentation(cfi, augmentation, cursor_over(data), fde);
    fde->initial_instructions = cursor_take(body, body->left);
    return !body->failed;
}

static bool read_fde(const Cfi *cfi, uint64_t offset, Fde *fde)
{
    *fde = (Fde){.cfi = cfi};
    Record record;
    bool is_augmented;
    if (!read_record(cfi, offset, &record) || record.is_cie ||
        !read_cie(cfi, record.cie_offset, fde, &is_augmented))
        return false;
    Cursor *body = &record.body;
    fde->start = cfi_read_pointer(cfi, body, fde->pointer_encoding);
    fde->end = fde->start + cfi_read_pointer(cfi, body, fde->pointer_encoding & 0x0f);
    if (is_augmented)
        cursor_take(body, cursor_uleb(body));
    fde->instructions = cursor_take(body, body->left);
    return !body->failed;
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const CfiEntry *)left)->start, ((const CfiEntry *)right)->start);
}

void cfi_init(Cfi *cfi, Bytes data, uint64_t address, size_t word_size, bool is_eh_frame)
{
    *cfi = (Cfi){data, address, word_size, .is_eh_frame = is_eh_frame};
    Record record;
    Fde fde;
    /* Entries for code that the linker discarded start at 0. */
    for (uint64_t offset = 0; read_record(cfi, offset, &record); offset = record.next_offset)
        if (read_fde(cfi, offset, &fde) && fde.start && fde.start < fde.end)
            vector_push(&cfi->index, (CfiEntry){fde.start, offset});
    vector_sort(&cfi->index, by_start);
}

static bool init_from_header(Cfi *cfi, const ElfFile *file)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    size_t word = elf_file_word_size(file);
    Cfi header = {elf_file_bytes_at(file, segment->p_vaddr), segment->p_vaddr, .word_size = word};
    Cursor cursor = cursor_over(header.data);
    uint8_t version = cursor_u8(&cursor), address_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor), table_encoding = cursor_u8(&cursor);
    uint64_t address = cfi_read_pointer(&header, &cursor, address_encoding);
    if (version != 1 || cursor.failed)
        return false;
    uint64_t count = cfi_read_pointer(&header, &cursor, count_encoding);
    Bytes data = elf_file_bytes_at(file, address);
    if (table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && count_encoding != DW_EH_PE_omit &&
        count && count <= cursor.left / SEARCH_ROW_SIZE)
        *cfi = (Cfi){data,
                     address,
                     word,
                     true,
                     cursor_take(&cursor, count * SEARCH_ROW_SIZE),
                     .search_table_base = header.address};
    else
        cfi_init(cfi, data, address, word, true);
    return true;
}

/* A static binary with no section headers has nothing that points at its .eh_frame. But the
 * section starts with a CIE, and compilers all write the first one alike. */
static void init_by_searching(Cfi *cfi, const ElfFile *file)
{
    const Bytes signature = BYTES("\0\0\0\0\1zR\0");
    const size_t length_size = 4;
    vector_each(segment, &file->segments) {
        Bytes loaded = elf_file_bytes_at(file, segment->p_vaddr);
        if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
            continue;
        for (size_t at = 0; at < loaded.size && !cfi->index.count; at += length_size)
            if (bytes_start_with(bytes_slice(loaded, at + length_size, SIZE_MAX), signature))
                cfi_init(cfi, bytes_slice(loaded, at, SIZE_MAX), segment->p_vaddr + at,
                         elf_file_word_size(file), true);
    }
}

void cfi_init_eh_frame(Cfi *cfi, const ElfFile *file)
{
    *cfi = (Cfi){};
    if (init_from_header(cfi, file))
        return;
    Section *section = elf_file_section(file, ".eh_frame");
    if (section)
        cfi_init(cfi, elf_file_contents(file, section), section->header.sh_addr,
                 elf_file_word_size(file), true);
    else if (file->sections.count <= 1)
        init_by_searching(cfi, file);
}

void cfi_init_debug_frame(Cfi *cfi, const ElfFile *file)
{
    cfi_init(cfi, elf_file_contents(file, elf_file_section(file, ".debug_frame")), 0,
             elf_file_word_size(file), false);
}

void cfi_deinit(Cfi *cfi)
{
    vector_free(&cfi->index);
}

static CfiEntry entry_at(const Cfi *cfi, size_t position)
{
    if (!cfi->search_table.size)
        return cfi->index.items[position];
    Cursor row = cursor_at(cfi->search_table, position * SEARCH_ROW_SIZE);
    uint64_t start = cfi->search_table_base + (uint64_t)cursor_signed(&row, 4);
    uint64_t address = cfi->search_table_base + (uint64_t)cursor_signed(&row, 4);
    return (CfiEntry){start, address - cfi->address};
}

bool cfi_find(const Cfi *cfi, uint64_t elf_address, Fde *fde, uint64_t *gap_start)
{
    size_t low = 0, high = cfi->index.count + cfi->search_table.size / SEARCH_ROW_SIZE;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (entry_at(cfi, middle).start <= elf_address)
            low = middle + 1;
        else
            high = middle;
    }
    /* An empty entry can share its start with the real one. */
    do {
        if (!low || !read_fde(cfi, entry_at(cfi, --low).offset, fde) || fde->start > elf_address)
            return false;
    } while (fde->start == fde->end);
    if (elf_address >= fde->end)
        *gap_start = MAX(*gap_start, fde->end);
    return elf_address < fde->end;
}
