#include "view/folded.h"

#include "analysis/flame_tree.h"
#include "base/buffer.h"

#include <inttypes.h>

typedef struct Folder {
    FILE *out;
    const CallTree *tree;
    const Names *names;
    bool counts_samples;
    Buffer line;
    VECTOR(size_t) line_length; /* by depth */
} Folder;

static bool fold_node(void *context, NodeId node, size_t depth)
{
    Folder *folder = context;
    Buffer *line = &folder->line;
    vector_cover(&folder->line_length, depth);
    if (!depth)
        return true;
    line->count = folder->line_length.items[depth - 1];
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
        fprintf(folder->out, " %" PRIu64 "\n", folder->counts_samples ? self.count : self.period);
    }
    return true;
}

void folded_print(FILE *out, const Selection *selection, bool counts_samples)
{
    AUTO(call_tree_deinit) CallTree tree;
    flame_tree_init(&tree, selection);
    Folder folder = {out, &tree, selection->names, .counts_samples = counts_samples};
    call_tree_walk(&tree, (TreeVisitor){fold_node, NULL, &folder});
    vector_free(&folder.line);
    vector_free(&folder.line_length);
}
