#include "object/elf_file.h"

#include "base/intern.h"
#include "object/inflate.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { MOST_BUILD_ID_BYTES = 64, COMPRESSED_WITH_ZSTD = 2 };

static uintptr_t page_size;

/* A file that shrinks under its mapping raises SIGBUS. Zeros in its place cost only its names. */
static void replace_vanished_page(int number, siginfo_t *fault, void *)
{
    char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % page_size;
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void prepare_process()
{
    elf_version(EV_CURRENT);
    page_size = (uintptr_t)getpagesize();
    struct sigaction action = {.sa_sigaction = replace_vanished_page, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, nullptr);
}

static Bytes find_build_id(Bytes notes)
{
    for (Cursor cursor = cursor_over(notes); cursor.left;) {
        uint64_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        Bytes name = cursor_take(&cursor, roundup(name_size, 4));
        Bytes value = cursor_take(&cursor, roundup(size, 4));
        if (type == NT_GNU_BUILD_ID && bytes_start_with(name, BYTES("GNU\0")))
            return bytes_slice(value, 0, MIN(size, MOST_BUILD_ID_BYTES));
    }
    return (Bytes){};
}

static void read_sections(ElfFile *file)
{
    size_t names_index;
    GElf_Shdr names_header, header;
    if (elf_getshdrstrndx(file->elf, &names_index) != 0 ||
        !gelf_getshdr(elf_getscn(file->elf, names_index), &names_header))
        return;
    Bytes names = bytes_slice(file->image, names_header.sh_offset, names_header.sh_size);
    for (size_t index = 0; gelf_getshdr(elf_getscn(file->elf, index), &header); index++) {
        vector_push(&file->sections,
                    (Section){.name = bytes_string_at(names, header.sh_name), .header = header});
        if (header.sh_type == SHT_NOTE && !file->build_id.size)
            file->build_id =
                find_build_id(bytes_slice(file->image, header.sh_offset, header.sh_size));
    }
}

static void read_segments(ElfFile *file)
{
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(file->elf, index, &segment); index++) {
        vector_push(&file->segments, segment);
        if (segment.p_type == PT_NOTE && !file->build_id.size)
            file->build_id =
                find_build_id(bytes_slice(file->image, segment.p_offset, segment.p_filesz));
    }
}

/* The mapping is private and writable because libelf edits section headers in place. */
static void *map_image(size_t size, int flags, int descriptor)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | flags,
                descriptor, 0);
}

static Error *adopt_image(void *image, size_t size, ElfFile **result)
{
    if (image == MAP_FAILED)
        return error_system(errno, "cannot map the file");
    ElfFile *file = NEW(ElfFile);
    file->image = (Bytes){image, size};
    file->elf = elf_memory(image, size);
    if (!gelf_getehdr(file->elf, &file->header) || file->header.e_ident[EI_DATA] != ELFDATA2LSB) {
        elf_file_destroy(file);
        return error_new("not a little-endian ELF file");
    }
    read_sections(file);
    read_segments(file);
    *result = file;
    return nullptr;
}

Error *elf_file_open(int descriptor, ElfFile **file)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || status.st_size == 0)
        return error_new("the file is empty");
    size_t size = (size_t)status.st_size;
    TRY(adopt_image(map_image(size, 0, descriptor), size, file));
    (*file)->is_on_disk = true;
    return nullptr;
}

Error *elf_file_copy(Bytes image, ElfFile **file)
{
    void *copy = map_image(image.size, MAP_ANONYMOUS, -1);
    if (copy != MAP_FAILED && image.data)
        memcpy(copy, image.data, image.size);
    return adopt_image(copy, image.size, file);
}

void elf_file_destroy(ElfFile *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    munmap((void *)file->image.data, file->image.size);
    vector_each(section, &file->sections)
        free(section->inflated);
    vector_free(&file->sections);
    vector_free(&file->segments);
    free(file);
}

Section *elf_file_section(const ElfFile *file, const char *name)
{
    vector_each(section, &file->sections) {
        bool is_gnu_twin = string_starts_with(section->name, ".zdebug_") &&
                           string_equals(section->name + 2, name + 1);
        if ((is_gnu_twin || string_equals(section->name, name)) &&
            section->header.sh_type != SHT_NOBITS && section->header.sh_size)
            return section;
    }
    return nullptr;
}

Section *elf_file_section_at(const ElfFile *file, uint64_t elf_address)
{
    vector_each(section, &file->sections)
        if (section->header.sh_flags & SHF_EXECINSTR &&
            elf_address - section->header.sh_addr < section->header.sh_size)
            return section;
    return nullptr;
}

