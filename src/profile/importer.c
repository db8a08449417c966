#include "profile/importer.h"

#include "base/map.h"

static StringId import_strings(Importer *importer, StringId id)
{
    if (id && !importer->strings[id])
        importer->strings[id] = profile_intern(importer->into, profile_string(importer->from, id));
    return importer->strings[id];
}

#define MOVE(field, table) row.field = import_##table(importer, row.field)

/* Defines import_TABLE. The arguments are statements that renumber `row`. */
#define IMPORT(table, ...)                                                                         \
    static uint32_t import_##table(Importer *importer, uint32_t id)                                \
    {                                                                                              \
        if (id && !importer->table[id]) {                                                          \
            typeof(*importer->from->table.items) row = importer->from->table.items[id];            \
            __VA_ARGS__;                                                                           \
            importer->table[id] = intern(&importer->into->table, row);                             \
        }                                                                                          \
        return importer->table[id];                                                                \
    }

/* The same for a chain, which may be too long to follow by recursion. */
#define IMPORT_CHAIN(table, link, ...)                                                             \
    static uint32_t import_##table(Importer *importer, uint32_t id)                                \
    {                                                                                              \
        IdList *pending = &importer->pending;                                                      \
        for (uint32_t at = id; at && !importer->table[at];                                         \
             at = importer->from->table.items[at].link)                                            \
            vector_push(pending, at);                                                              \
        for (; pending->count; pending->count--) {                                                 \
            typeof(*importer->from->table.items) row =                                             \
                importer->from->table.items[vector_last(pending)];                                 \
            row.link = importer->table[row.link];                                                  \
            __VA_ARGS__;                                                                           \
            uint32_t added = (uint32_t)importer->into->table.count;                                \
            if (importer->repeats_chains)                                                          \
                vector_push(&importer->into->table, row);                                          \
            else                                                                                   \
                added = intern(&importer->into->table, row);                                       \
            importer->table[vector_last(pending)] = added;                                         \
        }                                                                                          \
        return importer->table[id];                                                                \
    }

IMPORT(modules, MOVE(path, strings), MOVE(build_id, strings))
IMPORT(functions, MOVE(symbol, strings), MOVE(module, modules))
IMPORT(locations, MOVE(function, functions), MOVE(file, strings), MOVE(inlined_into, locations))
IMPORT(frames, MOVE(location, locations))
IMPORT(threads, MOVE(name, strings))
IMPORT_CHAIN(stacks, caller, MOVE(frame, frames))
IMPORT_CHAIN(labels, previous, MOVE(name, strings), MOVE(text, strings))
IMPORT_CHAIN(branches, previous, MOVE(from, frames), MOVE(to, frames))

#define NEW_IDS(table) .table = NEW_ARRAY(uint32_t, from->table.count)

void importer_init(Importer *importer, Profile *into, const Profile *from, LabelId origin)
{
    *importer = (Importer){into,
                           from,
                           NEW_IDS(strings),
                           NEW_IDS(modules),
                           NEW_IDS(functions),
                           NEW_IDS(locations),
                           NEW_IDS(frames),
                           NEW_IDS(stacks),
                           NEW_IDS(threads),
                           NEW_IDS(labels),
                           NEW_IDS(branches),
                           NEW_IDS(events)};
    importer->labels[0] = origin;
    for (size_t id = 0; id < from->events.count; id++) {
        SampledEvent row = from->events.items[id];
        MOVE(name, strings);
        importer->events[id] = profile_event(into, row);
    }
}

void importer_add_sample(Importer *importer, const Sample *sample)
{
    Sample row = *sample;
    MOVE(stack, stacks), MOVE(thread, threads), MOVE(labels, labels), MOVE(branches, branches);
    row.event = (uint16_t)importer->events[row.event];
    vector_push(&importer->into->samples, row);
}

static void add_notes(Importer *importer)
{
    AUTO(map_deinit) Map known = {};
    vector_each(note, &importer->into->notes)
        map_put(&known, XXH3_64bits(note, sizeof *note), true);
    vector_each(note, &importer->from->notes) {
        if (note->module && !importer->modules[note->module])
            continue;
        Note row = *note;
        MOVE(module, modules), MOVE(topic, strings), MOVE(text, strings);
        if (!map_get(&known, XXH3_64bits(&row, sizeof row)))
            vector_push(&importer->into->notes, row);
    }
}

static void add_code(Importer *importer)
{
    AUTO(map_deinit) Map known = {};
    vector_each(code, &importer->into->code)
        map_put(&known, XXH3_64bits(code, sizeof *code), true);
    vector_each(code, &importer->from->code) {
        if (!importer->functions[code->function])
            continue;
        KeptCode row = *code;
        MOVE(function, functions), MOVE(hex, strings);
        if (!map_get(&known, XXH3_64bits(&row, sizeof row)))
            vector_push(&importer->into->code, row);
    }
}

void importer_finish(Importer *importer)
{
    add_notes(importer);
    add_code(importer);
    vector_each(measure, &importer->from->measures) {
        ThreadMeasure row = *measure;
        MOVE(thread, threads);
        vector_push(&importer->into->measures, row);
    }
    uint32_t *tables[] = {importer->strings,   importer->modules, importer->functions,
                          importer->locations, importer->frames,  importer->stacks,
                          importer->threads,   importer->labels,  importer->branches,
                          importer->events};
    array_each(table, tables)
        free(*table);
    vector_free(&importer->pending);
}

void importer_copy_share(Profile *into, const Profile *from, double share)
{
    Importer importer;
    importer_init(&importer, into, from, 0);
    vector_each(sample, &from->samples)
        if (share >= 1 || drand48() < share)
            importer_add_sample(&importer, sample);
    importer_finish(&importer);
}
