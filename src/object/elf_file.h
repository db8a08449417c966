/* One ELF file in memory: its segments, its sections and their bytes.
 *
 * The headers are copied out when it is opened, so any thread may read them. Each section's
 * contents, and the libelf handle, are for one thread at a time. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

#include <gelf.h>

typedef struct Section {
    const char *name;
    GElf_Shdr header;
    uint8_t *inflated; /* a compressed section's contents, once they have been asked for */
    size_t inflated_size;
    bool is_damaged;
} Section;

typedef struct ElfFile {
    Bytes image;
    Elf *elf;
    GElf_Ehdr header;
    VECTOR(GElf_Phdr) segments;
    VECTOR(Section) sections;
    Bytes build_id;
    bool is_on_disk;
} ElfFile;

/* Neither keeps its argument. */
[[nodiscard]] Error *elf_file_open(int descriptor, ElfFile **file);
[[nodiscard]] Error *elf_file_copy(Bytes image, ElfFile **file);
void elf_file_destroy(ElfFile *file);

static inline size_t elf_file_word_size(const ElfFile *file)
{
    return file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

/* A section that has contents, or null. ".debug_x" also finds ".zdebug_x". */
Section *elf_file_section(const ElfFile *file, const char *name);
Section *elf_file_section_at(const ElfFile *file, uint64_t elf_address);
const GElf_Phdr *elf_file_segment(const ElfFile *file, uint32_t type);

/* Decompressed if need be. Empty for a null section, or one that cannot be read. */
Bytes elf_file_contents(const ElfFile *file, Section *section);

/* Lets the pages of a part of its image go, until they are next read. Ignores other memory. */
void elf_file_put_aside(const ElfFile *file, Bytes part);

/* Tells builds apart where the linker wrote no build ID. It reads all of the code. */
uint64_t elf_file_code_hash(const ElfFile *file);

/* The loaded bytes from an address to the end of its segment. */
Bytes elf_file_bytes_at(const ElfFile *file, uint64_t elf_address);

/* The one place where a file offset in mapped code becomes an ELF address. */
uint64_t elf_file_address_of(const ElfFile *file, uint64_t file_offset);

/* The image that the kernel has mapped into sear itself. */
[[nodiscard]] Error *elf_file_own_vdso(ElfFile **file);

/* By how much the ELF addresses of its code exceed their file offsets. */
uint64_t elf_file_code_bias(const ElfFile *file);

/* In hexadecimal, as a new string; empty if there is none. */
char *kernel_build_id();
