#include "probing/frames.h"

#include "base/clock.h"
#include "kernel/root.h"
#include "lang/stack_ticket.h"
#include "object/demangle.h"
#include "profile/names.h"

#include <inttypes.h>

void frames_init(Frames *frames, UserStacks *user, const DebugSearch *search, bool wants_lines)
{
    *frames = (Frames){user, .kernel = binary_create(BINARY_KERNEL, KERNEL_NAME, OWN_ROOT, search,
                                                     nullptr, nullptr)};
    frames->kernel->kallsyms_path = string_copy(RUNNING_KALLSYMS);
    frames->kernel->build_id = wants_lines ? kernel_build_id() : nullptr;
    profile_init(&frames->profile);
    namer_init(&frames->namer, &frames->profile);
    frames->namer.skips_lines = !wants_lines;
}

void frames_deinit(Frames *frames)
{
    if (!frames->kernel)
        return;
    namer_deinit(&frames->namer);
    generated_deinit(&frames->generated);
    profile_deinit(&frames->profile);
    binary_destroy(frames->kernel);
    map_deinit(&frames->kernel_frames);
    map_deinit(&frames->kernel_stacks);
    map_deinit(&frames->first_of_function);
    map_deinit(&frames->names);
    arena_deinit(&frames->memory);
    vector_free(&frames->sites);
}

void frames_add_kernel_stack(Frames *frames, Bytes payload)
{
    uint64_t hash = cursor_u64(&(Cursor){payload.data, payload.size, false});
    if (payload.size < WORD || map_get(&frames->kernel_stacks, hash))
        return;
    uint64_t *words = arena_copy(&frames->memory, payload.data, payload.size);
    words[0] = payload.size / WORD - 1;
    map_put_pointer(&frames->kernel_stacks, hash, words);
}

static FrameId kernel_frame(Frames *frames, uint64_t address)
{
    FrameId frame = (FrameId)map_get(&frames->kernel_frames, address);
    if (!frame) {
        frame = namer_frame(&frames->namer, &(Site){.binary = frames->kernel, .address = address});
        map_put(&frames->kernel_frames, address, frame);
    }
    return frame;
}

static FrameId user_frame(Frames *frames, Site *site)
{
    if (site->binary->kind == BINARY_KERNEL)
        return kernel_frame(frames, site->address);
    if (site->binary->kind == BINARY_ANONYMOUS) {
        Sample now = {.time_ns = clock_ns(CLOCK_MONOTONIC)};
        frames->generated.epoch = now.time_ns / (100 * NS_PER_MS);
        return generated_frame(&frames->generated, &frames->profile, site, &now);
    }
    if (!site->frame)
        site->frame = namer_frame(&frames->namer, site);
    return site->frame;
}

StackEnd frames_of(Frames *frames, const Type *type, uint64_t word, IdList *ids)
{
    if (type->kind == TYPE_KERNEL_SYMBOL) {
        vector_push(ids, kernel_frame(frames, word));
        return STACK_NOT_ASKED_FOR;
    }
    if (type->kind == TYPE_KERNEL_STACK) {
        const uint64_t *words = map_get_pointer(&frames->kernel_stacks, word);
        for (uint64_t i = 1; words && i <= words[0]; i++)
            vector_push(ids, kernel_frame(frames, words[i] - (i > 1)));
        return words || !word ? STACK_WHOLE : STACK_NOT_COPIED;
    }
    frames->sites.count = 0;
    StackEnd end = user_stacks_sites(frames->user, word, type->count, &frames->sites);
    vector_each(site, &frames->sites)
        vector_push(ids, user_frame(frames, *site));
    return end;
}

static FunctionId function_of(const Frames *frames, FrameId frame)
{
    const Profile *profile = &frames->profile;
    return profile->locations
        .items[profile_outermost(profile, profile->frames.items[frame].location)]
        .function;
}

