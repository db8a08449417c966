#include "profile/merge.h"

/* Each table's new ids, by old id. Rows refer only to earlier ones, so one pass over each will do.
 */
typedef struct Renumbering {
    uint32_t *strings, *modules, *functions, *locations, *frames, *stacks, *threads, *labels,
        *branches, *events;
} Renumbering;

#define RENUMBER(table, ...)                                                                       \
    ids.table = arena_allocate(memory, other->table.count * sizeof(uint32_t));                     \
    ids.table[0] = 0;                                                                              \
    for (size_t id = 1; id < other->table.count; id++) {                                           \
        __typeof__(*other->table.items) row = other->table.items[id];                              \
        __VA_ARGS__;                                                                               \
        ids.table[id] = intern(&merged->table, row);                                               \
    }
#define MOVE(field, table) row.field = ids.table[row.field]

static Renumbering copy_tables(Profile *merged, const Profile *other, LabelId origin, Arena *memory)
{
    Renumbering ids = {.strings = arena_allocate(memory, other->strings.count * sizeof(StringId)),
                       .events = arena_allocate(memory, other->events.count * sizeof(uint32_t))};
    for (size_t id = 0; id < other->strings.count; id++)
        ids.strings[id] = profile_intern(merged, other->strings.items[id]);
    for (size_t id = 0; id < other->events.count; id++) {
        SampledEvent row = other->events.items[id];
        MOVE(name, strings);
        ids.events[id] = profile_event(merged, row);
    }
    RENUMBER(modules, MOVE(path, strings), MOVE(build_id, strings))
    RENUMBER(functions, MOVE(symbol, strings), MOVE(module, modules))
    RENUMBER(locations, MOVE(function, functions), MOVE(file, strings),
             MOVE(inlined_into, locations))
    RENUMBER(frames, MOVE(location, locations))
    RENUMBER(stacks, MOVE(caller, stacks), MOVE(frame, frames))
    RENUMBER(threads, MOVE(name, strings))
    RENUMBER(branches, MOVE(from, frames), MOVE(to, frames), MOVE(previous, branches))
    RENUMBER(labels, MOVE(name, strings), MOVE(text, strings),
             row.previous = row.previous ? ids.labels[row.previous] : origin)
    ids.labels[0] = origin;
    return ids;
}

static void add_totals(Totals *sum, const Totals *more, bool is_first)
{
    if (is_first || (more->started_unix_ns && more->started_unix_ns < sum->started_unix_ns))
        sum->started_unix_ns = more->started_unix_ns;
    sum->is_finished = (is_first || sum->is_finished) && more->is_finished;
    sum->duration_ns += more->duration_ns;
    sum->lost += more->lost;
    sum->throttles += more->throttles;
    sum->target_cpu_ns += more->target_cpu_ns;
    sum->recorder_cpu_ns += more->recorder_cpu_ns;
    sum->suspended_ns += more->suspended_ns;
}

static void add_notes(Profile *merged, const Profile *other, const Renumbering *ids)
{
    AUTO(map_deinit) Map known = {0};
    vector_each(note, &merged->notes)
        map_put(&known, XXH3_64bits(note, sizeof *note), true);
    vector_each(note, &other->notes) {
        Note moved = {ids->modules[note->module], ids->strings[note->topic],
                      ids->strings[note->text]};
        if (!map_get(&known, XXH3_64bits(&moved, sizeof moved)))
            vector_push(&merged->notes, moved);
    }
}

/* Gives an event's weights at least so many decimal places. False if one no longer fits. */
static bool widen(Profile *profile, size_t event, unsigned places)
{
    for (SampledEvent *row = &profile->events.items[event]; row->decimal_places < places;
         row->decimal_places++)
        vector_each(sample, &profile->samples)
            if (sample->event == event &&
                __builtin_mul_overflow(sample->period, 10, &sample->period))
                return false;
    return true;
}

Error *profile_merge(Profile *merged, Profile *other, const char *run)
{
    add_totals(&merged->totals, &other->totals, !merged->events.count);
    /* One that is itself merged has its labels already. */
    const char *host = profile_note(other, "host");
    LabelId origin =
        *profile_note(other, "merged")
            ? 0
            : profile_text_label(merged, "run", run,
                                 profile_text_label(merged, "host", *host ? host : "unknown", 0));
    if (origin)
        profile_add_note(merged, 0, "merged", run);
    AUTO(arena_deinit) Arena memory = {0};
    Renumbering ids = copy_tables(merged, other, origin, &memory);
    add_notes(merged, other, &ids);
    for (size_t event = 0; event < other->events.count; event++)
        if (!widen(merged, ids.events[event], other->events.items[event].decimal_places) ||
            !widen(other, event, merged->events.items[ids.events[event]].decimal_places))
            return error_new(
                "cannot merge %s: a weight is too large to keep with the others' fractions", run);
    vector_each(row, &other->measures)
        vector_push(&merged->measures,
                    (ThreadMeasure){ids.threads[row->thread], row->measure, row->value});
    vector_each(sample, &other->samples) {
        Sample row = *sample;
        MOVE(stack, stacks), MOVE(thread, threads), MOVE(labels, labels), MOVE(branches, branches);
        row.event = (uint16_t)ids.events[row.event];
        vector_push(&merged->samples, row);
    }
    return NULL;
}
