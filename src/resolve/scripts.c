#include "resolve/scripts.h"

#include "base/clock.h"

enum { ANNOUNCING_MS = 100, MOST_CODES_AND_CALLS = 1 << 18 };

/* What has been learnt of one process. */
typedef struct Dossier {
    LoadedCodes codes;
    ScriptHistory history; /* points into the codes */
} Dossier;

static Recogniser *const recognisers[] = {python_recognise};

static Dossier *dossier_of(Scripts *scripts, uint32_t pid)
{
    Dossier *dossier = map_get_pointer(&scripts->dossiers, pid);
    if (!dossier)
        map_put_pointer(&scripts->dossiers, pid, dossier = NEW(Dossier));
    return dossier;
}

/* Gives the number of codes and calls in those that are kept. */
static size_t keep_dossiers_of(Scripts *scripts, const Map *processes)
{
    Map kept = {};
    size_t count = 0;
    map_each(entry, &scripts->dossiers) {
        Dossier *dossier = entry->pointer;
        if (map_get(processes, entry->key)) {
            map_put_pointer(&kept, entry->key, dossier);
            count += dossier->codes.by_key.count + dossier->history.calls.count;
            continue;
        }
        script_codes_unload(&scripts->codes, &dossier->codes);
        script_history_deinit(&dossier->history);
        free(dossier);
    }
    map_deinit(&scripts->dossiers);
    scripts->dossiers = kept;
    return count;
}

void scripts_trim(Scripts *scripts, const Tasks *tasks)
{
    if (keep_dossiers_of(scripts, &tasks->processes) > MOST_CODES_AND_CALLS)
        keep_dossiers_of(scripts, &(Map){});
}

void scripts_deinit(Scripts *scripts)
{
    keep_dossiers_of(scripts, &(Map){});
    script_codes_deinit(&scripts->codes);
    live_slots_deinit(&scripts->live_slots);
    string_list_deinit(&scripts->warnings);
    map_each(entry, &scripts->engines)
        free(entry->pointer);
    map_deinit(&scripts->engines);
    vector_free(&scripts->registers);
    vector_free(&scripts->stack.loops);
    vector_free(&scripts->reading.frames);
    vector_free(&scripts->woven);
}

void scripts_add_warnings(const Scripts *scripts, Profile *profile)
{
    vector_each(warning, &scripts->warnings)
        profile_add_note(profile, 0, NOTE_WARNING, *warning);
    if (scripts->live_slots.error) {
        AUTO_FREE char *text = string_format("some Python frames could not be confirmed: %s",
                                             scripts->live_slots.error->message);
        profile_add_note(profile, 0, NOTE_WARNING, text);
    }
    if (scripts->codes.interpreters && interpreters_refusal(scripts->codes.interpreters))
        profile_add_note(profile, 0, NOTE_WARNING,
                         "Python frames are missing where a process's memory may not be read; see "
                         "kernel.yama.ptrace_scope, or run sear with sudo");
}

static const Engine *engine_in(Scripts *scripts, CodeMap *code)
{
    Engine *engine = map_get_pointer(&scripts->engines, (uintptr_t)code);
    if (!engine) {
        map_put_pointer(&scripts->engines, (uintptr_t)code, engine = NEW(Engine));
        array_each(recognise, recognisers) {
            Error *error = engine->binary ? nullptr : (*recognise)(code, engine);
            if (error)
                vector_push(&scripts->warnings, string_copy(error->message));
            error_destroy(error);
        }
    }
    return engine->binary ? engine : nullptr;
}

void scripts_forget_code(Scripts *scripts, const CodeMap *code)
{
    Engine *engine = map_get_pointer(&scripts->engines, (uintptr_t)code);
    map_remove(&scripts->engines, (uintptr_t)code);
    if (engine && engine->binary)
        live_slots_forget(&scripts->live_slots);
    free(engine);
}

static void announce(const Scripts *scripts, const Process *process, bool is_forked)
{
    Interpreter interpreter = process->script.engine->interpreter;
    process->script.engine->relocate(&interpreter, process->script.bias);
    interpreters_announce(scripts->codes.interpreters, process->pid, &interpreter, is_forked);
}

void scripts_see_mapping(Scripts *scripts, Process *process, const Mapping *mapping)
{
    const ElfFile *file = mapping->code->binary->file;
    ScriptProcess *script = &process->script;
    if (!scripts->codes.interpreters || !file)
        return;
    if (!script->engine && (script->engine = engine_in(scripts, mapping->code))) {
        script->code = mapping->code;
        script->bias = mapping->start - mapping->file_offset - elf_file_code_bias(file);
    }
    if (script->engine && !script->was_read)
        announce(scripts, process, false);
}

void scripts_see_task(const Scripts *scripts, const Tasks *tasks, const Event *event)
{
    if (!scripts->codes.interpreters || event->pid != event->tid)
        return;
    const Process *process = map_get_pointer(&tasks->processes, event->pid);
    if (event->kind == EVENT_FORK && process && process->script.engine)
        announce(scripts, process, true);
    else if (event->kind != EVENT_NAME || event->name.is_exec)
        interpreters_withdraw(scripts->codes.interpreters, event->pid);
}