/* Null for code with no name. */
static const char *name_of(Frames *frames, FunctionId function)
{
    StringId symbol = frames->profile.functions.items[function].symbol;
    const char *name = map_get_pointer(&frames->names, function);
    if (name || !symbol)
        return name;
    AUTO_FREE char *raw = demangle(profile_string(&frames->profile, symbol), DEMANGLE_SIGNATURE);
    AUTO_FREE char *shown = text_printable(raw);
    map_put_pointer(&frames->names, function,
                    name = arena_string(&frames->memory, shown, strlen(shown)));
    return name;
}

uint64_t frames_unify_symbol(Frames *frames, const Type *type, uint64_t word)
{
    AUTO_VECTOR IdList ids = {};
    frames_of(frames, type, word, &ids);
    FunctionId function = ids.count ? function_of(frames, ids.items[0]) : 0;
    if (!frames->profile.functions.items[function].symbol)
        return word;
    uint64_t key = map_pair(type->kind, function);
    if (!map_get(&frames->first_of_function, key))
        map_put(&frames->first_of_function, key, word);
    return map_get(&frames->first_of_function, key);
}

static char *module_of(const Frames *frames, FrameId frame, bool is_whole_path)
{
    const Profile *profile = &frames->profile;
    const Module *module =
        &profile->modules.items[profile->functions.items[function_of(frames, frame)].module];
    const char *path = profile_string(profile, module->path);
    return text_printable(is_whole_path ? path : basename(path));
}

/* A caller's frame is at the last byte of its call, and is shown at its return address. */
static void append_frame(Frames *frames, FrameId frame, bool is_caller, bool has_offset,
                         Buffer *text)
{
    const Profile *profile = &frames->profile;
    FunctionId id = function_of(frames, frame);
    const Function *function = &profile->functions.items[id];
    uint64_t address = profile->frames.items[frame].address + is_caller;
    const char *name = name_of(frames, id);
    if (name) {
        buffer_append_string(text, name);
        if (has_offset && function->start && function->start <= address)
            buffer_format(text, "+%" PRIu64, address - function->start);
    } else if (profile->modules.items[function->module].kind == BINARY_KERNEL) {
        buffer_format(text, "0x%" PRIx64, address);
    } else if (profile->modules.items[function->module].kind == BINARY_UNKNOWN) {
        buffer_append_string(text, "[unknown]");
    } else {
        AUTO_FREE char *module = module_of(frames, frame, false);
        buffer_format(text, "[%s+0x%" PRIx64 "]", module, address);
    }
}

void frames_append_symbol(Frames *frames, const Type *type, uint64_t word, Buffer *text)
{
    AUTO_VECTOR IdList ids = {};
    frames_of(frames, type, word, &ids);
    if (ids.count)
        append_frame(frames, ids.items[0], false, false, text);
    else
        buffer_append_string(text, word == TICKET_NONE ? "0x0" : "[lost]");
}

void frames_append_stack(Frames *frames, const Type *type, uint64_t word, int indent, Buffer *text)
{
    AUTO_VECTOR IdList ids = {};
    StackEnd end = frames_of(frames, type, word, &ids);
    if (ids.count || stack_end_is_incomplete(end))
        vector_push(text, '\n');
    vector_each(frame, &ids) {
        bool is_caller = frame > ids.items;
        uint64_t address = frames->profile.frames.items[*frame].address + is_caller;
        if (type->style == STACK_STYLE_PLAIN)
            buffer_format(text, "%*s", indent, "");
        else
            buffer_format(text, type->style == STACK_STYLE_PERF ? "\t%" PRIx64 " " : "%" PRIx64,
                          address);
        if (type->style != STACK_STYLE_RAW)
            append_frame(frames, *frame, is_caller, true, text);
        if (type->style == STACK_STYLE_PERF && type->kind == TYPE_USER_STACK) {
            AUTO_FREE char *module = module_of(frames, *frame, true);
            BUFFER_PUT(text, " (", module, ")");
        }
        vector_push(text, '\n');
    }
    if (stack_end_is_incomplete(end))
        buffer_format(text, "%*s%s\n", indent, "", ids.count ? INCOMPLETE_MARK : "[lost]");
}
