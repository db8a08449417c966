#include "analysis/annotation.h"

#include "object/demangle.h"
#include "object/plt.h"
#include "profile/waits.h"

#include <inttypes.h>

static bool has_module_of_kind(const Profile *profile, BinaryKind kind)
{
    vector_each(module, &profile->modules)
        if (module->kind == kind)
            return true;
    return false;
}

/* By frame: the samples that were taken there. A wait counts for the frame under its class. */
static Weight *weigh_frames(const Selection *selection)
{
    const Profile *profile = selection->profile;
    Weight *frames = NEW_ARRAY(Weight, profile->frames.count);
    bool has_waits = has_module_of_kind(profile, BINARY_WAIT);
    for (size_t i = 0; i < selection->samples.count; i++) {
        const Sample *sample = selection_sample(selection, i);
        const Stack *stack = &profile->stacks.items[sample->stack];
        while (has_waits && stack->caller && wait_frame_name(profile, stack->frame))
            stack = &profile->stacks.items[stack->caller];
        if (!has_waits || !wait_frame_name(profile, stack->frame))
            weight_add(&frames[stack->frame], (Weight){sample->period, 1});
    }
    return frames;
}

static FunctionId real_function(const Profile *profile, FrameId frame)
{
    return profile->locations
        .items[profile_outermost(profile, profile->frames.items[frame].location)]
        .function;
}

static bool is_script(const Profile *profile, FunctionId function)
{
    return profile->modules.items[profile->functions.items[function].module].kind == BINARY_SCRIPT;
}

/* A script's line is slow by what it has native code do, so it gets those samples too: all that
 * have it as their innermost line of a script. */
static Weight *weigh_script_frames(const Selection *selection)
{
    const Profile *profile = selection->profile;
    AUTO_FREE FrameId *innermost = NEW_ARRAY(FrameId, profile->stacks.count);
    AUTO_FREE bool *has_ended = NEW_ARRAY(bool, profile->stacks.count);
    for (StackId id = 1; id < profile->stacks.count; id++) {
        const Stack *stack = &profile->stacks.items[id];
        has_ended[id] = has_ended[stack->caller] || wait_frame_name(profile, stack->frame);
        innermost[id] = !has_ended[id] && is_script(profile, real_function(profile, stack->frame))
                            ? stack->frame
                            : innermost[stack->caller];
    }
    Weight *frames = NEW_ARRAY(Weight, profile->frames.count);
    vector_each(index, &selection->samples) {
        const Sample *sample = &profile->samples.items[*index];
        weight_add(&frames[innermost[sample->stack]], (Weight){sample->period, 1});
    }
    return frames;
}

static int heaviest_first(const void *left_row, const void *right_row)
{
    const FunctionWeight *left = left_row, *right = right_row;
    int order = COMPARE(right->weight.period, left->weight.period);
    return order ? order : COMPARE(left->function, right->function);
}

static bool passes_through(const Profile *profile, FrameId frame, const bool *wanted)
{
    for (LocationId id = profile->frames.items[frame].location; id;
         id = profile->locations.items[id].inlined_into)
        if (wanted[profile->locations.items[id].function])
            return true;
    return false;
}

void annotation_list_functions(FunctionWeights *list, const Selection *selection,
                               const bool *wanted)
{
    const Profile *profile = selection->profile;
    AUTO_FREE Weight *frames = weigh_frames(selection);
    AUTO_FREE Weight *lines =
        has_module_of_kind(profile, BINARY_SCRIPT) ? weigh_script_frames(selection) : nullptr;
    AUTO_FREE Weight *functions = NEW_ARRAY(Weight, profile->functions.count);
    for (FrameId frame = 1; lines && frame < profile->frames.count; frame++)
        frames[frame] = lines[frame].count ? lines[frame] : frames[frame];
    for (FrameId frame = 1; frame < profile->frames.count; frame++)
        if (frames[frame].count && (!wanted || passes_through(profile, frame, wanted)))
            weight_add(&functions[real_function(profile, frame)], frames[frame]);
    *list = (FunctionWeights){};
    for (FunctionId id = 0; id < profile->functions.count; id++)
        if (functions[id].count)
            vector_push(list, (FunctionWeight){id, functions[id]});
    vector_sort(list, heaviest_first);
}

typedef struct Annotating {
    Annotation *annotation;
    const Profile *profile;
    const FunctionCode *code;
    Map sampled;           /* by address: a frame there */
    Map function_at_start; /* of the same module */
    SourcePlaces places;
} Annotating;

