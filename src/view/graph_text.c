#include "view/graph_text.h"

#include "base/buffer.h"
#include "base/text.h"

/* Each fork indents by 11 columns, so beyond this nobody can follow the lines. */
enum { MOST_FORKS = 200, SHORTEST_COLLAPSED_RUN = 4 };

typedef struct Drawing {
    FILE *out;
    const CallTree *graph;
    const Names *names;
    GraphStyle style;
    Buffer margin;
} Drawing;

static size_t count_shown_children(const Drawing *drawing, NodeId node)
{
    size_t count = 0;
    call_tree_each_child(child, drawing->graph, node)
        count += drawing->graph->total[*child].period >= drawing->style.least_period;
    return count;
}

/* The child that carries all of a node's weight, or 0. It goes on the next line, unindented. */
static NodeId sole_child(const CallTree *graph, NodeId node)
{
    call_tree_each_child(child, graph, node)
        return graph->total[*child].count == graph->total[node].count ? *child : 0;
    return 0;
}

/* Prints a node, or the recursion that starts with it, and gives the last node printed. */
static NodeId print_name(const Drawing *drawing, NodeId node)
{
    const CallTree *graph = drawing->graph;
    uint32_t label = call_tree_label(graph, node);
    size_t run = 1;
    NodeId last = node;
    for (NodeId next; (next = sole_child(graph, last)) && call_tree_label(graph, next) == label;
         run++)
        last = next;
    if (label == GRAPH_INCOMPLETE)
        fputs(INCOMPLETE_MARK, drawing->out);
    else
        fprintf(drawing->out, "%s%s", names_function(drawing->names, label / 2),
                label % 2 ? " (inlined)" : "");
    if (run >= SHORTEST_COLLAPSED_RUN)
        fprintf(drawing->out, " (%zu times)", run);
    fputc('\n', drawing->out);
    return run >= SHORTEST_COLLAPSED_RUN ? last : node;
}

static NodeId print_chain(Drawing *drawing, NodeId node)
{
    for (NodeId next; (next = sole_child(drawing->graph, node = print_name(drawing, node)));
         node = next)
        fputs(buffer_string(&drawing->margin), drawing->out);
    return node;
}

static void print_forks(Drawing *drawing, NodeId node, unsigned depth)
{
    const CallTree *graph = drawing->graph;
    size_t margin_length = drawing->margin.count, count = count_shown_children(drawing, node);
    if (count && depth == MOST_FORKS) {
        fprintf(drawing->out, "%s...\n", buffer_string(&drawing->margin));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        NodeId child = graph->children[graph->first_child[node] + i];
        const char *margin = buffer_string(&drawing->margin);
        char stem = i + 1 < count ? '|' : ' ';
        fprintf(drawing->out, "%s|\n%s%c--%.2f%%--", margin, margin, stem,
                percent(graph->total[child].period, drawing->style.whole_period));
        buffer_format(&drawing->margin, "%-11c", stem);
        print_forks(drawing, print_chain(drawing, child), depth + 1);
        drawing->margin.count = margin_length;
    }
}

void graph_text_print(FILE *out, const CallTree *graph, const Names *names, GraphStyle style)
{
    Drawing drawing = {out, graph, names, .style = style};
    if (!count_shown_children(&drawing, 0))
        return;
    buffer_format(&drawing.margin, "%12s", "");
    NodeId node = sole_child(graph, 0);
    if (node) {
        fprintf(out, "%12s|\n%12s---", "", "");
        buffer_format(&drawing.margin, "%3s", "");
        node = print_chain(&drawing, node);
    }
    print_forks(&drawing, node, 0);
    fputc('\n', out);
    vector_free(&drawing.margin);
}