static void decode(Scripts *scripts, const Process *process, StackCopy records)
{
    script_codes_read(&scripts->codes, &dossier_of(scripts, process->pid)->codes,
                      process->script.engine, records, &scripts->reading);
}

void scripts_see_frames(Scripts *scripts, const Process *process, const Event *event)
{
    if (!process->script.engine)
        return;
    decode(scripts, process, event->sample.stack);
    script_history_add(&dossier_of(scripts, process->pid)->history, event, &scripts->reading);
}

StackCopy scripts_native_part(StackCopy stack)
{
    while (stack.count && stack.pieces[stack.count - 1].address == SCRIPT_PIECE_ADDRESS)
        stack.count--;
    return stack;
}

/* Loops outside the range from `first_run` to `last_run` have frames that are not known, and stay
 * to show it. */
static void merge(Scripts *scripts, SiteList *sites, uint32_t first_run, uint32_t last_run)
{
    const NativeStack *stack = &scripts->stack;
    const ReadFrames *frames = &scripts->reading.frames;
    scripts->woven.count = 0;
    for (uint32_t native = 0, next = 0; native <= stack->depth; native++) {
        for (; next < frames->count && frames->items[next].native == native; next++)
            if (frames->items[next].code->function)
                vector_push(&scripts->woven,
                            script_codes_site(&scripts->codes, &frames->items[next]));
        if (native < stack->depth &&
            (scripts->shows_machinery || !native_stack_is_machinery(stack, native) ||
             ((native < first_run || native > last_run) && native_stack_is_loop(stack, native))))
            vector_push(&scripts->woven, stack->sites[native]);
    }
    sites->count -= stack->depth;
    vector_each(site, &scripts->woven)
        vector_push(sites, *site);
}

static uint8_t weave_exactly(Scripts *scripts, SiteList *sites)
{
    Reading *reading = &scripts->reading;
    if (reading->end == SCRIPT_WHOLE && !reading->frames.count && scripts->stack.loops.count <= 1)
        return 0;
    if (reading->end == SCRIPT_BROKEN || !reading->frames.count ||
        !script_place_exactly(&scripts->stack, reading))
        return scripts->stack.loops.count ? SAMPLE_LACKS_SCRIPT : 0;
    bool is_whole = reading->end == SCRIPT_WHOLE;
    merge(scripts, sites, 0, is_whole ? UINT32_MAX : vector_last(&reading->frames).native - 1);
    return SAMPLE_HAS_SCRIPT | (is_whole ? 0 : SAMPLE_LACKS_SCRIPT);
}

static uint8_t weave_from_history(Scripts *scripts, const Event *event, SiteList *sites)
{
    ReadFrames *frames = &scripts->reading.frames;
    native_stack_find_live_words(&scripts->stack, &scripts->live_slots);
    Recall recall = script_history_recall(
        &dossier_of(scripts, event->pid)->history, event, &scripts->stack,
        !scripts->shows_machinery && !event->sample.in_kernel && !event->sample.wait, frames);
    if (recall == RECALL_NOTHING)
        return SAMPLE_LACKS_SCRIPT;
    merge(scripts, sites, recall == RECALL_CALLERS ? frames->items[0].native : 0, UINT32_MAX);
    return SAMPLE_HAS_SCRIPT | (recall == RECALL_CALLERS  ? SAMPLE_LACKS_SCRIPT
                                : recall == RECALL_NEARBY ? SAMPLE_SCRIPT_NEARBY
                                                          : 0);
}

ScriptThread scripts_weave(Scripts *scripts, Process *process, const Event *event, SiteList *sites,
                           Sample *sample)
{
    ScriptProcess *script = &process->script;
    StackCopy whole = event->sample.stack, copy = scripts_native_part(whole);
    uint32_t depth = (uint32_t)scripts->registers.count;
    scripts->stack = (NativeStack){
        script->engine, sites->items + sites->count - depth, scripts->registers.items, depth,
        &copy,          sample->end == STACK_WHOLE,          scripts->stack.loops};
    native_stack_find_loops(&scripts->stack);
    if (whole.count > copy.count) {
        script->was_read = true;
        decode(scripts, process,
               (StackCopy){whole.pieces + copy.count, .count = whole.count - copy.count});
        sample->flags |= weave_exactly(scripts, sites);
        return scripts->reading.thread;
    }
    if (!scripts->stack.loops.count)
        return (ScriptThread){};
    uint8_t flags = weave_from_history(scripts, event, sites);
    sample->flags |= flags;
    /* Its parent may have gone before BPF could be told of it, or BPF may have forgotten. */
    if (!(flags & SAMPLE_HAS_SCRIPT) &&
        event->time_ns > script->announced_ns + ANNOUNCING_MS * NS_PER_MS) {
        script->announced_ns = event->time_ns;
        announce(scripts, process, false);
    }
    return (ScriptThread){};
}
