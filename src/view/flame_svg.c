#include "view/flame_svg.h"

#include "base/text.h"
#include "view/caption.h"

#include "flame_svg.css.h"
#include "flame_svg.js.h"

#include <math.h>

/* In pixels. The script reads what it needs of these from the picture. */
enum { MARGIN = 12, LINE_HEIGHT = 16, TITLE_HEIGHT = 30, FOOT_HEIGHT = 52 };

typedef struct Box {
    NodeId node;
    uint32_t depth;
    uint64_t start; /* the weight to its left */
} Box;

typedef struct Picture {
    FILE *out;
    const FlameOptions *options;
    const Selection *selection;
    CallTree tree;
    uint64_t *before; /* in a diff, the part of each node's weight that is from before */
    Palette palette;
    const SampledEvent *event;
    double pixels_per_weight;
    VECTOR(Box) boxes;
    VECTOR(uint64_t) next_start; /* by depth */
    uint32_t most_depth;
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
    if (node && (double)weight_of(picture, node) * picture->pixels_per_weight <
                    picture->options->least_width)
        return false;
    vector_push(&picture->boxes, (Box){node, (uint32_t)depth, start});
    picture->most_depth = MAX(picture->most_depth, (uint32_t)depth);
    return true;
}

/* Writes each of some texts. */
#define PUT(out, ...)                                                                              \
    do {                                                                                           \
        const char *const texts_[] = {__VA_ARGS__};                                                \
        array_each(text_, texts_)                                                                  \
            fputs_unlocked(*text_, out);                                                           \
    } while (0)

/* The text is printable already. It is shortened first and escaped last, so no entity is cut. */
static void print_text(FILE *out, const char *text, size_t columns)
{
    size_t length = columns == SIZE_MAX ? strlen(text) : text_fit(text, columns);
    bool is_cut = text[length] != '\0';
    const char *end = text + (is_cut ? text_fit(text, columns - 1) : length);
    while (text < end) {
        size_t plain = MIN(strcspn(text, "<>&\""), (size_t)(end - text));
        fwrite(text, 1, plain, out);
        if ((text += plain) == end)
            break;
        fputs(*text == '<'   ? "&lt;"
              : *text == '>' ? "&gt;"
              : *text == '&' ? "&amp;"
                             : "&quot;",
              out);
        text++;
    }
    fputs(is_cut ? "…" : "", out);
}

static void print_raw(FILE *out, const char *raw)
{
    AUTO_FREE char *text = text_printable(raw);
    print_text(out, text, SIZE_MAX);
}

static void print_amount(const Picture *picture, uint64_t amount, bool is_period)
{
    const SampledEvent *event = picture->event;
    if (is_period && event->unit != UNIT_EVENTS) {
        fputs((event->unit == UNIT_BYTES ? figure_size : figure_duration)(amount).text,
              picture->out);
        return;
    }
    unsigned places = is_period ? event->decimal_places : 0;
    PUT(picture->out, (places ? figure_decimal(amount, places) : figure_count(amount)).text, " ");
    if (picture->options->count_name)
        print_raw(picture->out, picture->options->count_name);
    else
        fputs(is_period && !(event->flags & EVENT_IS_SUMMED) ? "events"
              : amount == 1                                  ? "sample"
                                                             : "samples",
              picture->out);
}

