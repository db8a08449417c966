#include "view/flame_svg.h"

#include "base/text.h"
#include "view/caption.h"
#include "view/markup.h"

#include <math.h>

static const unsigned char flame_svg_css[] = {
#embed "web/flame_svg.css" suffix(, )
    0};
static const unsigned char flame_svg_js[] = {
#embed "web/flame_svg.js" suffix(, )
    0};

/* In pixels. The script reads what it needs of these from the picture. */
constexpr int MARGIN = 12;
constexpr int LINE_HEIGHT = 16;
constexpr int TITLE_HEIGHT = 30;
constexpr int FOOT_HEIGHT = 52;
enum { FLUSH_SIZE = 128 << 10 };

typedef struct Box {
    NodeId node;
    uint32_t depth;
    uint64_t start; /* the weight to its left */
} Box;

/* What is written around a box's name. A caller with one callee has the same as that callee. */
typedef struct Extent {
    uint64_t start, before;
    Weight total;
    Buffer opening, middle;
} Extent;

typedef struct Inscription {
    Bytes escaped; /* null until it is first drawn */
    char fill[6];
} Inscription;

typedef struct Picture {
    FILE *file;
    Buffer *out; /* not yet in the file: stdio's own calls would be most of the time */
    const FlameOptions *options;
    const Selection *selection;
    CallTree tree;
    uint64_t *before; /* in a diff, the part of each node's weight that is from before */
    Palette palette;
    const SampledEvent *event;
    double pixels_per_weight;
    Weight least; /* of a box that is wide enough to draw */
    VECTOR(Box) boxes;
    VECTOR(uint64_t) next_start; /* by depth */
    uint32_t most_depth;
    Extent extent;
    Inscription *inscriptions; /* by name */
    Arena escaped_names;
} Picture;

static uint64_t weight_of(const Picture *picture, NodeId node)
{
    Weight total = picture->tree.total[node];
    return flame_counts(picture->options, picture->event) ? total.count : total.period;
}

static bool lay_out(void *context, NodeId node, size_t depth)
{
    Picture *picture = context;
    vector_cover(&picture->next_start, depth + 1);
    uint64_t *next_start = picture->next_start.items;
    uint64_t start = next_start[depth + 1] = next_start[depth];
    next_start[depth] += weight_of(picture, node);
    if (node && (call_tree_label(&picture->tree, node) == FLAME_GAP ||
                 !weight_reaches(picture->tree.total[node], picture->least)))
        return false;
    vector_push(&picture->boxes, (Box){node, (uint32_t)depth, start});
    picture->most_depth = MAX(picture->most_depth, (uint32_t)depth);
    return true;
}

/* The text is printable already. It is shortened first and escaped last, so no entity is cut. */
static void print_text(Buffer *out, const char *text, size_t columns)
{
    size_t length = columns == SIZE_MAX ? strlen(text) : text_fit(text, columns);
    bool is_cut = text[length] != '\0';
    markup_append(out, text, is_cut ? text_fit(text, columns - 1) : length);
    BUFFER_PUT(out, is_cut ? "…" : "");
}

static void print_raw(Buffer *out, const char *raw)
{
    AUTO_FREE char *text = text_printable(raw);
    print_text(out, text, SIZE_MAX);
}

static void print_amount(Buffer *out, const Picture *picture, uint64_t amount, bool is_period)
{
    const SampledEvent *event = picture->event;
    BUFFER_PUT(out, (is_period ? event_figure(event, amount) : figure_count(amount)).text);
    if (is_period && event->unit != UNIT_EVENTS)
        return;
    BUFFER_PUT(out, " ");
    if (picture->options->count_name)
        print_raw(out, picture->options->count_name);
    else
        BUFFER_PUT(out, is_period && !(event->flags & EVENT_IS_SUMMED) ? "events"
                        : amount == 1                                  ? "sample"
                                                                       : "samples");
}

static void print_figures(Buffer *out, const Picture *picture, NodeId node)
{
    Weight total = picture->tree.total[node];
    if (picture->before) {
        uint64_t before = picture->before[node], after = total.period - before;
        print_amount(out, picture, before, true);
        BUFFER_PUT(out, " before, ");
        print_amount(out, picture, after, true);
        buffer_format(out, " after, %+.2f%%",
                      percent(after, picture->before[0]) - percent(before, picture->before[0]));
        return;
    }
    bool is_summed = picture->event->flags & EVENT_IS_SUMMED;
    print_amount(out, picture, is_summed ? total.period : total.count, is_summed);
    if (!is_summed && picture->event->unit != UNIT_EVENTS) {
        BUFFER_PUT(out, ", ");
        print_amount(out, picture, total.period, true);
    }
    uint64_t hundredths =
        (uint64_t)lround(100 * percent(weight_of(picture, node), weight_of(picture, 0)));
    BUFFER_PUT(out, ", ", figure_decimal(hundredths / 100, 0).text, ".",
               figure_decimal(100 + hundredths % 100, 0).text + 1, "%");
}

