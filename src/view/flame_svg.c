#include "view/flame_svg.h"

#include "analysis/flame_tree.h"
#include "base/text.h"
#include "view/caption.h"
#include "view/palette.h"

#include "flame_svg.css.h"
#include "flame_svg.js.h"

#include <inttypes.h>

/* In pixels. The script reads what it needs of these from the picture. */
enum { MARGIN = 12, ROW_HEIGHT = 17, LINE_HEIGHT = 16, TITLE_HEIGHT = 30, FOOT_HEIGHT = 52 };
#define CHARACTER_WIDTH 7.23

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
    return picture->options->counts_samples && !(picture->event->flags & EVENT_IS_SUMMED)
               ? total.count
               : total.period;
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

static void print_tooltip(const Picture *picture, NodeId node, const char *name)
{
    const SampledEvent *event = picture->event;
    Weight total = picture->tree.total[node];
    fputs("<title>", picture->out);
    print_text(picture->out, name, SIZE_MAX);
    fputs(" (", picture->out);
    if (!(event->flags & EVENT_IS_SUMMED))
        fprintf(picture->out, "%s sample%s, ", figure_count(total.count).text,
                total.count == 1 ? "" : "s");
    else if (event->unit == UNIT_EVENTS)
        fprintf(picture->out, "%s samples, ",
                (event->decimal_places ? figure_decimal(total.period, event->decimal_places)
                                       : figure_count(total.period))
                    .text);
    if (event->unit != UNIT_EVENTS)
        fprintf(picture->out, "%s, ",
                (event->unit == UNIT_BYTES ? figure_size : figure_duration)(total.period).text);
    fprintf(picture->out, "%.2f%%)</title>",
            percent(weight_of(picture, node), weight_of(picture, 0)));
}

static void print_box(Picture *picture, const Box *box, unsigned floor)
{
    FILE *out = picture->out;
    NameId label = call_tree_label(&picture->tree, box->node);
    const char *name = box->node ? names_text(picture->selection->names, label) : "all";
    uint64_t weight = weight_of(picture, box->node);
    double x = MARGIN + (double)box->start * picture->pixels_per_weight;
    double width = (double)weight * picture->pixels_per_weight;
    unsigned y = floor - (box->depth + 1) * ROW_HEIGHT;
    fprintf(out, "<g data-s=\"%" PRIu64 "\" data-w=\"%" PRIu64 "\">", box->start, weight);
    print_tooltip(picture, box->node, name);
    fprintf(out, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>", x, y,
            width, ROW_HEIGHT - 1, palette_colour(&picture->palette, label, box->depth == 0));
    double columns = (width - 5) / CHARACTER_WIDTH;
    if (columns >= 3) {
        fprintf(out, "<text x=\"%.2f\" y=\"%u\">", x + 3, y + 12);
        print_text(out, name, (size_t)columns);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void print_line(const Picture *picture, const char *class, unsigned y, const char *raw,
                       double character_width, unsigned reserved_width)
{
    AUTO_FREE char *text = text_printable(raw);
    double room = (double)picture->options->width - 2 * MARGIN - reserved_width;
    fprintf(picture->out, "<text class=\"%s\" x=\"%d\" y=\"%u\">", class, MARGIN, y);
    print_text(picture->out, text, (size_t)MAX(room / character_width, 8));
    fputs("</text>\n", picture->out);
}

static void print_heading(const Picture *picture, const Caption *caption)
{
    const FlameOptions *options = picture->options;
    const char *command = profile_note(picture->selection->profile, "command");
    const char *title = options->title ? options->title : *command ? command : "Flame graph";
    unsigned y = TITLE_HEIGHT - 6;
    print_line(picture, "title", y, title, 9, 170);
    y += 4;
    if (options->subtitle)
        print_line(picture, "note", y += LINE_HEIGHT, options->subtitle, 6, 0);
    AUTO_FREE char *summary = string_format("%s: %s", caption->event, caption->summary);
    print_line(picture, "note", y += LINE_HEIGHT, summary, 6, 0);
    vector_each(warning, &caption->warnings)
        print_line(picture, "warning", y += LINE_HEIGHT, *warning, 6, 0);
    fprintf(
        picture->out,
        "<text id=\"reset\" class=\"button\" x=\"%u\" y=\"24\" display=\"none\">Reset zoom</text>\n"
        "<text id=\"search\" class=\"button\" x=\"%u\" y=\"24\" display=\"none\">Search</text>\n",
        options->width - MARGIN - 80, options->width - MARGIN);
}

static void print_foot(const Picture *picture, unsigned floor)
{
    FILE *out = picture->out;
    fprintf(out, "<text id=\"details\" x=\"%d\" y=\"%u\"> </text>\n", MARGIN, floor + 18);
    fprintf(out, "<text id=\"matched\" x=\"%u\" y=\"%u\"> </text>\n",
            picture->options->width - MARGIN, floor + 40);
    unsigned x = MARGIN;
    for (CodeClass class = CODE_INLINED; class < CODE_CLASS_COUNT; class ++) {
        if (!(picture->palette.used_classes >> class & 1))
            continue;
        fprintf(out,
                "<rect x=\"%u\" y=\"%u\" width=\"11\" height=\"11\" rx=\"2\" fill=\"#%06x\"/>"
                "<text class=\"note\" x=\"%u\" y=\"%u\">%s</text>\n",
                x, floor + 30, code_classes[class].colour, x + 15, floor + 40,
                code_classes[class].legend);
        x += 30 + 7 * (unsigned)strlen(code_classes[class].legend);
    }
}

static void print_picture(Picture *picture)
{
    FILE *out = picture->out;
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, picture->selection);
    unsigned lines = 2 + (picture->options->subtitle != NULL) + (unsigned)caption.warnings.count;
    unsigned ceiling = TITLE_HEIGHT + lines * LINE_HEIGHT;
    unsigned floor = ceiling + (picture->most_depth + 1) * ROW_HEIGHT;
    unsigned width = picture->options->width, height = floor + FOOT_HEIGHT;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" "
            "viewBox=\"0 0 %u %u\">\n<style>\n%s</style>\n"
            "<rect class=\"paper\" width=\"100%%\" height=\"%u\"/>\n",
            width, height, width, height, flame_svg_css, height);
    fprintf(out, "<g id=\"frames\" data-character-width=\"%.2f\">\n", CHARACTER_WIDTH);
    vector_each(box, &picture->boxes)
        print_box(picture, box, floor);
    fputs("</g>\n", out);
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

void flame_svg_print(FILE *out, const Selection *selection, const FlameOptions *options)
{
    Picture picture = {out, options, .selection = selection};
    flame_tree_init(&picture.tree, selection, (FlameLabels){0});
    picture.event = &selection->profile->events.items[selection->event];
    palette_init(&picture.palette, selection->names);
    picture.pixels_per_weight =
        (options->width - 2 * MARGIN) / (double)MAX(weight_of(&picture, 0), 1);
    call_tree_walk(&picture.tree, (TreeVisitor){lay_out, NULL, &picture});
    print_picture(&picture);
    palette_deinit(&picture.palette);
    call_tree_deinit(&picture.tree);
    vector_free(&picture.boxes);
    vector_free(&picture.next_start);
}