static const char *kept(Annotation *annotation, const char *text)
{
    return arena_string(&annotation->text, text, strlen(text));
}

static char *shown_name(const char *symbol)
{
    AUTO_FREE char *name = demangle(symbol, DEMANGLE_NAME);
    return text_printable(name);
}

/* A new string, or null. */
static char *name_of_target(const Annotating *work, uint64_t target)
{
    Binary *binary = work->code->binary;
    uint64_t address = target - work->code->shift;
    Stub stub;
    if (binary && plt_stub_at(binary->file, address, &stub) &&
        plt_target(binary->file, &stub).name) {
        AUTO_FREE char *name = shown_name(plt_target(binary->file, &stub).name);
        return string_format("%s@plt", name);
    }
    const Symbol *symbol =
        binary ? symbols_find(binary_symbols(binary), address, address) : nullptr;
    if (symbol) {
        AUTO_FREE char *name = shown_name(symbol->name);
        return string_format(address > symbol->start ? "%s+%#" PRIx64 : "%s", name,
                             address - symbol->start);
    }
    GoCode go;
    if (binary && go_table_find(&binary->go, address, &go))
        return text_printable(go.function);
    const Function *known =
        &work->profile->functions.items[map_get(&work->function_at_start, target)];
    const KernelSymbol *kernels =
        work->code->kallsyms ? kallsyms_find(work->code->kallsyms, target) : nullptr;
    return known->symbol ? shown_name(profile_string(work->profile, known->symbol))
           : kernels && kernels->start == target ? text_printable(kernels->name)
                                                 : nullptr;
}

/* Without the debug file, the recording still knows the places of the addresses that it sampled. */
static void find_places(Annotating *work, uint64_t address)
{
    const Profile *profile = work->profile;
    work->places.count = 0;
    if (work->code->debug_info) {
        debug_info_find(work->code->debug_info, address - work->code->shift, &work->places);
        return;
    }
    for (LocationId id = profile->frames.items[map_get(&work->sampled, address)].location; id;
         id = profile->locations.items[id].inlined_into) {
        const Location *location = &profile->locations.items[id];
        vector_push(
            &work->places,
            (SourcePlace){profile_string(profile, profile_function_at(profile, id)->symbol),
                          location->file ? profile_string(profile, location->file) : nullptr,
                          location->line});
    }
}

static void add_place(Annotating *work, AnnotatedInstruction *row)
{
    find_places(work, row->address);
    const SourcePlace *places = work->places.items;
    if (!work->places.count || !places[0].file)
        return;
    row->file = kept(work->annotation, places[0].file);
    row->line = places[0].line;
    AUTO_VECTOR Buffer chain = {};
    for (size_t i = 0; i + 1 < work->places.count; i++) {
        AUTO_FREE char *name = shown_name(places[i].function ? places[i].function : "?");
        buffer_format(&chain, "%s%s, inlined at line %u", i ? " of " : "", name,
                      places[i + 1].line);
    }
    row->inlined = chain.count ? kept(work->annotation, buffer_string(&chain)) : nullptr;
}

static void decode_region(Annotating *work, Decoder *decoder, const CodeRegion *region)
{
    Annotation *annotation = work->annotation;
    for (size_t at = 0; at < region->bytes.count;) {
        Instruction instruction =
            decoder->decode(decoder, (Bytes){region->bytes.items + at, region->bytes.count - at},
                            region->start + at);
        at += instruction.size;
        AnnotatedInstruction row = {instruction.address, instruction.target, instruction.flow,
                                    .text = kept(annotation, instruction.text)};
        bool is_inside = row.flow == FLOW_JUMP && row.target - region->start < region->bytes.count;
        AUTO_FREE char *name =
            row.target && !is_inside ? name_of_target(work, row.target) : nullptr;
        row.target_name = name ? kept(annotation, name) : nullptr;
        add_place(work, &row);
        vector_push(&annotation->instructions, row);
    }
}

static bool is_in_regions(const FunctionCode *code, uint64_t address)
{
    vector_each(region, &code->regions)
        if (address - region->start < region->bytes.count)
            return true;
    return false;
}