static uint32_t colour_of(Picture *picture, NodeId node)
{
    if (!picture->before)
        return palette_colour(&picture->palette, call_tree_label(&picture->tree, node), !node);
    Weight total = picture->tree.total[node];
    double change = total.period ? 1 - percent(picture->before[node], total.period) / 50 : 0;
    bool is_noise =
        !(picture->event->flags & EVENT_IS_SUMMED) && fabs(change) * sqrt((double)total.count) < 3;
    const Diff *diff = picture->options->diff;
    is_noise |= diff && fabs(change) <= diff_spread(diff, call_tree_label(&picture->tree, node));
    return palette_change_colour(is_noise ? 0 : picture->options->negates ? -change : change);
}

static Figure pixels(double length)
{
    return figure_decimal((uint64_t)(length * 100 + 0.5), 2);
}

static double character_width(const FlameOptions *options)
{
    return options->font_size * options->font_width;
}

static unsigned baseline(const FlameOptions *options)
{
    return (unsigned)(options->row_height / 2.0 + options->font_size / 3);
}

static double left_of(const Picture *picture, const Box *box)
{
    return MARGIN + (double)box->start * picture->pixels_per_weight;
}

static double width_of(const Picture *picture, const Box *box)
{
    return (double)weight_of(picture, box->node) * picture->pixels_per_weight;
}

static const Extent *extent_of(Picture *picture, const Box *box)
{
    Extent *extent = &picture->extent;
    Extent wanted = {box->start, picture->before ? picture->before[box->node] : 0,
                     picture->tree.total[box->node], extent->opening, extent->middle};
    if (box->node && memcmp(extent, &wanted, sizeof wanted) == 0)
        return extent;
    *extent = wanted;
    extent->opening.count = extent->middle.count = 0;
    BUFFER_PUT(&extent->opening, "<g data-s=\"", figure_decimal(box->start, 0).text, "\" data-w=\"",
               figure_decimal(weight_of(picture, box->node), 0).text, "\"><title>");
    BUFFER_PUT(&extent->middle, " (");
    print_figures(&extent->middle, picture, box->node);
    BUFFER_PUT(&extent->middle, ")</title><rect x=\"", pixels(left_of(picture, box)).text,
               "\" width=\"", pixels(width_of(picture, box)).text, "\" height=\"",
               figure_decimal(picture->options->row_height - 1, 0).text, "\" y=\"");
    return extent;
}

static const char *name_of(const Picture *picture, NodeId node)
{
    return node ? names_text(picture->selection->names, call_tree_label(&picture->tree, node))
                : "all";
}

/* Writes the name in full, and gives how it is drawn. */
static const Inscription *inscribe(Picture *picture, NodeId node)
{
    Buffer *out = picture->out;
    Inscription *inscription =
        &picture->inscriptions[node ? call_tree_label(&picture->tree, node) + 1 : 0];
    if (!inscription->escaped.data || picture->before)
        for (uint32_t colour = colour_of(picture, node), digit = 6; digit--; colour >>= 4)
            inscription->fill[digit] = "0123456789abcdef"[colour & 0xf];
    if (inscription->escaped.data) {
        buffer_append(out, inscription->escaped.data, inscription->escaped.size);
        return inscription;
    }
    size_t start = out->count;
    print_text(out, name_of(picture, node), SIZE_MAX);
    inscription->escaped =
        (Bytes){arena_copy(&picture->escaped_names, out->items + start, out->count - start),
                out->count - start};
    return inscription;
}

static void flush(const Picture *picture)
{
    fwrite(picture->out->items, 1, picture->out->count, picture->file);
    picture->out->count = 0;
}

