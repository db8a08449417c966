#include "profile/access.h"

const char *const level_names[LEVEL_COUNT] = {"not known",
                                              "L1",
                                              "fill buffer",
                                              "L1 miss",
                                              "L2",
                                              "L3",
                                              "another cache",
                                              "modified elsewhere",
                                              "RAM",
                                              "remote cache",
                                              "remote, modified",
                                              "remote RAM",
                                              "PMEM or CXL",
                                              "uncached or I/O",
                                              "miss"};

const char *const translation_names[TLB_COUNT] = {"not known", "L1 hit", "L1 or L2 hit", "L2 hit",
                                                  "miss"};

/* Newer than the kernel headers that sear is built with. */
enum { NUMBER_L2_BUFFER = 5, NUMBER_MEMORY_SIDE = 6, NUMBER_UNCACHED = 8, SNOOPED_PEER = 2 };

uint64_t access_source_of_kind(unsigned kind)
{
    return (kind & ACCESS_READS ? PERF_MEM_S(OP, LOAD) : 0) |
           (kind & ACCESS_WRITES ? PERF_MEM_S(OP, STORE) : 0) |
           (kind & ACCESS_LOCKS ? PERF_MEM_S(LOCK, LOCKED) : 0);
}

unsigned access_kind_of_source(uint64_t source)
{
    unsigned kind = (source & PERF_MEM_S(OP, LOAD) ? ACCESS_READS : 0) |
                    (source & PERF_MEM_S(OP, STORE) ? ACCESS_WRITES : 0);
    return kind && source & PERF_MEM_S(LOCK, LOCKED) ? kind | ACCESS_LOCKS : kind;
}

/* The kernel gives a level as a bit, as a number, or both. */
static Level plain_level(union perf_mem_data_src source)
{
    static const struct {
        uint16_t bits;
        uint8_t level;
    } by_bit[] = {{PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, LEVEL_REMOTE_CACHE},
                  {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, LEVEL_REMOTE_RAM},
                  {PERF_MEM_LVL_L1, LEVEL_L1},
                  {PERF_MEM_LVL_LFB, LEVEL_FILL_BUFFER},
                  {PERF_MEM_LVL_L2, LEVEL_L2},
                  {PERF_MEM_LVL_L3, LEVEL_L3},
                  {PERF_MEM_LVL_LOC_RAM, LEVEL_RAM},
                  {PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC, LEVEL_UNCACHED}};
    static const uint8_t by_number[16] = {
        [PERF_MEM_LVLNUM_L1] = LEVEL_L1,           [PERF_MEM_LVLNUM_L2] = LEVEL_L2,
        [PERF_MEM_LVLNUM_L3] = LEVEL_L3,           [PERF_MEM_LVLNUM_L4] = LEVEL_OTHER_CACHE,
        [NUMBER_L2_BUFFER] = LEVEL_FILL_BUFFER,    [NUMBER_MEMORY_SIDE] = LEVEL_OTHER_CACHE,
        [NUMBER_UNCACHED] = LEVEL_UNCACHED,        [PERF_MEM_LVLNUM_CXL] = LEVEL_FAR_MEMORY,
        [PERF_MEM_LVLNUM_IO] = LEVEL_UNCACHED,     [PERF_MEM_LVLNUM_ANY_CACHE] = LEVEL_OTHER_CACHE,
        [PERF_MEM_LVLNUM_LFB] = LEVEL_FILL_BUFFER, [PERF_MEM_LVLNUM_RAM] = LEVEL_RAM,
        [PERF_MEM_LVLNUM_PMEM] = LEVEL_FAR_MEMORY};
    if (source.mem_lvl & PERF_MEM_LVL_MISS && !(source.mem_lvl & PERF_MEM_LVL_HIT))
        return source.mem_lvl & PERF_MEM_LVL_L1 ? LEVEL_L1_MISS : LEVEL_MISS;
    array_each(row, by_bit)
        if (source.mem_lvl & row->bits)
            return row->level;
    Level level = by_number[source.mem_lvl_num];
    return !source.mem_remote || level == LEVEL_FAR_MEMORY ? level
           : level == LEVEL_RAM                            ? LEVEL_REMOTE_RAM
                                                           : LEVEL_REMOTE_CACHE;
}

