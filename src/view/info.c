#include "view/info.h"

#include "analysis/inventory.h"
#include "base/clock.h"
#include "base/text.h"
#include "view/caption.h"
#include "view/json.h"
#include "view/trust_text.h"

static PRINTF_LIKE(3) void print_fact(FILE *out, const char *label, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    fprintf(out, "%-10s %s\n", label, text);
}

static void print_origin(FILE *out, const Selection *selection, const Inventory *inventory)
{
    const Profile *profile = selection->profile;
    const Totals *totals = &profile->totals;
    vector_each(note, &profile->notes)
        if (!note->module && !string_equals(profile_string(profile, note->topic), NOTE_WARNING))
            print_fact(out, names_string(selection->names, note->topic), "%s",
                       names_string(selection->names, note->text));
    char date[64];
    time_t seconds = (time_t)(totals->started_unix_ns / NS_PER_SECOND);
    if (seconds && strftime(date, sizeof date, "%F %T %Z", localtime_r(&seconds, &(struct tm){})))
        print_fact(out, "started", "%s", date);
    print_fact(out, "duration", "%s", figure_duration(totals->duration_ns).text);
    print_fact(out, "sampled", "%zu thread%s in %zu process%s", inventory->thread_count,
               inventory->thread_count == 1 ? "" : "s", inventory->process_count,
               inventory->process_count == 1 ? "" : "es");
    if (totals->recorder_cpu_ns)
        print_fact(out, "CPU time", "%s by the target, %s by sear",
                   figure_duration(totals->target_cpu_ns).text,
                   figure_duration(totals->recorder_cpu_ns).text);
}

static void print_events(FILE *out, const Selection *selection, const Inventory *inventory)
{
    vector_each(event, &selection->profile->events) {
        Weight weight = inventory->events[event - selection->profile->events.items];
        bool is_time = event->unit == UNIT_NANOSECONDS;
        AUTO_FREE char *rate =
            event->frequency_hz ? string_format(" at %s Hz", figure_count(event->frequency_hz).text)
            : event->period     ? string_format(" every %s%s", figure_count(event->period).text,
                                                is_time ? " ns" : "")
                                : string_copy("");
        Figure total = event_figure(event, weight.period);
        print_fact(
            out, "event", "%s%s: %s %s%s, standing for %s%s",
            names_string(selection->names, event->name), rate, figure_count(weight.count).text,
            event->flags & EVENT_IS_SUMMED ? "stack" : "sample", weight.count == 1 ? "" : "s",
            total.text, event->unit == UNIT_EVENTS ? " events" : "");
    }
}

static void print_stack_ends(FILE *out, const Trust *trust)
{
    fputs(trust->samples ? "\nStacks\n" : "", out);
    for (int end = 0; end < STACK_END_COUNT; end++) {
        const StackEndText *text = &stack_end_texts[end];
        if (!trust->ends[end])
            continue;
        fprintf(out, "%7s %9s  %s\n", figure_share(trust->ends[end], trust->samples).text,
                figure_count(trust->ends[end]).text, text->cause);
        if (text->cure)
            fprintf(out, "%21s%s\n", "", text->cure);
    }
}

static void find_notes(const Selection *selection, const ModuleUse *use, const char *topic,
                       StringList *texts)
{
    vector_each(index, &use->notes) {
        const Note *note = &selection->profile->notes.items[*index];
        if (string_equals(profile_string(selection->profile, note->topic), topic))
            vector_push(texts, string_copy(names_string(selection->names, note->text)));
    }
}

static void find_problems(const Selection *selection, const ModuleUse *use, StringList *problems)
{
    const Module *module = &selection->profile->modules.items[use->id];
    find_notes(selection, use, NOTE_PROBLEM, problems);
    bool is_explained = problems->count || module->flags & MODULE_HAS_FINAL_NAMES;
    if (module->kind == BINARY_FILE && !(module->flags & MODULE_HAS_SYMBOLS) && use->unnamed &&
        !is_explained)
        vector_push(problems,
                    string_format("stripped: %s of all samples lack a name here; install its debug "
                                  "package and add --symbols /usr/lib/debug, or add --debuginfod",
                                  figure_share(use->unnamed, selection->trust.samples).text));
    if (module->kind == BINARY_ANONYMOUS && use->unnamed && !is_explained)
        vector_push(
            problems,
            string_format(
                "%s of all samples lack a name here; have the runtime write this "
                "map: node --perf-basic-prof, python -X perf, or for Java "
                "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
                figure_share(use->unnamed, selection->trust.samples).text));
    if (use->stacks_cut)
        vector_push(problems,
                    string_format("%s of stacks end here: %s; %s",
                                  figure_share(use->stacks_cut, selection->trust.samples).text,
                                  stack_end_texts[STACK_NO_RULE].cause,
                                  stack_end_texts[STACK_NO_RULE].cure));
}

