#include "object/plt.h"

#include "object/symbols.h"

bool plt_stub_at(const ElfFile *file, uint64_t elf_address, Stub *stub)
{
    const Arch *arch = arch_for_elf(file->header.e_machine);
    const Section *section = elf_file_section_at(file, elf_address);
    if (!arch || !arch->stub_at || !section ||
        !(string_starts_with(section->name, ".plt") || string_equals(section->name, ".iplt")))
        return false;
    const GElf_Shdr *header = &section->header;
    *stub = arch->stub_at(bytes_slice(file->image, header->sh_offset, header->sh_size),
                          header->sh_addr, header->sh_entsize, elf_address);
    return true;
}

static bool find_relocation(const ElfFile *file, const Section *section, uint64_t slot,
                            StubTarget *target)
{
    const GElf_Shdr *header = &section->header;
    Cursor cursor = cursor_over(bytes_slice(file->image, header->sh_offset, header->sh_size));
    while (cursor.left) {
        uint64_t place = cursor_u64(&cursor), info = cursor_u64(&cursor);
        uint64_t addend = cursor_u64(&cursor);
        if (place != slot)
            continue;
        SymbolTable table = symbol_table_of(file, elf_file_section(file, ".dynsym"));
        GElf_Sym symbol;
        if (GELF_R_SYM(info) && symbol_table_get(&table, GELF_R_SYM(info), &symbol))
            target->name = bytes_string_at(table.names, symbol.st_name);
        else
            target->resolver = addend;
        return true;
    }
    return false;
}

StubTarget plt_target(const ElfFile *file, const Stub *stub)
{
    StubTarget target = {};
    /* The first is small and holds nearly every slot; the second can be megabytes long. */
    static const char *const tables[] = {".rela.plt", ".rela.dyn"};
    array_each(name, tables) {
        const Section *section = elf_file_section(file, *name);
        if (stub->slot && section && find_relocation(file, section, stub->slot, &target))
            break;
    }
    return target;
}
