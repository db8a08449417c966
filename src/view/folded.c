#include "view/folded.h"

#include "analysis/flame_tree.h"
#include "base/text.h"

#include <inttypes.h>

typedef struct Folder {
    FILE *out;
    const CallTree *tree;
    const Names *names;
    bool counts_samples;
    unsigned decimal_places;
    Buffer line;
    VECTOR(size_t) line_length; /* by depth */
} Folder;

static bool fold_node(void *context, NodeId node, size_t depth)
{
    Folder *folder = context;
    Buffer *line = &folder->line;
    vector_cover(&folder->line_length, depth);
    line->count = depth ? folder->line_length.items[depth - 1] : 0;
    if (depth > 1)
        vector_push(line, ';');
    size_t start = line->count;
    buffer_append_string(line, names_text(folder->names, call_tree_label(folder->tree, node)));
    /* The format has no escapes, and Rust has semicolons in its array types. */
    for (char *at = buffer_string(line) + start; (at = strchr(at, ';'));)
        *at = ':';
    folder->line_length.items[depth] = line->count;

    Weight self = folder->tree->self.items[node];
    if (self.count) {
        fwrite(line->items, 1, line->count, folder->out);
        fprintf(folder->out, "%s %s\n", depth ? "" : "[unknown]",
                figure_decimal(folder->counts_samples ? self.count : self.period,
                               folder->decimal_places)
                    .text);
    }
    return true;
}

static NameId root_name(Names *names, const Thread *thread, const FoldedOptions *options)
{
    if (!thread->name && !options->shows_pid && !options->shows_tid)
        return 0;
    AUTO_VECTOR Buffer text = {};
    buffer_append_string(&text, names_string(names, thread->name));
    for (char *space = buffer_string(&text); (space = strchr(space, ' '));)
        *space = '_';
    if (options->shows_pid || options->shows_tid)
        buffer_format(&text, thread->pid == UNKNOWN_ID ? "-?" : "-%u", thread->pid);
    if (options->shows_tid)
        buffer_format(&text, thread->tid == UNKNOWN_ID ? "/?" : "/%u", thread->tid);
    return names_add(names, buffer_string(&text));
}

static NameId function_name(Names *names, FunctionId id, const FoldedOptions *options)
{
    uint32_t kind = names->profile->modules.items[names->profile->functions.items[id].module].kind;
    const char *name = names_function(names, id);
    const char *mark = (kind == BINARY_KERNEL || kind == BINARY_VDSO) && options->marks_kernel
                           ? "_[k]"
                       : kind == BINARY_ANONYMOUS && options->marks_generated ? "_[j]"
                                                                              : nullptr;
    if (!mark || string_ends_with(name, mark) || string_ends_with(name, "_[i]"))
        return names->of_function[id];
    AUTO_FREE char *marked = string_format("%s%s", name, mark);
    return names_add(names, marked);
}

void folded_print(FILE *out, const Selection *selection, const FoldedOptions *options)
{
    const Profile *profile = selection->profile;
    AUTO_FREE NameId *threads = NEW_ARRAY(NameId, profile->threads.count);
    AUTO_FREE NameId *functions = NEW_ARRAY(NameId, profile->functions.count);
    for (ThreadId id = 1; id < profile->threads.count; id++)
        threads[id] = root_name(selection->names, &profile->threads.items[id], options);
    for (FunctionId id = 0; id < profile->functions.count; id++)
        functions[id] = function_name(selection->names, id, options);
    AUTO(call_tree_deinit) CallTree tree;
    flame_tree_init(&tree, selection, (FlameLabels){threads, functions, nullptr});
    const SampledEvent *event = &profile->events.items[selection->event];
    Folder folder = {out, &tree, selection->names,
                     options->counts_samples && !(event->flags & EVENT_IS_SUMMED),
                     .decimal_places = event->decimal_places};
    call_tree_walk(&tree, (TreeVisitor){fold_node, nullptr, &folder});
    vector_free(&folder.line);
    vector_free(&folder.line_length);
}

void folded_name_by_address(Profile *profile)
{
    for (FrameId id = 1; id < profile->frames.count; id++) {
        Frame frame = profile->frames.items[id];
        Location location = profile->locations.items[frame.location];
        Function function = profile->functions.items[location.function];
        if (function.symbol)
            continue;
        const char *module =
            basename(profile_string(profile, profile->modules.items[function.module].path));
        AUTO_FREE char *name =
            string_format("[%s <%" PRIx64 ">]",
                          string_equals(module, "[unknown]") ? "unknown" : module, frame.address);
        function.symbol = profile_intern(profile, name);
        location.function = intern(&profile->functions, function);
        profile_rename(profile, id, intern(&profile->locations, location));
    }
}
