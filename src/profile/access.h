/* A sample's access to memory, which is kept in its labels. */
#pragma once

#include "arch/operand.h"
#include "profile/profile.h"

#define LABEL_ADDRESS "addr"
#define LABEL_PHYSICAL_ADDRESS "phys_addr"
#define LABEL_LATENCY "weight"
#define LABEL_SOURCE "data_src" /* the kernel's union perf_mem_data_src */
#define LABEL_SIZE "data_size"
#define LABEL_PASSING "data_passing"
#define LABEL_OBJECT "data_object"
#define LABEL_SYMBOL "data_symbol" /* still mangled */
#define LABEL_FIELD "data_field"
#define LABEL_FILE "data_file"
#define LABEL_FILE_OFFSET "data_offset"

/* Where the data was found. */
typedef enum Level {
    LEVEL_UNKNOWN,
    LEVEL_L1,
    LEVEL_FILL_BUFFER,
    LEVEL_L1_MISS, /* all that is known of a store */
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_OTHER_CACHE,
    LEVEL_MODIFIED, /* in another core's cache */
    LEVEL_RAM,
    LEVEL_REMOTE_CACHE,
    LEVEL_REMOTE_MODIFIED,
    LEVEL_REMOTE_RAM,
    LEVEL_FAR_MEMORY,
    LEVEL_UNCACHED,
    LEVEL_MISS,
    LEVEL_COUNT,
} Level;

typedef enum Translation {
    TLB_UNKNOWN,
    TLB_L1_HIT,
    TLB_HIT,
    TLB_L2_HIT,
    TLB_MISS,
    TLB_COUNT
} Translation;

extern const char *const level_names[LEVEL_COUNT], *const translation_names[TLB_COUNT];

typedef struct Access {
    const Sample *sample;
    uint64_t address, file, file_offset; /* see resolve/data_space.h */
    uint64_t stalled_ns; /* of an estimate; 0 for an access that was only seen in passing */
    uint32_t latency;    /* in cycles */
    StringId object, symbol, field;
    uint8_t kind; /* ACCESS_READS and the like */
    uint8_t size; /* 0 if it is not known */
    uint8_t level, translation;
} Access;

typedef struct AccessList {
    VECTOR(Access) items;
    uint64_t sample_count, whole_period; /* of all the samples, with an access or not */
    bool is_estimated;
} AccessList;

/* Of the samples with these indexes, those that are accesses of one of the `kinds`. */
[[nodiscard]] Error *access_list_init(AccessList *list, const Profile *profile,
                                      const IdList *samples, unsigned kinds);
void access_list_deinit(AccessList *list);

/* Between a `kind` and the value of LABEL_SOURCE. */
uint64_t access_source_of_kind(unsigned kind);
unsigned access_kind_of_source(uint64_t source);

static inline bool access_found_modified(const Access *access)
{
    return access->level == LEVEL_MODIFIED || access->level == LEVEL_REMOTE_MODIFIED;
}
