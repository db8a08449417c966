#include "lang/script.h"

#include "lang/check.h"
#include "lang/lower.h"
#include "lang/parser.h"

#include <errno.h>

enum {
    MOST_PROGRAMS = 4096,
    MOST_POINTS = 1 << 19,
    MOST_WORK = 48 << 20,
    MOST_MEMORY = 512 << 20,
    FEWEST_KEYS = 4096,
    USUAL_MOST_KEYS = 32768,
    USUAL_MAP_MEMORY = 2 << 20,
    ENTRY_OVERHEAD = 64,
};

static void apply_settings(Script *script)
{
    list_each(setting, script->syntax.settings) {
        Error *error = *setting->name == '@'
                           ? settings_set(&(Settings){}, "max_map_keys", setting->text)
                           : settings_set(&script->options.settings, setting->name, setting->text);
        if (error)
            source_raise(&script->source, setting->span, error);
    }
}

static bool can_share_program(const Script *script, const Probe *probe, const Point *point)
{
    return (point->hook == HOOK_KPROBE || point->hook == HOOK_UPROBE) &&
           point->origin->kind != PROBE_USDT && !(probe->uses & (USES_ARGS | USES_ADDRESSES)) &&
           script->world->has_cookies;
}

static void add_programs(Script *script, Probe *probe, Point *points)
{
    size_t first = script->programs.count;
    list_each(point, points) {
        Program *last = script->programs.count > first ? &vector_last(&script->programs) : nullptr;
        if (last && last->points->origin->kind == point->origin->kind &&
            last->points->hook == point->hook && can_share_program(script, probe, point))
            last->point_count++;
        else
            vector_push(&script->programs,
                        (Program){probe, point, 1, .first_cookie = script->cookie_count});
        script->cookie_count++;
        if (point->hook == HOOK_COUNTER && probe->uses & USES_FUNCTION)
            probe->uses |= USES_USER_STACK;
        if (script->programs.count > MOST_PROGRAMS)
            SOURCE_FAIL_ADVISING(&script->source, point->origin->span, "Narrow the wildcard.",
                                 "this needs over %d programs", MOST_PROGRAMS);
    }
}

void script_note_missing(Script *script, const ProbeName *name, Error *error)
{
    if (script->options.settings.missing_probes != MISSING_IGNORE)
        vector_push(
            &script->warnings,
            string_format("%s: %s", source_place(&script->source, name->span), error->message));
    error_destroy(error);
}

/* A list often names one place as different kernels know it, so any of it may be missing. */
bool script_can_do_without(const Script *script, const Probe *probe)
{
    MissingProbes missing = script->options.settings.missing_probes;
    return missing > MISSING_FAIL || (missing == MISSING_AS_USUAL && probe->names->next);
}

static void find_points(Script *script, Probe *probe)
{
    Point *points = nullptr, **last = &points;
    size_t count = script->cookie_count;
    list_each(name, probe->names) {
        Error *error =
            script->world->find_points(script->world, &script->source, name, probe->uses, last);
        bool is_last_hope = !name->next && !points && !probe->next && !script->programs.count;
        if (error &&
            (error->number != ENOENT || is_last_hope || !script_can_do_without(script, probe)))
            source_raise(&script->source, name->span, error);
        if (error)
            script_note_missing(script, name, error);
        for (; *last; last = &(*last)->next) {
            if (count++ == MOST_POINTS)
                SOURCE_FAIL_ADVISING(&script->source, name->span, "Narrow the wildcard.",
                                     "this makes over %d points", MOST_POINTS);
            (*last)->origin = name;
            if ((*last)->remark)
                script_note_missing(script, name, error_new("%s", (*last)->remark));
        }
    }
    add_programs(script, probe, points);
}

static uint64_t chosen_size(const Script *script, const ScriptMap *map)
{
    list_each(setting, script->syntax.settings)
        if (string_equals(setting->name, map->name))
            return strtoull(setting->text, nullptr, 10);
    return script->options.settings.max_map_keys;
}