static Level level_of(union perf_mem_data_src source)
{
    Level level = plain_level(source);
    if (!(source.mem_snoop & PERF_MEM_SNOOP_HITM || source.mem_snoopx & SNOOPED_PEER))
        return level;
    return level == LEVEL_REMOTE_CACHE ? LEVEL_REMOTE_MODIFIED : LEVEL_MODIFIED;
}

static Translation translation_of(unsigned bits)
{
    if (!(bits & PERF_MEM_TLB_HIT))
        return bits & PERF_MEM_TLB_MISS ? TLB_MISS : TLB_UNKNOWN;
    return !(bits & PERF_MEM_TLB_L2) ? TLB_L1_HIT : bits & PERF_MEM_TLB_L1 ? TLB_HIT : TLB_L2_HIT;
}

enum {
    ADDRESS,
    LATENCY,
    SOURCE,
    SIZE,
    OBJECT,
    SYMBOL,
    FIELD,
    FILE_ID,
    FILE_OFFSET,
    PASSING,
    OTHER_PART
};

/* `parts` remembers, plus one, what each label's name stands for. */
static unsigned part_of(const Profile *profile, StringId name, uint8_t *parts)
{
    static const char *const names[] = {LABEL_ADDRESS,     LABEL_LATENCY, LABEL_SOURCE, LABEL_SIZE,
                                        LABEL_OBJECT,      LABEL_SYMBOL,  LABEL_FIELD,  LABEL_FILE,
                                        LABEL_FILE_OFFSET, LABEL_PASSING};
    for (uint8_t part = 0; !parts[name]; part++)
        if (part == OTHER_PART || string_equals(profile_string(profile, name), names[part]))
            parts[name] = part + 1;
    return parts[name] - 1U;
}

static Access access_of(const Profile *profile, const Sample *sample, uint8_t *parts)
{
    uint64_t values[OTHER_PART + 1] = {};
    for (LabelId id = sample->labels; id; id = profile->labels.items[id].previous) {
        const Label *label = &profile->labels.items[id];
        unsigned part = part_of(profile, label->name, parts);
        values[part] =
            part == OBJECT || part == SYMBOL || part == FIELD ? label->text : label->number;
    }
    union perf_mem_data_src source = {values[SOURCE]};
    return (Access){sample,
                    values[ADDRESS],
                    values[FILE_ID],
                    values[FILE_OFFSET],
                    values[PASSING] ? 0 : sample->period,
                    (uint32_t)MIN(values[LATENCY], UINT32_MAX),
                    (StringId)values[OBJECT],
                    (StringId)values[SYMBOL],
                    (StringId)values[FIELD],
                    (uint8_t)access_kind_of_source(source.val),
                    (uint8_t)values[SIZE],
                    (uint8_t)level_of(source),
                    (uint8_t)translation_of(source.mem_dtlb)};
}

Error *access_list_init(AccessList *list, const Profile *profile, const IdList *samples,
                        unsigned kinds)
{
    *list = (AccessList){.sample_count = samples->count};
    AUTO_FREE uint8_t *parts = NEW_ARRAY(uint8_t, profile->strings.count);
    bool is_measured = false;
    vector_each(index, samples) {
        const Sample *sample = &profile->samples.items[*index];
        bool is_estimated = profile->events.items[sample->event].flags & EVENT_ESTIMATES_ACCESSES;
        Access access = access_of(profile, sample, parts);
        list->whole_period += is_estimated ? sample->period : 0;
        list->is_estimated |= is_estimated;
        is_measured |= access.kind && !is_estimated;
        if (access.kind & kinds)
            vector_push(&list->items, access);
    }
    if (is_measured && list->is_estimated)
        return error_advise(error_new("some of its accesses are measured and some are estimated"),
                            "Pick one kind with --event.");
    return nullptr;
}

void access_list_deinit(AccessList *list)
{
    vector_free(&list->items);
}
