/* Opening an ELF file's DWARF for libdw. */
#pragma once

#include "object/elf_file.h"

#include <elfutils/libdw.h>

/* Null if it has none that can be read. Call it once for a file, which must outlive the result.
 * libdw is shown only the sections that naming needs, already decompressed. */
Dwarf *dwarf_file_open(ElfFile *file);
