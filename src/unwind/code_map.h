/* What is known about each address of one binary that a stack has passed through.
 *
 * A site is made on first use and never moves, so a huge library costs nothing up
 * front, a warm frame costs one hash lookup, and a stack is just an array of site pointers.
 * One thread makes sites; once it has handed a pointer on, another may read the site. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "object/binary.h"
#include "unwind/rule.h"

typedef struct Site {
    const Rule *rule; /* null where the binary has no unwind data */
    Binary *binary;
    uint64_t address;        /* an ELF address; without an ELF file, whatever was looked up */
    uint64_t function_start; /* by the unwind data or a symbol; else where unwind data last ended */
    uint32_t frame;          /* not the unwinder's: the namer notes its result here */
    uint32_t frame_generation; /* and for which of its profiles */
    bool is_start_exact;
    bool is_after_clone; /* a new thread starts here too */
} Site;

typedef struct CodeMap {
    Binary *binary;
    const Arch *arch;
    Map sites, rules;
    Arena site_memory, memory;
    Cfi tables[3]; /* .eh_frame, .debug_frame, and the debug file's .debug_frame */
    size_t opened_tables;
    bool is_in_use; /* its owner's mark */
} CodeMap;

typedef VECTOR(CodeMap *) CodeMaps;

/* Takes over the binary. */
CodeMap *code_map_create(Binary *binary);
void code_map_destroy(CodeMap *map);

/* Forgets every site. They stay readable for as long as the caller keeps the arena. */
Arena code_map_retire_sites(CodeMap *map);

Site *code_map_add_site(CodeMap *map, uint64_t file_offset);

static inline Site *code_map_site(CodeMap *map, uint64_t file_offset)
{
    Site *site = map_get_pointer(&map->sites, file_offset);
    return site ? site : code_map_add_site(map, file_offset);
}