static void print_box(Picture *picture, const Box *box, unsigned ceiling)
{
    Buffer *out = picture->out;
    const FlameOptions *options = picture->options;
    unsigned y = ceiling + (options->grows_down ? box->depth : picture->most_depth - box->depth) *
                               options->row_height;
    const Extent *extent = extent_of(picture, box);
    buffer_append(out, extent->opening.items, extent->opening.count);
    const Inscription *inscription = inscribe(picture, box->node);
    buffer_append(out, extent->middle.items, extent->middle.count);
    buffer_append_decimal(out, y);
    buffer_append_string(out, "\" fill=\"#");
    buffer_append(out, inscription->fill, sizeof inscription->fill);
    buffer_append_string(out, "\"/>");
    double columns = (width_of(picture, box) - 5) / character_width(options);
    if (columns >= 3) {
        BUFFER_PUT(out, "<text x=\"", pixels(left_of(picture, box) + 3).text, "\" y=\"",
                   figure_decimal(y + baseline(options), 0).text, "\">");
        print_text(out, name_of(picture, box->node), (size_t)columns);
        buffer_append_string(out, "</text>");
    }
    buffer_append_string(out, "</g>\n");
    if (out->count >= FLUSH_SIZE)
        flush(picture);
}

static void print_boxes(Picture *picture, unsigned ceiling)
{
    const FlameOptions *options = picture->options;
    buffer_format(
        picture->out,
        "<g id=\"frames\" data-character-width=\"%.2f\" data-baseline=\"%u\" font-size=\"%g\"",
        character_width(options), baseline(options), options->font_size);
    const char *const attributes[][2] = {{"font-family", options->font},
                                         {"data-name-type", options->name_type}};
    array_each(attribute, attributes) {
        if (!(*attribute)[1])
            continue;
        buffer_format(picture->out, " %s=\"", (*attribute)[0]);
        print_raw(picture->out, (*attribute)[1]);
        BUFFER_PUT(picture->out, "\"");
    }
    BUFFER_PUT(picture->out, ">\n");
    vector_each(box, &picture->boxes)
        print_box(picture, box, ceiling);
    BUFFER_PUT(picture->out, "</g>\n");
}

static void print_line(const Picture *picture, const char *class, unsigned y, const char *raw,
                       double letter_width, unsigned reserved_width)
{
    AUTO_FREE char *text = text_printable(raw);
    double room = (double)picture->options->width - 2 * MARGIN - reserved_width;
    buffer_format(picture->out, "<text class=\"%s\" x=\"%d\" y=\"%u\">", class, MARGIN, y);
    print_text(picture->out, text, (size_t)MAX(room / letter_width, 8));
    BUFFER_PUT(picture->out, "</text>\n");
}

static void print_heading(const Picture *picture, const Caption *caption)
{
    const FlameOptions *options = picture->options;
    unsigned y = TITLE_HEIGHT - 6;
    print_line(picture, "title", y, flame_title(options, picture->selection->profile), 9, 170);
    y += 4;
    if (options->subtitle)
        print_line(picture, "note", y += LINE_HEIGHT, options->subtitle, 6, 0);
    AUTO_FREE char *summary =
        string_format("%s: %s", caption->event ? caption->event : "before and after, side by side",
                      caption->summary);
    print_line(picture, "note", y += LINE_HEIGHT, summary, 6, 0);
    vector_each(warning, &caption->warnings)
        print_line(picture, "warning", y += LINE_HEIGHT, *warning, 6, 0);
    buffer_format(
        picture->out,
        "<text id=\"reset\" class=\"button\" x=\"%u\" y=\"24\" display=\"none\">Reset zoom</text>\n"
        "<text id=\"search\" class=\"button\" x=\"%u\" y=\"24\" display=\"none\">Search</text>\n",
        options->width - MARGIN - 80, options->width - MARGIN);
}

/* Gives where the legend's next key goes. */
static unsigned print_key(Buffer *out, unsigned x, unsigned floor, uint32_t colour,
                          const char *text)
{
    buffer_format(out,
                  "<rect x=\"%u\" y=\"%u\" width=\"11\" height=\"11\" rx=\"2\" fill=\"#%06x\"/>"
                  "<text class=\"note\" x=\"%u\" y=\"%u\">%s</text>\n",
                  x, floor + 30, colour, x + 15, floor + 40, text);
    return x + 30 + 7 * (unsigned)strlen(text);
}

