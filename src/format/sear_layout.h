/* The layout of a .sear file, as one table that drives both its writer and its reader.
 * docs/file-format.md says the same in words. */
#pragma once

#include "profile/profile.h"

/* A skippable zstd frame, so that `zstd -d` can open the file too. The version follows. */
#define SEAR_MAGIC "\x5e\x2a\x4d\x18\x08\x00\x00\x00SEAR"

enum { SEAR_VERSION = 1, SEAR_LARGEST_CHUNK = 256 << 20, SEAR_MOST_COLUMNS = 10 };

/* In the order in which they are written: a row refers only to its own table or an earlier one. */
typedef enum SectionKind {
    SECTION_NONE,
    SECTION_STRINGS,
    SECTION_EVENTS,
    SECTION_MODULES,
    SECTION_NOTES,
    SECTION_FUNCTIONS,
    SECTION_LOCATIONS,
    SECTION_FRAMES,
    SECTION_RENAMES,
    SECTION_STACKS,
    SECTION_LABELS,
    SECTION_BRANCHES,
    SECTION_THREADS,
    SECTION_CODE,
    SECTION_MEASURES,
    SECTION_SAMPLES,
    SECTION_TOTALS,
    SECTION_FORGET_CHAINS,
    SECTION_KIND_COUNT,
} SectionKind;

/* The tables that a recorder may empty, to keep its memory flat. */
#define sear_each_chain(kind)                                                                      \
    for (SectionKind kind = SECTION_STACKS; kind <= SECTION_BRANCHES; kind++)

/* Each makes the usual value small, for the varint and then for zstd. */
typedef enum Coding {
    CODING_PLAIN,
    CODING_DELTA,       /* the difference from the row before */
    CODING_RISING,      /* for ids, which mostly make their first appearance in order */
    CODING_IN_FUNCTION, /* a frame's address, less the start of its function */
} Coding;

typedef struct Column {
    uint8_t offset, size;
    uint8_t coding;
    uint8_t refers_to; /* a SectionKind */
} Column;

typedef struct TableLayout {
    size_t profile_offset, row_size;
    Column columns[SEAR_MOST_COLUMNS + 1]; /* ends with a zeroed one */
} TableLayout;

/* Zeroed for the sections that are not plain tables. */
extern const TableLayout sear_tables[SECTION_KIND_COUNT];

/* Any of a profile's tables, seen as bytes. */
typedef struct __attribute__((may_alias)) Rows {
    char *items;
    size_t count, capacity;
} Rows;

static inline Rows *sear_rows(const Profile *profile, SectionKind kind)
{
    return (Rows *)((char *)profile + sear_tables[kind].profile_offset);
}

/* What a coding remembers from one row to the next. It starts at zero in each section. */
typedef struct Coder {
    const Profile *profile;
    Coding coding;
    uint64_t memory;
} Coder;

uint64_t coder_encode(Coder *coder, const void *row, uint64_t value);

static inline uint64_t coder_frame_base(const Coder *coder, const Frame *frame)
{
    return profile_function_at(coder->profile, profile_outermost(coder->profile, frame->location))
        ->start;
}

/* The row's earlier columns have been filled in. */
static inline uint64_t coder_decode(Coder *coder, const void *row, uint64_t code)
{
    switch (coder->coding) {
    case CODING_DELTA:
        return coder->memory += code >> 1 ^ -(code & 1);
    case CODING_RISING:
        return code & 1 ? coder->memory += (code >> 1) + 1 : code >> 1;
    case CODING_IN_FUNCTION:
        return code + coder_frame_base(coder, row);
    default:
        return code;
    }
}