static void print_figures(const Picture *picture, NodeId node)
{
    Weight total = picture->tree.total[node];
    if (picture->before) {
        uint64_t before = picture->before[node], after = total.period - before;
        print_amount(picture, before, true);
        fputs(" before, ", picture->out);
        print_amount(picture, after, true);
        fprintf(picture->out, " after, %+.2f%%",
                percent(after, picture->before[0]) - percent(before, picture->before[0]));
        return;
    }
    bool is_summed = picture->event->flags & EVENT_IS_SUMMED;
    print_amount(picture, is_summed ? total.period : total.count, is_summed);
    if (!is_summed && picture->event->unit != UNIT_EVENTS) {
        fputs(", ", picture->out);
        print_amount(picture, total.period, true);
    }
    uint64_t hundredths =
        (uint64_t)lround(100 * percent(weight_of(picture, node), weight_of(picture, 0)));
    PUT(picture->out, ", ", figure_decimal(hundredths / 100, 0).text, ".",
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
    return palette_change_colour(is_noise ? 0 : picture->options->negates ? -change : change);
}

static Figure pixels(double length)
{
    return figure_decimal((uint64_t)lround(length * 100), 2);
}

static double character_width(const FlameOptions *options)
{
    return options->font_size * options->font_width;
}

static unsigned baseline(const FlameOptions *options)
{
    return (unsigned)(options->row_height / 2.0 + options->font_size / 3);
}

static void print_box(Picture *picture, const Box *box, unsigned ceiling)
{
    FILE *out = picture->out;
    const FlameOptions *options = picture->options;
    const char *name = box->node ? names_text(picture->selection->names,
                                              call_tree_label(&picture->tree, box->node))
                                 : "all";
    uint64_t weight = weight_of(picture, box->node);
    double x = MARGIN + (double)box->start * picture->pixels_per_weight;
    double width = (double)weight * picture->pixels_per_weight;
    unsigned y = ceiling + (options->grows_down ? box->depth : picture->most_depth - box->depth) *
                               options->row_height;
    PUT(out, "<g data-s=\"", figure_decimal(box->start, 0).text, "\" data-w=\"",
        figure_decimal(weight, 0).text, "\"><title>");
    print_text(out, name, SIZE_MAX);
    fputs(" (", out);
    print_figures(picture, box->node);
    char fill[] = "#000000";
    for (uint32_t colour = colour_of(picture, box->node), digit = 6; colour; colour >>= 4)
        fill[digit--] = "0123456789abcdef"[colour & 0xf];
    PUT(out, ")</title><rect x=\"", pixels(x).text, "\" y=\"", pixels(y).text, "\" width=\"",
        pixels(width).text, "\" height=\"", pixels(options->row_height - 1).text, "\" fill=\"",
        fill, "\"/>");
    double columns = (width - 5) / character_width(options);
    if (columns >= 3) {
        fprintf(out, "<text x=\"%s\" y=\"%u\">", pixels(x + 3).text, y + baseline(options));
        print_text(out, name, (size_t)columns);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void print_boxes(Picture *picture, unsigned ceiling)
{
    const FlameOptions *options = picture->options;
    fprintf(picture->out,
            "<g id=\"frames\" data-character-width=\"%.2f\" data-baseline=\"%u\" font-size=\"%g\"",
            character_width(options), baseline(options), options->font_size);
    const char *const attributes[][2] = {{"font-family", options->font},
                                         {"data-name-type", options->name_type}};
    array_each(attribute, attributes) {
        if (!(*attribute)[1])
            continue;
        fprintf(picture->out, " %s=\"", (*attribute)[0]);
        print_raw(picture->out, (*attribute)[1]);
        fputc('"', picture->out);
    }
    fputs(">\n", picture->out);
    vector_each(box, &picture->boxes)
        print_box(picture, box, ceiling);
    fputs("</g>\n", picture->out);
}

static void print_line(const Picture *picture, const char *class, unsigned y, const char *raw,
                       double letter_width, unsigned reserved_width)
{
    AUTO_FREE char *text = text_printable(raw);
    double room = (double)picture->options->width - 2 * MARGIN - reserved_width;
    fprintf(picture->out, "<text class=\"%s\" x=\"%d\" y=\"%u\">", class, MARGIN, y);
    print_text(picture->out, text, (size_t)MAX(room / letter_width, 8));
    fputs("</text>\n", picture->out);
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
    fprintf(
        picture->out,
        "<text id=\"reset\" class=\"button\" x=\"%u\" y=\"24\" display=\"none\">Reset zoom</text>\n"
        "<text id=\"search\" class=\"button\" x=\"%u\" y=\"24\" display=\"none\">Search</text>\n",
        options->width - MARGIN - 80, options->width - MARGIN);
}

/* Gives where the legend's next key goes. */
static unsigned print_key(FILE *out, unsigned x, unsigned floor, uint32_t colour, const char *text)
{
    fprintf(out,
            "<rect x=\"%u\" y=\"%u\" width=\"11\" height=\"11\" rx=\"2\" fill=\"#%06x\"/>"
            "<text class=\"note\" x=\"%u\" y=\"%u\">%s</text>\n",
            x, floor + 30, colour, x + 15, floor + 40, text);
    return x + 30 + 7 * (unsigned)strlen(text);
}

static void print_foot(const Picture *picture, unsigned floor)
{
    FILE *out = picture->out;
    fprintf(out, "<text id=\"details\" x=\"%d\" y=\"%u\"> </text>\n", MARGIN, floor + 18);
    fprintf(out, "<text id=\"matched\" x=\"%u\" y=\"%u\"> </text>\n",
            picture->options->width - MARGIN, floor + 40);
    unsigned x = MARGIN;
    for (CodeClass class = CODE_INLINED; class < CODE_CLASS_COUNT; class ++)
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
    FILE *out = picture->out;
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, picture->selection);
    unsigned lines = 2 + (picture->options->subtitle != NULL) + (unsigned)caption.warnings.count;
    unsigned ceiling = TITLE_HEIGHT + lines * LINE_HEIGHT;
    unsigned floor = ceiling + (picture->most_depth + 1) * picture->options->row_height;
    unsigned width = picture->options->width, height = floor + FOOT_HEIGHT;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" "
            "viewBox=\"0 0 %u %u\">\n<style>\n%s.paper { fill: #%06x; }\n</style>\n"
            "<rect class=\"paper\" width=\"100%%\" height=\"%u\"/>\n",
            width, height, width, height, flame_svg_css, picture->options->background, height);
    print_boxes(picture, ceiling);
    /* Each is a group with a backdrop, which the script keeps in view while the page scrolls. */
    fprintf(out, "<g id=\"heading\"><rect class=\"paper\" width=\"100%%\" height=\"%u\"/>\n",
            ceiling - 4);
    print_heading(picture, &caption);
    fprintf(out,
            "</g>\n<g id=\"foot\"><rect class=\"paper\" y=\"%u\" width=\"100%%\" height=\"%d\"/>\n",
            floor, FOOT_HEIGHT);
    print_foot(picture, floor);
    fputs("</g>\n", out);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_svg_js);
}

