/* Call frame information: finding the entry (FDE) that covers an address, in one .eh_frame or
 * .debug_frame section. Nothing is parsed until it is looked up. */
#pragma once

#include "object/elf_file.h"

typedef struct CfiEntry {
    uint64_t start, offset;
} CfiEntry;

/* A zeroed one covers nothing. */
typedef struct Cfi {
    Bytes data;
    uint64_t address; /* where `data` is loaded */
    size_t word_size;
    bool is_eh_frame;
    Bytes search_table; /* the linker's, from .eh_frame_hdr */
    uint64_t search_table_base;
    VECTOR(CfiEntry) index; /* our own, where the linker left none */
} Cfi;

typedef struct Fde {
    const Cfi *cfi;
    uint64_t start, end;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_address_register;
    uint8_t pointer_encoding;
    bool is_signal_frame;
    Bytes initial_instructions, instructions;
} Fde;

void cfi_init_eh_frame(Cfi *cfi, const ElfFile *file);
void cfi_init_debug_frame(Cfi *cfi, const ElfFile *file);

/* For a section already in hand. */
void cfi_init(Cfi *cfi, Bytes data, uint64_t address, size_t word_size, bool is_eh_frame);
void cfi_deinit(Cfi *cfi);

/* On a miss, raises `gap_start` to the end of the last entry below the address. */
bool cfi_find(const Cfi *cfi, uint64_t elf_address, Fde *fde, uint64_t *gap_start);

/* Reads a pointer in one of the DW_EH_PE encodings, from a cursor inside the section. */
uint64_t cfi_read_pointer(const Cfi *cfi, Cursor *cursor, uint8_t encoding);