static void print_foot(const Picture *picture, unsigned floor)
{
    Buffer *out = picture->out;
    buffer_format(out, "<text id=\"details\" x=\"%d\" y=\"%u\"> </text>\n", MARGIN, floor + 18);
    buffer_format(out, "<text id=\"matched\" x=\"%u\" y=\"%u\"> </text>\n",
                  picture->options->width - MARGIN, floor + 40);
    unsigned x = MARGIN;
    for (CodeClass class = CODE_INLINED; class < CODE_CLASS_COUNT; class++)
        if (picture->palette.used_classes >> class & 1)
            x = print_key(out, x, floor, code_classes[class].colour, code_classes[class].legend);
    if (!picture->before)
        return;
    double sign = picture->options->negates ? -1 : 1;
    x = print_key(out, x, floor, palette_change_colour(sign), "more than before");
    x = print_key(out, x, floor, palette_change_colour(-sign), "less than before");
    print_key(out, x, floor, palette_change_colour(0), "no clear change");
}

static void print_picture(Picture *picture)
{
    Buffer *out = picture->out;
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, picture->selection);
    unsigned lines = 2 + (picture->options->subtitle != nullptr) + (unsigned)caption.warnings.count;
    unsigned ceiling = TITLE_HEIGHT + lines * LINE_HEIGHT;
    unsigned floor = ceiling + (picture->most_depth + 1) * picture->options->row_height;
    unsigned width = picture->options->width, height = floor + FOOT_HEIGHT;
    buffer_format(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" "
                  "viewBox=\"0 0 %u %u\">\n<style>\n%s.paper { fill: #%06x; }\n</style>\n"
                  "<rect class=\"paper\" width=\"100%%\" height=\"%u\"/>\n",
                  width, height, width, height, flame_svg_css, picture->options->background,
                  height);
    print_boxes(picture, ceiling);
    /* Each is a group with a backdrop, which the script keeps in view while the page scrolls. */
    buffer_format(out, "<g id=\"heading\"><rect class=\"paper\" width=\"100%%\" height=\"%u\"/>\n",
                  ceiling - 4);
    print_heading(picture, &caption);
    buffer_format(
        out,
        "</g>\n<g id=\"foot\"><rect class=\"paper\" y=\"%u\" width=\"100%%\" height=\"%d\"/>\n",
        floor, FOOT_HEIGHT);
    print_foot(picture, floor);
    BUFFER_PUT(out, "</g>\n");
    buffer_format(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_svg_js);
}

static uint64_t *sum_before(const CallTree *tree, const Selection *selection, const NodeId *nodes)
{
    uint64_t *before = NEW_ARRAY(uint64_t, tree->edges.count);
    for (size_t i = 0; i < selection->samples.count; i++) {
        const Sample *sample = selection_sample(selection, i);
        before[nodes[i]] += sample->event ? sample->period : 0;
    }
    for (NodeId node = (NodeId)tree->edges.count - 1; node; node--)
        before[call_tree_parent(tree, node)] += before[node];
    return before;
}

static void choose_scale(Picture *picture)
{
    const FlameOptions *options = picture->options;
    bool counts = flame_counts(options, picture->event);
    Weight whole = picture->selection->weight;
    picture->pixels_per_weight =
        (options->width - 2 * MARGIN) / (double)MAX(counts ? whole.count : whole.period, 1);
    *(counts ? &picture->least.count : &picture->least.period) =
        rounded_count(ceil(options->least_width / picture->pixels_per_weight));
}

void flame_svg_print(FILE *out, const Selection *selection, const FlameOptions *options)
{
    AUTO_VECTOR Buffer pending = {};
    Picture picture = {out, &pending, options, .selection = selection};
    picture.event = &selection->profile->events.items[options->is_diff ? 0 : selection->event];
    choose_scale(&picture);
    AUTO_FREE NodeId *nodes = NEW_ARRAY(NodeId, selection->samples.count);
    flame_tree_init_shaped(&picture.tree, selection, options->shape, picture.least, nodes);
    picture.before = options->is_diff ? sum_before(&picture.tree, selection, nodes) : nullptr;
    palette_init(&picture.palette, selection->names);
    picture.palette.scheme = options->scheme;
    call_tree_walk(&picture.tree, (TreeVisitor){lay_out, nullptr, &picture});
    picture.inscriptions = NEW_ARRAY(Inscription, selection->names->pool.count + 1);
    print_picture(&picture);
    flush(&picture);
    free(picture.inscriptions);
    arena_deinit(&picture.escaped_names);
    vector_free(&picture.extent.opening);
    vector_free(&picture.extent.middle);
    palette_deinit(&picture.palette);
    call_tree_deinit(&picture.tree);
    free(picture.before);
    vector_free(&picture.boxes);
    vector_free(&picture.next_start);
}