static uint64_t *sum_before(const CallTree *tree, const Selection *selection, const NodeId *nodes)
{
    uint64_t *before = NEW_ARRAY(uint64_t, tree->edges.count);
    for (size_t i = 0; i < selection->samples.count; i++) {
        const Sample *sample = &selection->profile->samples.items[selection->samples.items[i]];
        before[nodes[i]] += sample->event ? sample->period : 0;
    }
    for (NodeId node = (NodeId)tree->edges.count - 1; node; node--)
        before[call_tree_parent(tree, node)] += before[node];
    return before;
}

void flame_svg_print(FILE *out, const Selection *selection, const FlameOptions *options)
{
    Picture picture = {out, options, .selection = selection};
    AUTO_FREE NodeId *nodes = NEW_ARRAY(NodeId, selection->samples.count);
    flame_tree_init_shaped(&picture.tree, selection, options->shape, nodes);
    picture.before = options->is_diff ? sum_before(&picture.tree, selection, nodes) : NULL;
    picture.event = &selection->profile->events.items[options->is_diff ? 0 : selection->event];
    palette_init(&picture.palette, selection->names);
    picture.palette.scheme = options->scheme;
    picture.pixels_per_weight =
        (options->width - 2 * MARGIN) / (double)MAX(weight_of(&picture, 0), 1);
    call_tree_walk(&picture.tree, (TreeVisitor){lay_out, NULL, &picture});
    print_picture(&picture);
    palette_deinit(&picture.palette);
    call_tree_deinit(&picture.tree);
    free(picture.before);
    vector_free(&picture.boxes);
    vector_free(&picture.next_start);
}