/* A map that no probe reads can be kept apart for each CPU, and can go on in user space. */
static void choose_storage(const Script *script, ScriptMap *map)
{
    bool is_single = !map->key->count && !map_is_histogram(map);
    uint64_t chosen = chosen_size(script, map);
    map->key_size = MAX(map->key->size + (map_is_histogram(map) ? WORD : 0), WORD);
    map->value_size = map->aggregate == AGGREGATE_AVG || map->aggregate == AGGREGATE_STATS
                          ? 2 * WORD
                          : MAX(type_room(map->value), WORD);
    map->storage = type_holds_ticket(map->key)       ? STORAGE_USER_SPACE
                   : map->is_read || !map->aggregate ? STORAGE_SHARED
                   : is_single && map->aggregate == AGGREGATE_COUNT && !map->has_deletions
                       ? STORAGE_COUNTER
                       : STORAGE_PER_CPU;
    map->spills = map->storage == STORAGE_USER_SPACE ||
                  (map->key->count && !map->is_read && !map->has_deletions && !chosen);
    uint64_t affordable = USUAL_MAP_MEMORY / (ENTRY_OVERHEAD + map->key_size + map->value_size);
    uint64_t buckets = map->aggregate == AGGREGATE_HIST ? (65ULL << map->step)
                       : map->aggregate == AGGREGATE_LHIST
                           ? (uint64_t)((map->most - map->least) / map->step) + 2
                           : 1;
    map->most_keys = (uint32_t)(!map->key->count ? buckets
                                : chosen         ? chosen
                                : map->spills ? FEWEST_KEYS
                                              : MIN(MAX(affordable, FEWEST_KEYS), USUAL_MOST_KEYS));
}

/* A probe is compiled once for each of its programs, and checked until no type grows, so a short
 * script can ask for any amount of work. */
static bool check(Script *script, Program *program, CheckMode mode)
{
    script->work += program->probe->size;
    if (script->work > MOST_WORK || script->source.memory.size > MOST_MEMORY)
        SOURCE_FAIL_ADVISING(&script->source, program->points->origin->span,
                             "Narrow its wildcards, unroll less, or split it into several.",
                             "the script is too much work to compile");
    return check_program(script, program, mode);
}

static void survey(Script *script, CheckMode mode)
{
    for (bool has_learnt = true; has_learnt;) {
        has_learnt = false;
        vector_each(program, &script->programs)
            has_learnt |= check(script, program, mode);
    }
}

static void compile(void *context)
{
    Script *script = context;
    script->syntax = parse_script(&script->types, script->options.parameters);
    apply_settings(script);
    list_each(probe, script->syntax.probes)
        find_points(script, probe);
    survey(script, CHECK_SURVEY);
    survey(script, CHECK_GUESS);
    vector_each(program, &script->programs)
        check(script, program, CHECK_STRICTLY);
    vector_each(map, &script->maps)
        choose_storage(script, *map);
    vector_each(program, &script->programs) {
        check(script, program, CHECK_STRICTLY);
        lower_program(script, program, LOOPS_WATCHED_BY_KERNEL);
    }
}

Error *script_compile(Script *script, const char *name, const char *text, World *world,
                      const ScriptOptions *options)
{
    *script =
        (Script){.world = world, .options = *options, .types = {&script->source, .world = world}};
    if (strlen(text) > LARGEST_SCRIPT)
        return error_new("%s is larger than 1 MB, the most that a script may be", name);
    source_init(&script->source, name, text);
    return source_attempt(&script->source, compile, script);
}

typedef struct Remake {
    Script *script;
    Program *program;
    uint32_t most_turns;
} Remake;

static void remake(void *context)
{
    const Remake *job = context;
    check_program(job->script, job->program, CHECK_STRICTLY);
    lower_program(job->script, job->program, job->most_turns);
}

Error *script_limit_loops(Script *script, Program *program, uint32_t most_turns)
{
    return source_attempt(&script->source, remake, &(Remake){script, program, most_turns});
}

void script_deinit(Script *script)
{
    vector_each(program, &script->programs) {
        map_deinit(&program->by_declaration);
        map_deinit(&program->by_name);
        vector_free(&program->code);
        vector_free(&program->spans);
        vector_free(&program->callbacks);
    }
    vector_free(&script->programs);
    vector_free(&script->maps);
    vector_free(&script->actions);
    vector_free(&script->losses);
    map_deinit(&script->maps_by_name);
    map_deinit(&script->loss_numbers);
    string_list_deinit(&script->warnings);
    type_table_deinit(&script->types);
    source_deinit(&script->source);
}
