#include "analysis/sharing.h"

#include "base/clock.h"
#include "base/map.h"

enum {
    SHORTEST_WINDOW_NS = 2 * NS_PER_MS,
    WINDOW_PERIODS = 2,
    LEAST_CLASHES = 3,
    MOST_NEIGHBOURS = 64
};

typedef struct LineKey {
    uint64_t owner, number;
} LineKey;

/* The accesses to one line, in time order. */
typedef struct Visit {
    const Access *access;
    uint32_t tid;
    bool is_contended;
} Visit;

typedef VECTOR(Visit) Visits;

static LineKey key_of(const Profile *profile, const Access *access)
{
    if (access->file)
        return (LineKey){access->file, access->file_offset / LINE_SIZE};
    uint64_t pid =
        (int64_t)access->address < 0 ? 0 : profile->threads.items[access->sample->thread].pid;
    return (LineKey){pid << 1, access->address / LINE_SIZE}; /* A file's number is odd. */
}

static uint64_t bytes_of(const Access *access)
{
    uint64_t bytes =
        access->size >= LINE_SIZE ? UINT64_MAX : (UINT64_C(1) << MAX(access->size, 1)) - 1;
    return bytes << access->address % LINE_SIZE;
}

static bool is_rival(const Visit *visit, const Visit *other)
{
    return visit->tid != other->tid && visit->access->sample->cpu != other->access->sample->cpu;
}

static bool is_close(const Visit *earlier, const Visit *later)
{
    const Sample *first = earlier->access->sample;
    return later - earlier <= MOST_NEIGHBOURS &&
           later->access->sample->time_ns - first->time_ns <=
               MAX(SHORTEST_WINDOW_NS, WINDOW_PERIODS * first->period);
}

static bool mark_if_clashing(const Visits *visits, Visit *middle)
{
    for (Visit *before = middle; before-- > visits->items && is_close(before, middle);) {
        for (Visit *after = middle + 1;
             is_rival(middle, before) && after <= &vector_last(visits) && is_close(middle, after);
             after++) {
            if (after->tid == before->tid && is_rival(middle, after) &&
                (middle->access->kind | (before->access->kind & after->access->kind)) &
                    ACCESS_WRITES) {
                before->is_contended = middle->is_contended = after->is_contended = true;
                return true;
            }
        }
    }
    return false;
}

/* Keeps what is to be reported of a line, which for most is nothing. */
static void keep_contended(Visits *visits, bool is_estimated)
{
    size_t clashes = 0, kept = 0;
    vector_each(visit, visits)
        clashes +=
            is_estimated ? mark_if_clashing(visits, visit) : access_found_modified(visit->access);
    vector_each(visit, visits)
        if (is_estimated ? clashes >= LEAST_CLASHES && visit->is_contended : clashes)
            visits->items[kept++] = *visit;
    visits->count = kept;
}

static void add_threads(SharedLine *line, const Visits *visits)
{
    AUTO(map_deinit) Map positions = {};
    vector_each(visit, visits) {
        const Access *access = visit->access;
        if (!map_get(&positions, visit->tid)) {
            vector_push(&line->threads, (LineThread){.thread = access->sample->thread});
            map_put(&positions, visit->tid, line->threads.count);
        }
        LineThread *thread = &line->threads.items[map_get(&positions, visit->tid) - 1];
        *(access->kind & ACCESS_WRITES ? &thread->written : &thread->read) |= bytes_of(access);
        thread->count++;
    }
}

/* A byte is truly shared if two threads use it and one of them writes it. */
static void judge(SharedLine *line, const Visits *visits)
{
    uint64_t used = 0, used_twice = 0, written = 0;
    vector_each(thread, &line->threads) {
        used_twice |= used & (thread->read | thread->written);
        used |= thread->read | thread->written;
        written |= thread->written;
    }
    /* Hardware saw that someone writes, even if no store was sampled. */
    uint64_t same = used_twice & (written ? written : UINT64_MAX);
    vector_each(visit, visits)
        if (line->threads.count > 1)
            ++*(bytes_of(visit->access) & same ? &line->same_bytes_count
                                               : &line->other_bytes_count);
}

