#include "object/kernel_memory.h"

#include <elf.h>
#include <fcntl.h>

enum { LONGEST_FUNCTION = 1 << 18, ALIGNMENT = 4 };

/* /proc/kcore is an ELF file as large as the address space, so it is read and never mapped. */
static bool read_memory(uint64_t address, size_t size, Buffer *code)
{
    AUTO_CLOSE int core = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
    Elf64_Ehdr header;
    if (core < 0 || pread(core, &header, sizeof header, 0) != sizeof header)
        return false;
    Elf64_Phdr segment;
    for (size_t i = 0; i < header.e_phnum &&
                       pread(core, &segment, sizeof segment,
                             (off_t)(header.e_phoff + i * sizeof segment)) == sizeof segment;
         i++) {
        if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz)
            continue;
        ssize_t got = pread(core, vector_reserve(code, size), size,
                            (off_t)(segment.p_offset + address - segment.p_vaddr));
        code->count += (size_t)MAX(got, 0);
        return got > 0;
    }
    return false;
}

bool kernel_memory_read_function(Kallsyms *symbols, const char *name, uint64_t start, Buffer *code)
{
    const KernelSymbol *symbol = kallsyms_find(symbols, start);
    if (!symbol || symbol->start != start || !string_equals(symbol->name, name))
        return false;
    size_t size = ALIGNMENT;
    while (size < LONGEST_FUNCTION && (symbol = kallsyms_find(symbols, start + size)) &&
           symbol->start == start)
        size += ALIGNMENT;
    return read_memory(start, size, code);
}