static void print_module(FILE *out, const Selection *selection, const ModuleUse *use,
                         bool is_verbose)
{
    const Module *module = &selection->profile->modules.items[use->id];
    const char *knowledge = module->flags & MODULE_HAS_LINES     ? "lines"
                            : module->flags & MODULE_HAS_SYMBOLS ? "symbols"
                            : module->build_id && !(module->flags & MODULE_HAS_FILE_OFFSETS) &&
                                    module->kind != BINARY_KERNEL
                                ? "exports"
                                : "-";
    fprintf(out, "%7s %9s  %-8s %s\n", figure_share(use->samples, selection->trust.samples).text,
            figure_count(use->samples).text, knowledge,
            names_string(selection->names, module->path));
    AUTO(string_list_deinit) StringList problems = {}, searched = {};
    find_problems(selection, use, &problems);
    vector_each(problem, &problems)
        fprintf(out, "%30s%s\n", "", *problem);
    if (!is_verbose)
        return;
    if (module->build_id)
        fprintf(out, "%30sbuild ID %s\n", "", names_string(selection->names, module->build_id));
    find_notes(selection, use, NOTE_SEARCHED, &searched);
    vector_each(place, &searched)
        fprintf(out, "%30stried %s\n", "", *place);
}

void info_print(FILE *out, const Selection *selection, bool is_verbose)
{
    AUTO(inventory_deinit) Inventory inventory;
    inventory_init(&inventory, selection);
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, selection);
    print_origin(out, selection, &inventory);
    print_events(out, selection, &inventory);
    print_fact(out, "trust", "%s", caption.summary);
    vector_each(warning, &caption.warnings)
        print_fact(out, "warning", "%s", *warning);
    print_stack_ends(out, &selection->trust);
    fputs(inventory.modules.count ? "\nModules, by the samples taken in each\n" : "", out);
    vector_each(use, &inventory.modules)
        print_module(out, selection, use, is_verbose);
}

static json_t *module_json(const Selection *selection, const ModuleUse *use)
{
    const Module *module = &selection->profile->modules.items[use->id];
    AUTO(string_list_deinit) StringList problems = {}, searched = {};
    find_problems(selection, use, &problems);
    find_notes(selection, use, NOTE_SEARCHED, &searched);
    return json_pack("{ss ss so so sb sb so so}", "path",
                     names_string(selection->names, module->path), "build_id",
                     names_string(selection->names, module->build_id), "samples",
                     json_count(use->samples), "unnamed", json_count(use->unnamed), "symbols",
                     module->flags & MODULE_HAS_SYMBOLS, "lines", module->flags & MODULE_HAS_LINES,
                     "problems", json_strings(&problems), "searched", json_strings(&searched));
}

static json_t *event_json(const Selection *selection, const SampledEvent *event, Weight weight)
{
    return json_pack("{ss so so ss so}", "name", names_string(selection->names, event->name),
                     "samples", json_count(weight.count), "period",
                     event->decimal_places ? json_real(event_value(event, weight.period))
                                           : json_count(weight.period),
                     "unit",
                     event->unit == UNIT_NANOSECONDS ? "nanoseconds"
                     : event->unit == UNIT_BYTES     ? "bytes"
                                                     : "events",
                     "frequency", json_count(event->frequency_hz));
}

static json_t *counts_json(const Trust *trust, const Totals *totals)
{
    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        {"samples", trust->samples},
        {"lost", totals->lost},
        {"complete", trust->ends[STACK_WHOLE]},
        {"incomplete", trust->incomplete},
        {"guessed", trust->guessed},
        {"unnamed", trust->unnamed},
        {"ambiguous", trust->ambiguous},
        {"with_script_frames", trust->with_script},
        {"lacking_script_frames", trust->lacking_script},
        {"nearby_script_frames", trust->nearby_script},
        {"in_kernel", trust->in_kernel},
        {"throttles", totals->throttles},
        {"started_unix_ns", totals->started_unix_ns},
        {"duration_ns", totals->duration_ns},
        {"target_cpu_ns", totals->target_cpu_ns},
        {"recorder_cpu_ns", totals->recorder_cpu_ns},
    };
    json_t *object = json_object();
    array_each(count, counts)
        json_object_set_new(object, count->key, json_count(count->value));
    return object;
}

json_t *info_json(const Selection *selection)
{
    const Profile *profile = selection->profile;
    AUTO(inventory_deinit) Inventory inventory;
    inventory_init(&inventory, selection);
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, selection);
    json_t *events = json_array(), *modules = json_array();
    json_t *ends = json_object(), *origin = json_object();
    for (size_t i = 0; i < profile->events.count; i++)
        json_array_append_new(
            events, event_json(selection, &profile->events.items[i], inventory.events[i]));
    vector_each(use, &inventory.modules)
        json_array_append_new(modules, module_json(selection, use));
    for (int end = 0; end < STACK_END_COUNT; end++)
        if (selection->trust.ends[end])
            json_object_set_new(ends, stack_end_texts[end].key,
                                json_count(selection->trust.ends[end]));
    vector_each(note, &profile->notes)
        if (!note->module)
            json_object_set_new(origin, names_string(selection->names, note->topic),
                                json_string(names_string(selection->names, note->text)));
    json_t *object = counts_json(&selection->trust, &profile->totals);
    json_object_update_new(object, json_pack("{so sb so so so so}", "events", events, "finished",
                                             profile->totals.is_finished != 0, "stack_ends", ends,
                                             "warnings", json_strings(&caption.warnings), "origin",
                                             origin, "modules", modules));
    return object;
}