const GElf_Phdr *elf_file_segment(const ElfFile *file, uint32_t type)
{
    vector_each(segment, &file->segments)
        if (segment->p_type == type)
            return segment;
    return nullptr;
}

static void inflate_section(const ElfFile *file, Section *section, Bytes stored)
{
    Cursor cursor = cursor_over(stored);
    uint64_t method = ELFCOMPRESS_ZLIB, size;
    if (section->header.sh_flags & SHF_COMPRESSED) {
        size_t word = elf_file_word_size(file);
        method = (uint32_t)cursor_unsigned(&cursor, word);
        size = cursor_unsigned(&cursor, word);
        cursor_take(&cursor, word);
    } else {
        cursor_take(&cursor, strlen("ZLIB"));
        size = __builtin_bswap64(cursor_u64(&cursor));
    }
    Bytes packed = cursor_take(&cursor, cursor.left);
    if (method == ELFCOMPRESS_ZLIB)
        section->inflated = inflate_zlib(packed, size);
    else if (method == COMPRESSED_WITH_ZSTD)
        section->inflated = inflate_zstd(packed, size);
    section->inflated_size = section->inflated ? size : 0;
    section->is_damaged = !section->inflated;
}

Bytes elf_file_contents(const ElfFile *file, Section *section)
{
    if (!section || section->header.sh_type == SHT_NOBITS)
        return (Bytes){};
    Bytes stored = bytes_slice(file->image, section->header.sh_offset, section->header.sh_size);
    if (!(section->header.sh_flags & SHF_COMPRESSED) &&
        !string_starts_with(section->name, ".zdebug_"))
        return stored;
    if (!section->inflated && !section->is_damaged)
        inflate_section(file, section, stored);
    return (Bytes){section->inflated, section->inflated_size};
}

void elf_file_put_aside(const ElfFile *file, Bytes part)
{
    Bytes inside =
        bytes_slice(file->image, (uintptr_t)part.data - (uintptr_t)file->image.data, part.size);
    uintptr_t start = roundup((uintptr_t)inside.data, page_size),
              end = (uintptr_t)inside.data + inside.size;
    if (file->is_on_disk && start + page_size <= end)
        madvise((void *)start, (end - start) / page_size * page_size, MADV_DONTNEED);
}

uint64_t elf_file_code_hash(const ElfFile *file)
{
    enum { PIECE_SIZE = 4 << 20 };
    uint64_t hash = 0, most = file->image.size; /* Segments may overlap. */
    vector_each(segment, &file->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        Bytes code = bytes_slice(file->image, segment->p_offset, MIN(segment->p_filesz, most));
        most -= code.size;
        for (size_t at = 0; at < code.size; at += PIECE_SIZE) {
            Bytes piece = bytes_slice(code, at, PIECE_SIZE);
            hash = XXH3_64bits_withSeed(piece.data, piece.size, hash);
            elf_file_put_aside(file, piece);
        }
    }
    return hash;
}

Bytes elf_file_bytes_at(const ElfFile *file, uint64_t elf_address)
{
    vector_each(segment, &file->segments) {
        uint64_t into = elf_address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && into < segment->p_filesz)
            return bytes_slice(file->image, segment->p_offset + into, segment->p_filesz - into);
    }
    return (Bytes){};
}

uint64_t elf_file_address_of(const ElfFile *file, uint64_t file_offset)
{
    uint64_t address = file_offset;
    vector_each(segment, &file->segments) {
        if (segment->p_type != PT_LOAD || file_offset - segment->p_offset >= segment->p_filesz)
            continue;
        address = file_offset - segment->p_offset + segment->p_vaddr;
        if (segment->p_flags & PF_X)
            break;
    }
    return address;
}

Error *elf_file_own_vdso(ElfFile **file)
{
    const GElf_Ehdr *own = (const GElf_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = own ? own->e_shoff + (size_t)own->e_shnum * own->e_shentsize : 0;
    return elf_file_copy((Bytes){(const uint8_t *)own, size}, file);
}

uint64_t elf_file_code_bias(const ElfFile *file)
{
    vector_each(segment, &file->segments)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            return segment->p_vaddr - segment->p_offset;
    return 0;
}

char *kernel_build_id()
{
    uint8_t notes[4096];
    AUTO_FCLOSE FILE *file = fopen("/sys/kernel/notes", "re");
    return hex_text(find_build_id((Bytes){notes, file ? fread(notes, 1, sizeof notes, file) : 0}));
}
