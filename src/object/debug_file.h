/* Finding the file that holds a stripped binary's symbols and DWARF. */
#pragma once

#include "object/elf_file.h"

/* Where to look beyond the usual places. */
typedef struct DebugSearch {
    StringList directories; /* each may hold files, a .build-id tree, or a whole file system */
    bool uses_debuginfod;
    const char *debuginfod_urls; /* may be null */
} DebugSearch;

typedef struct DebugQuery {
    const DebugSearch *search;
    int root;         /* of the process that mapped the binary */
    const char *path; /* of the binary, in that root */
    StringList *log;  /* gains a line for each place tried */
} DebugQuery;

/* The best file that matches by build ID, or by checksum where there is no ID. May be null. */
ElfFile *debug_file_find(const DebugQuery *query, const ElfFile *binary);

/* The same with only the build ID in hand, in hexadecimal. An unstripped binary will do. */
ElfFile *debug_file_find_by_id(const DebugQuery *query, const char *build_id);

/* The file at `path`, if it has that build ID and holds symbols. */
ElfFile *debug_file_check(const DebugQuery *query, const char *path, const char *build_id);

/* The file into which dwz moved what `file` shares with others. May be null. */
ElfFile *debug_file_find_shared(const DebugQuery *query, const ElfFile *file);

/* The small symbol table that Fedora embeds in .gnu_debugdata. May be null. */
ElfFile *debug_file_embedded(const ElfFile *binary);
