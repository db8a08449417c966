#include "script/outside.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/uio.h>

enum {
    CHUNK_SIZE = 2048,
    CHUNK_COUNT = 256,
    MOST_PREFETCHED = 48,
    MOST_SYSTEM_CALLS = 2000, /* for one read, whatever its pointers lead to */
    MOST_DESCRIBING_BYTES = 256 << 10,
    TRAIL_COUNT = 64,
    HINT_LIFE_MS = 100,
};

/* A thread's next read mostly needs the same memory as its last. */
typedef struct Trail {
    uint64_t owner;
    ThreadHint hint;
    uint64_t chunks[MOST_PREFETCHED];
    size_t count;
} Trail;

typedef struct Chunk {
    uint64_t address, filled_in, used_in; /* in which read */
} Chunk;

struct Outside {
    ScriptWalk walk;
    const OutsideRead *read;
    Buffer *records;
    Trail *trail;
    uint64_t read_count;
    unsigned system_calls;
    int refusal;
    Trail trails[TRAIL_COUNT];
    Chunk chunks[CHUNK_COUNT];
    uint8_t memory[CHUNK_COUNT][CHUNK_SIZE];
};

Outside *outside_create()
{
    return NEW(Outside);
}

void outside_destroy(Outside *outside)
{
    free(outside);
}

static size_t slot_of(uint64_t chunk)
{
    return (chunk / CHUNK_SIZE * 0x9e3779b97f4a7c15 >> 32) % CHUNK_COUNT;
}

/* With one system call, so that the target has little time to change between them. */
static void fetch(Outside *outside, const uint64_t *chunks, size_t count)
{
    struct iovec here[MOST_PREFETCHED], there[MOST_PREFETCHED];
    for (size_t i = 0; i < count; i++) {
        here[i] = (struct iovec){outside->memory[slot_of(chunks[i])], CHUNK_SIZE};
        there[i] = (struct iovec){(void *)chunks[i], CHUNK_SIZE};
    }
    if (!count || outside->refusal || ++outside->system_calls > MOST_SYSTEM_CALLS)
        return;
    ssize_t size = process_vm_readv((pid_t)outside->read->tid, here, count, there, count, 0);
    if (size < 0 && errno != EFAULT)
        outside->refusal = errno;
    for (ssize_t i = 0; i < size / CHUNK_SIZE; i++)
        outside->chunks[slot_of(chunks[i])] = (Chunk){chunks[i], outside->read_count, 0};
}

static const uint8_t *chunk_at(Outside *outside, uint64_t address)
{
    Chunk *chunk = &outside->chunks[slot_of(address)];
    if (chunk->address != address || chunk->filled_in != outside->read_count)
        fetch(outside, &address, 1);
    if (chunk->address != address || chunk->filled_in != outside->read_count)
        return nullptr;
    if (chunk->used_in != outside->read_count && outside->trail->count < MOST_PREFETCHED)
        outside->trail->chunks[outside->trail->count++] = address;
    chunk->used_in = outside->read_count;
    return outside->memory[slot_of(address)];
}

static bool script_read(ScriptWalk *walk, void *place, size_t size, uint64_t address)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % CHUNK_SIZE;
        const uint8_t *chunk = chunk_at((Outside *)walk, address + done - offset);
        if (!chunk) {
            memset(place, 0, size);
            return false;
        }
        part = MIN(size - done, CHUNK_SIZE - offset);
        memcpy((uint8_t *)place + done, chunk + offset, part);
    }
    return true;
}

static int append(Buffer *records, uint32_t kind_and_width, const void *bytes, size_t size)
{
    ScriptRecord record = {(uint16_t)kind_and_width, (uint16_t)(kind_and_width >> 16),
                           (uint32_t)size};
    buffer_append(records, &record, sizeof record);
    buffer_append(records, bytes, size);
    buffer_append(records, &(uint64_t){}, -size % 8);
    return true;
}

static int script_put(ScriptWalk *walk, uint32_t kind, size_t size)
{
    return append(((Outside *)walk)->records, kind, &walk->out, size);
}

static int script_put_text(ScriptWalk *walk, uint32_t kind_and_width, uint64_t address, size_t size)
{
    uint8_t text[LARGEST_SCRIPT_RECORD];
    size = MIN(size, sizeof text);
    return script_read(walk, text, size, address) &&
           append(((Outside *)walk)->records, kind_and_width, text, size);
}

static bool script_knows(ScriptWalk *walk, uint64_t key)
{
    const Outside *outside = (Outside *)walk;
    const uint64_t *known = &outside->read->known_codes[key % KNOWN_CODE_SLOTS];
    return __atomic_load_n(known, __ATOMIC_RELAXED) == key ||
           outside->records->count > MOST_DESCRIBING_BYTES;
}

#define SCRIPT_STEP static
#define SCRIPT_INLINE static inline
#include "script/python_walk.h"

int outside_read(Outside *outside, const OutsideRead *read, Buffer *records)
{
    uint64_t owner = read->salt ^ (uint64_t)read->tid << 32, now_ns = clock_ns(CLOCK_MONOTONIC);
    Trail *trail = outside->trail = &outside->trails[read->tid % TRAIL_COUNT];
    if (trail->owner != owner)
        *trail = (Trail){.owner = owner};
    /* A thread that had no state of its own was given its neighbour's, and may have one by now. */
    if (now_ns > trail->hint.expiry_ns)
        trail->hint = (ThreadHint){.expiry_ns = now_ns + HINT_LIFE_MS * NS_PER_MS};
    outside->read = read;
    outside->records = records;
    outside->read_count++;
    outside->system_calls = outside->refusal = 0;
    fetch(outside, trail->chunks, trail->count);
    trail->count = 0;
    outside->walk = (ScriptWalk){*read->interpreter, read->salt, read->sp, .hint = trail->hint};
    python_walk(&outside->walk);
    trail->hint = outside->walk.hint;
    return outside->refusal == ESRCH ? 0 : outside->refusal;
}
