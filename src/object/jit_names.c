#include "object/jit_names.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/intern.h"
#include "kernel/procfs.h"
#include "kernel/root.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    LEVELS = 3, /* of buckets: 1 KB, 64 KB and 4 MB */
    MOST_BUCKETS = 32,
    LONGEST_CODE = 64 << 20,
    LONGEST_NAME = 4096,
    LARGEST_MAP = 1 << 30,
    MOST_LINKS = 1 << 24,
    MOST_ENTRIES_TRIED = 4096,
    READ_SIZE = 256 << 10,
    TAIL_SIZE = 256,
    LOAD_HEAD_SIZE = 56,
    LONGEST_KEPT_CODE = 4 << 20,
};

static uint64_t bucket_of(uint64_t address, unsigned level)
{
    return (address >> (10 + 6 * level)) * LEVELS + level;
}

static bool table_is_full(const JitTable *table)
{
    return table->links.count > MOST_LINKS;
}

static const char *table_keep(JitTable *table, const char *name)
{
    return arena_string(&table->text, name, strnlen(name, LONGEST_NAME));
}

static void table_add(JitTable *table, uint64_t start, uint64_t size, uint64_t time_ns,
                      const char *kept_name, uint64_t code_offset)
{
    if (!size || size > LONGEST_CODE || start + size < start)
        return;
    vector_push(&table->entries, (JitEntry){start, start + size, time_ns, kept_name, code_offset});
    unsigned level = 0;
    while (bucket_of(size, level) / LEVELS > MOST_BUCKETS)
        level++;
    for (uint64_t bucket = bucket_of(start, level); bucket <= bucket_of(start + size - 1, level);
         bucket += LEVELS) {
        vector_push(&table->links, (JitLink){(uint32_t)table->entries.count - 1,
                                             (uint32_t)map_get(&table->newest_link, bucket)});
        map_put(&table->newest_link, bucket, table->links.count);
    }
}

/* Steps along the lists of all levels as if they were one. Null at the end. */
static const JitEntry *take_newest(const JitTable *table, uint64_t *links)
{
    uint64_t *newest = links;
    for (unsigned level = 1; level < LEVELS; level++)
        newest = links[level] > *newest ? &links[level] : newest;
    if (!*newest)
        return nullptr;
    JitLink link = table->links.items[*newest - 1];
    *newest = link.next;
    return &table->entries.items[link.entry];
}

/* The newest entry that held by then; failing that, the oldest. */
static const JitEntry *table_find(const JitTable *table, uint64_t address, uint64_t time_ns,
                                  bool *is_ambiguous)
{
    const JitEntry *found = nullptr, *too_new = nullptr, *entry;
    uint64_t links[LEVELS];
    for (unsigned level = 0; level < LEVELS; level++)
        links[level] = map_get(&table->newest_link, bucket_of(address, level));
    for (int tried = 0; tried < MOST_ENTRIES_TRIED && (entry = take_newest(table, links));
         tried++) {
        if (address < entry->start || address >= entry->end)
            continue;
        if (entry->time_ns > time_ns)
            too_new = entry;
        else if (entry->time_ns && !found)
            return entry;
        else if (found)
            *is_ambiguous |= !string_equals(found->name, entry->name);
        else
            found = entry;
    }
    return found ? found : too_new;
}

static Bytes read_at(int descriptor, uint64_t offset, size_t size, Buffer *buffer)
{
    ssize_t count = pread(descriptor, vector_reserve(buffer, size + 1), size, (off_t)offset);
    return (Bytes){buffer->items, (size_t)MAX(count, 0)};
}

static uint64_t tail_hash(int descriptor, uint64_t end)
{
    AUTO_VECTOR Buffer buffer = {};
    Bytes tail = read_at(descriptor, end - MIN(end, TAIL_SIZE), MIN(end, TAIL_SIZE), &buffer);
    return XXH3_64bits(tail.data, tail.size);
}

/* A line is "START SIZE NAME". An unfinished last one is left for next time. */
static void read_map(JitNames *names, int descriptor)
{
    JitTable *table = &names->map;
    if (tail_hash(descriptor, table->read_size) != names->map_tail_hash)
        table->read_size = 0;
    AUTO_VECTOR Buffer buffer = {};
    for (size_t used = 1; used && table->read_size < LARGEST_MAP && !table_is_full(table);
         table->read_size += used) {
        Bytes text = read_at(descriptor, table->read_size, READ_SIZE, &buffer);
        char *first = (char *)buffer.items, *line = first;
        for (char *end; (end = memchr(line, '\n', text.size - (size_t)(line - first)));
             line = end + 1) {
            end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
            char *name;
            uint64_t start = strtoull(line, &name, 16), size = strtoull(name, &name, 16);
            if (*name == ' ' || *name == '\t')
                table_add(table, start, size, 0, table_keep(table, name + strspn(name, " \t")), 0);
        }
        used = (size_t)(line - first);
        if (!used && text.size == READ_SIZE)
            names->problem = "its perf map is read only as far as a line longer than 256 KB";
    }
    names->map_tail_hash = tail_hash(descriptor, table->read_size);
}