static void add_weights(Annotating *work, const Weight *frames, FunctionId function)
{
    Annotation *annotation = work->annotation;
    uint64_t strays = 0;
    for (FrameId frame = 1; frame < work->profile->frames.count; frame++) {
        if (!frames[frame].count || real_function(work->profile, frame) != function)
            continue;
        uint64_t address = work->profile->frames.items[frame].address;
        weight_add(&annotation->weight, frames[frame]);
        AnnotatedInstruction *row = annotation_find(annotation, address);
        if (row && is_in_regions(work->code, address))
            weight_add(&row->weight, frames[frame]);
        else
            strays += frames[frame].count;
    }
    if (strays)
        vector_push(&annotation->warnings,
                    string_format("%s of its samples lie outside the code that is shown",
                                  figure_count(strays).text));
    if (work->code->caveat)
        vector_push(&annotation->warnings, string_copy(work->code->caveat));
}

static Error *fill(Annotating *work, const Selection *selection, FunctionId function,
                   CodeFinder *finder, bool is_intel_syntax)
{
    const Profile *profile = work->profile;
    AUTO_FREE Weight *frames = weigh_frames(selection);
    uint64_t reach = 0;
    for (FrameId frame = 1; frame < profile->frames.count; frame++) {
        if (real_function(profile, frame) != function)
            continue;
        map_put(&work->sampled, profile->frames.items[frame].address, frame);
        reach = MAX(reach, profile->frames.items[frame].address);
    }
    for (FunctionId id = 1; id < profile->functions.count; id++)
        if (profile->functions.items[id].module == profile->functions.items[function].module)
            map_put(&work->function_at_start, profile->functions.items[id].start, id);
    AUTO(function_code_deinit) FunctionCode code;
    TRY(code_finder_find(finder, profile, function, reach, &code));
    Decoder *decoder;
    TRY(decoder_create(code.arch, is_intel_syntax, &decoder));
    work->code = &code;
    work->annotation->built_unix_ns = code.built_unix_ns;
    vector_each(region, &code.regions)
        decode_region(work, decoder, region);
    decoder->destroy(decoder);
    add_weights(work, frames, function);
    work->code = nullptr;
    return work->annotation->instructions.count ? nullptr : error_new("its code is empty");
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const AnnotatedInstruction *)left)->address,
                   ((const AnnotatedInstruction *)right)->address);
}

static void fill_from_script(Annotation *annotation, const Selection *selection, FunctionId id)
{
    const Profile *profile = selection->profile;
    const Function *function = &profile->functions.items[id];
    const char *file =
        kept(annotation, profile_string(profile, profile->modules.items[function->module].path));
    annotation->is_source_only = true;
    annotation->built_unix_ns = profile->totals.started_unix_ns;
    AUTO_FREE Weight *frames = weigh_script_frames(selection);
    vector_push(&annotation->instructions,
                (AnnotatedInstruction){function->start, .text = "", .file = file,
                                       .line = (uint32_t)function->start});
    for (FrameId frame = 1; frame < profile->frames.count; frame++) {
        uint64_t line = profile->frames.items[frame].address;
        if (real_function(profile, frame) != id)
            continue;
        vector_push(&annotation->instructions,
                    (AnnotatedInstruction){line, .text = "", .file = line ? file : nullptr,
                                           .line = (uint32_t)line, .weight = frames[frame]});
        weight_add(&annotation->weight, frames[frame]);
    }
    vector_sort(&annotation->instructions, by_address);
}

Error *annotation_init(Annotation *annotation, const Selection *selection, FunctionId function,
                       CodeFinder *finder, bool is_intel_syntax)
{
    *annotation = (Annotation){};
    annotation->name = kept(annotation, names_function(selection->names, function));
    annotation->module =
        kept(annotation,
             names_module(selection->names, selection->profile->functions.items[function].module));
    if (is_script(selection->profile, function)) {
        fill_from_script(annotation, selection, function);
        return nullptr;
    }
    Annotating work = {annotation, .profile = selection->profile};
    Error *error = fill(&work, selection, function, finder, is_intel_syntax);
    map_deinit(&work.sampled);
    map_deinit(&work.function_at_start);
    vector_free(&work.places);
    return error_prefix(error, "cannot annotate %s", annotation->name);
}

void annotation_deinit(Annotation *annotation)
{
    vector_free(&annotation->instructions);
    string_list_deinit(&annotation->warnings);
    arena_deinit(&annotation->text);
    *annotation = (Annotation){};
}

AnnotatedInstruction *annotation_find(const Annotation *annotation, uint64_t address)
{
    size_t rank = vector_rank(&annotation->instructions, address, address);
    return rank ? &annotation->instructions.items[rank - 1] : nullptr;
}
