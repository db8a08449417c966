/* Left to itself, libdw inflates every debug section up front with zlib, knows no zstd before
 * 0.189, and opens whatever path .gnu_debugaltlink names. So its view of the file is edited. */
#include "object/dwarf_file.h"

static bool is_needed(const ElfFile *file, const Section *section)
{
    static const char *const needed[] = {
        ".debug_info",   ".debug_abbrev",   ".debug_str",  ".debug_line",        ".debug_line_str",
        ".debug_ranges", ".debug_rnglists", ".debug_addr", ".debug_str_offsets", ".debug_aranges"};
    array_each(name, needed)
        if (elf_file_section(file, *name) == section)
            return true;
    return false;
}

static bool is_read_by_libdw(const Section *section)
{
    return string_starts_with(section->name, ".debug_") ||
           string_starts_with(section->name, ".zdebug_") ||
           string_starts_with(section->name, ".gnu.debuglto_") ||
           string_equals(section->name, ".gnu_debugaltlink");
}

static void present_section(ElfFile *file, Section *section, Elf_Scn *handle)
{
    GElf_Shdr header = section->header;
    Bytes contents = is_needed(file, section) ? elf_file_contents(file, section) : (Bytes){};
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    if (!contents.size)
        header.sh_type = SHT_NOBITS;
    gelf_update_shdr(handle, &header);
    Elf_Data *data = contents.size ? elf_getdata(handle, nullptr) : nullptr;
    if (data) {
        data->d_buf = (void *)contents.data;
        data->d_size = contents.size;
        data->d_type = ELF_T_BYTE;
    }
}

Dwarf *dwarf_file_open(ElfFile *file)
{
    vector_each(section, &file->sections)
        if (is_read_by_libdw(section))
            present_section(file, section,
                            elf_getscn(file->elf, (size_t)(section - file->sections.items)));
    return dwarf_begin_elf(file->elf, DWARF_C_READ, nullptr);
}