static void add_uses(SharedLine *line, const Profile *profile, const Visits *visits)
{
    AUTO(map_deinit) Map positions = {}, stack_counts = {};
    vector_each(visit, visits) {
        const Access *access = visit->access;
        StackId stack = access->sample->stack;
        uint32_t identity[] = {visit->tid, profile->stacks.items[stack].frame,
                               access->address % LINE_SIZE, access->kind};
        uint64_t key = XXH3_64bits(identity, sizeof identity);
        if (!map_get(&positions, key)) {
            vector_push(&line->uses, (LineUse){*access, .stack = stack});
            map_put(&positions, key, line->uses.count);
        }
        uint32_t position = (uint32_t)map_get(&positions, key);
        LineUse *use = &line->uses.items[position - 1];
        use->count++;
        use->modified_count += access_found_modified(access);
        use->timed_count += access->latency != 0;
        use->latency += access->latency;
        use->period += access->stalled_ns;
        uint64_t count = map_get(&stack_counts, map_pair(position, stack)) + 1;
        map_put(&stack_counts, map_pair(position, stack), count);
        use->stack =
            count > map_get(&stack_counts, map_pair(position, use->stack)) ? stack : use->stack;
    }
}

static int heaviest_use_first(const void *left_use, const void *right_use)
{
    const LineUse *left = left_use, *right = right_use;
    int order = COMPARE(right->modified_count, left->modified_count);
    return order ? order : COMPARE(right->count, left->count);
}

static int busiest_thread_first(const void *left, const void *right)
{
    return COMPARE(((const LineThread *)right)->count, ((const LineThread *)left)->count);
}

static SharedLine describe(const Profile *profile, const Visits *visits, bool is_estimated)
{
    SharedLine line = {visits->items[0].access->address / LINE_SIZE * LINE_SIZE,
                       .count = visits->count};
    vector_each(visit, visits) {
        const Access *access = visit->access;
        ++*(access->kind & ACCESS_WRITES ? &line.stores : &line.loads);
        line.local_modified += access->level == LEVEL_MODIFIED;
        line.remote_modified += access->level == LEVEL_REMOTE_MODIFIED;
        line.weight += is_estimated ? access->stalled_ns : access_found_modified(access);
    }
    add_threads(&line, visits);
    judge(&line, visits);
    add_uses(&line, profile, visits);
    vector_sort(&line.uses, heaviest_use_first);
    vector_sort(&line.threads, busiest_thread_first);
    return line;
}

static int heaviest_line_first(const void *left, const void *right)
{
    return COMPARE(((const SharedLine *)right)->weight, ((const SharedLine *)left)->weight);
}

void shared_lines_find(SharedLines *lines, const Profile *profile, const AccessList *accesses)
{
    *lines = (SharedLines){};
    /* Each line gets a list through `next`, which is built backwards and so is in time order. */
    INTERNED(LineKey) keys = {};
    AUTO_VECTOR IdList firsts = {};
    AUTO_FREE uint32_t *next = NEW_ARRAY(uint32_t, accesses->items.count);
    for (uint32_t index = (uint32_t)accesses->items.count; index-- > 0;) {
        if (!accesses->items.items[index].address)
            continue;
        uint32_t line = intern(&keys, key_of(profile, &accesses->items.items[index]));
        vector_cover(&firsts, line);
        next[index] = firsts.items[line];
        firsts.items[line] = index + 1;
    }
    interned_free(&keys);
    AUTO_VECTOR Visits visits = {};
    vector_each(first, &firsts) {
        visits.count = 0;
        for (uint32_t position = *first; position; position = next[position - 1]) {
            const Access *access = &accesses->items.items[position - 1];
            vector_push(&visits,
                        (Visit){access, profile->threads.items[access->sample->thread].tid, false});
        }
        keep_contended(&visits, accesses->is_estimated);
        if (visits.count)
            vector_push(lines, describe(profile, &visits, accesses->is_estimated));
    }
    vector_sort(lines, heaviest_line_first);
}

void shared_lines_deinit(SharedLines *lines)
{
    vector_each(line, lines) {
        vector_free(&line->uses);
        vector_free(&line->threads);
    }
    vector_free(lines);
}
