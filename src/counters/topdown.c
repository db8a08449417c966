#include "counters/topdown.h"

#include "counters/formula.h"
#include "kernel/event_names.h"
#include "kernel/event_parser.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

static const Definition *definition_of(const CoreModel *model, const char *symbol)
{
    array_each(list, model->definitions)
        for (const Definition *definition = *list; definition && definition->symbol; definition++)
            if (string_equals(definition->symbol, symbol))
                return definition;
    return nullptr;
}

int core_model_depth(const CoreModel *model)
{
    int depth = 0;
    for (const TopDownPart *part = model->parts; part->symbol; part++)
        depth = definition_of(model, part->symbol) ? MAX(depth, part->level) : depth;
    return depth;
}

static bool pmu_has(const char *pmu, const char *file)
{
    AUTO_FREE char *path = string_format(PMU_DIRECTORY "/%s/%s", pmu ? pmu : "cpu", file);
    return access(path, F_OK) == 0;
}

static void add_core(TopDown *topdown, const CpuModel *cpu, Sharing sharing, const char *pmu)
{
    const CoreModel *model = core_models;
    while (fnmatch(model->ids, cpu->id, FNM_EXTMATCH) != 0 ||
           (model->pmu && !(pmu && string_equals(model->pmu, pmu))) ||
           (model->sharing && model->sharing != sharing) ||
           (model->needs_file && !pmu_has(pmu, model->needs_file)) ||
           (pmu && !model->needs_file && !model->is_fallback)) /* The id is of one kind only. */
        model++;
    vector_push(&topdown->cores, (TopDownCore){model, .pmu = pmu ? string_copy(pmu) : nullptr});
}

void topdown_choose(TopDown *topdown, const CpuModel *cpu, bool counts_whole_cpus)
{
    Sharing sharing = !cpu->has_smt       ? ANY_SHARING
                      : counts_whole_cpus ? SMT_WHOLE_CORES
                                          : SMT_ONE_THREAD;
    AUTO(pmus_deinit) PmuList kinds = {};
    pmus_add_hybrid_cores(&kinds, PMU_DIRECTORY);
    vector_each(pmu, &kinds)
        add_core(topdown, cpu, sharing, pmu->name);
    if (!kinds.count)
        add_core(topdown, cpu, sharing, nullptr);
}

void topdown_deinit(TopDown *topdown)
{
    vector_each(core, &topdown->cores) {
        free(core->pmu);
        vector_free(&core->events);
    }
    vector_free(&topdown->cores);
}

static const TopDownEvent *event_for(const TopDownCore *core, const Definition *definition)
{
    vector_each(event, &core->events)
        if (event->definition == definition)
            return event;
    return nullptr;
}

/* As the variables of a formula, this lists the events that the formula needs. */
static double note_need(void *context, const char *symbol)
{
    TopDownCore *core = context;
    const Definition *definition = definition_of(core->model, symbol);
    if (definition && definition->formula)
        formula_evaluate(definition->formula, (Variables){note_need, core});
    else if (definition && !event_for(core, definition))
        vector_push(&core->events, (TopDownEvent){.definition = definition});
    return NAN;
}

static Error *add_event(const TopDownCore *core, const Definition *definition,
                        EventSpecList *events)
{
    const char *name = definition->event, *pmu = core->pmu ? core->pmu : "cpu";
    bool is_generic = event_names_find(name, &(struct perf_event_attr){});
    AUTO_FREE char *text = is_generic            ? string_copy(name)
                           : !definition->config ? string_format("%s/%s/", pmu, name)
                           : core->pmu
                               ? string_format("%s/config=%" PRIu64 "/", pmu, definition->config)
                               : string_format("r%" PRIx64, definition->config);
    TRY(event_parser_parse(events, text, PMU_DIRECTORY));
    EventSpec *spec = &vector_last(events);
    if (is_generic && core->pmu) {
        pmus_deinit(&spec->pmus);
        pmus_add(&spec->pmus, PMU_DIRECTORY, pmu);
    }
    free(spec->name);
    spec->name = core->pmu ? string_format("%s/%s/", pmu, name) : string_copy(name);
    return nullptr;
}

/* The core's own metrics can be read only in a group that `slots` leads. The other events take
 * turns freely, since a group that does not fit the counters would never run. */
static Error *add_core_events(TopDownCore *core, int level, EventSpecList *events)
{
    bool has_slots = core->model->needs_file && pmu_has(core->pmu, "events/slots");
    if (has_slots)
        note_need(core, "S");
    for (const TopDownPart *part = core->model->parts; part->symbol; part++)
        if (part->level <= level)
            note_need(core, part->symbol);
    for (int is_raw = 0; is_raw < 2; is_raw++)
        vector_each(event, &core->events) {
            if ((event->definition->config != 0) != is_raw)
                continue;
            event->index = events->count;
            TRY(add_event(core, event->definition, events));
            vector_last(events).follows_leader =
                has_slots && !is_raw && event != core->events.items;
        }
    return nullptr;
}

Error *topdown_add_events(TopDown *topdown, const CpuModel *cpu, EventSpecList *events,
                          StringList *notices)
{
    vector_each(core, &topdown->cores) {
        const CoreModel *model = core->model;
        if (model->is_fallback)
            vector_push(notices, string_format("there are no top-down formulas for this CPU (%s), "
                                               "or its counters are hidden; showing %s",
                                               cpu->id, model->name));
        else if (core_model_depth(model) < topdown->level)
            vector_push(notices, string_format("%s has only level 1 of top-down", model->name));
        TRY(add_core_events(core, topdown->level, events));
    }
    return nullptr;
}

typedef struct Counted {
    const TopDownCore *core;
    const Tally *tally;
    size_t place;
} Counted;

static double value_of(void *context, const char *symbol)
{
    const Counted *counted = context;
    const Definition *definition = definition_of(counted->core->model, symbol);
    if (definition && definition->formula)
        return formula_evaluate(definition->formula, (Variables){value_of, context});
    const TopDownEvent *event = event_for(counted->core, definition);
    return event ? count_mean(tally_count(counted->tally, counted->place, event->index)) : NAN;
}

double topdown_share(const TopDownCore *core, const Tally *tally, size_t place, const char *symbol)
{
    return value_of(&(Counted){core, tally, place}, symbol);
}