/* Anyone can make a file in /tmp, and its name is known in advance. */
static const char *objection_to_map(int descriptor, const JitSource *source)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return errno == ENOENT   ? nullptr
               : errno == EACCES ? "its perf map cannot be read by this user"
                                 : "its perf map is refused: it is a link, or not a regular file";
    TaskStatus now;
    bool has_changed_to_owner = procfs_status(source->pid, &now) && now.uid == status.st_uid;
    if (status.st_uid != source->uid && status.st_uid != 0 && !has_changed_to_owner)
        return "its perf map is refused: another user owns it";
    if ((double)status.st_mtim.tv_sec + 2 < source->started)
        return "its perf map is refused: it is older than the process";
    return status.st_size > LARGEST_MAP ? "its perf map is refused: it is larger than 1 GB"
                                        : nullptr;
}

static void refresh_map(JitNames *names, const JitSource *source)
{
    AUTO_FREE char *name = string_format(
        "%sperf-%u.map", source->temporary_files == OWN_ROOT ? "/tmp/" : "", source->inner_pid);
    AUTO_CLOSE int descriptor = root_open_file(source->temporary_files, name, O_NOFOLLOW);
    const char *objection = objection_to_map(descriptor, source);
    if (objection)
        names->problem = objection;
    else if (descriptor >= 0)
        read_map(names, descriptor);
}

enum { DUMP_MAGIC = 0x4a695444, DUMP_USES_CYCLE_COUNTER = 1, CODE_LOAD = 0, CODE_MOVE = 1 };

static void read_dump_record(JitTable *table, uint32_t kind, uint32_t size, uint64_t time_ns,
                             Cursor record)
{
    cursor_take(&record, 16); /* The process, the thread, and the address again. */
    uint64_t first = cursor_u64(&record), second = cursor_u64(&record), third = cursor_u64(&record);
    if (record.failed)
        return;
    if (kind == CODE_LOAD) {
        /* A name that is too long is cut. Then the code is found from the record's end. */
        size_t length = strnlen((const char *)record.at, record.left);
        uint64_t code_at = length < record.left ? LOAD_HEAD_SIZE + length + 1 : size - second;
        table_add(table, first, second, time_ns,
                  arena_string(&table->text, (const char *)record.at, length),
                  table->read_size + code_at);
        return;
    }
    const JitEntry *moved =
        kind == CODE_MOVE ? table_find(table, first, UINT64_MAX, &(bool){}) : nullptr;
    if (moved)
        table_add(table, second, third, time_ns, moved->name, moved->code_offset);
}

static void refresh_dump(JitNames *names, int descriptor)
{
    JitTable *table = &names->dump;
    AUTO_VECTOR Buffer buffer = {};
    Cursor header = cursor_over(read_at(descriptor, 0, 40, &buffer));
    uint32_t magic = cursor_u32(&header);
    cursor_u32(&header);
    uint32_t header_size = cursor_u32(&header);
    cursor_take(&header, 20); /* The machine, the process, and when it began. */
    uint64_t flags = cursor_u64(&header);
    struct stat status;
    if (header.failed || magic != DUMP_MAGIC || fstat(descriptor, &status) != 0)
        return;
    bool is_timed = !(flags & DUMP_USES_CYCLE_COUNTER);
    table->read_size = MAX(table->read_size, header_size);
    for (uint64_t now_ns = clock_ns(CLOCK_MONOTONIC); !table_is_full(table);) {
        Cursor record = cursor_over(
            read_at(descriptor, table->read_size, LOAD_HEAD_SIZE + LONGEST_NAME, &buffer));
        uint32_t kind = cursor_u32(&record), size = cursor_u32(&record);
        uint64_t time_ns = cursor_u64(&record);
        if (record.failed || size < 16 || table->read_size + size > (uint64_t)status.st_size)
            break;
        is_timed &= time_ns < now_ns + 60 * NS_PER_SECOND;
        if (!is_timed)
            names->problem = "its jitdump is not timed by CLOCK_MONOTONIC, so later code wins";
        record.left = MIN(record.left, size - 16);
        read_dump_record(table, kind, size, is_timed ? time_ns : 0, record);
        table->read_size += size;
    }
}

void jit_names_refresh(JitNames *names, const JitSource *source)
{
    int dump = source->dump;
    if (dump >= 0)
        refresh_dump(names, dump);
    if (source->temporary_files != -1)
        refresh_map(names, source);
    if (table_is_full(&names->map) || table_is_full(&names->dump))
        names->problem = "it has made more code than sear keeps names for, so later code has none";
}

void jit_names_deinit(JitNames *names)
{
    JitTable *tables[] = {&names->map, &names->dump};
    array_each(table, tables) {
        vector_free(&(*table)->entries);
        vector_free(&(*table)->links);
        map_deinit(&(*table)->newest_link);
        arena_deinit(&(*table)->text);
    }
}

const char *jit_names_find(const JitNames *names, uint64_t address, uint64_t time_ns,
                           bool *is_ambiguous)
{
    const JitEntry *entry = table_find(&names->dump, address, time_ns, is_ambiguous);
    entry = entry ? entry : table_find(&names->map, address, time_ns, is_ambiguous);
    return entry ? entry->name : nullptr;
}

const JitEntry *jit_names_find_dumped(const JitNames *names, uint64_t address, uint64_t time_ns)
{
    bool is_ambiguous = false;
    const JitEntry *entry = table_find(&names->dump, address, time_ns, &is_ambiguous);
    return is_ambiguous ? nullptr : entry;
}

Bytes jit_entry_code(const JitEntry *entry, const JitSource *source, Buffer *buffer)
{
    return read_at(source->dump, entry->code_offset,
                   MIN(entry->end - entry->start, LONGEST_KEPT_CODE), buffer);
}
