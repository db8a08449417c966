#include "terminal/code_pane.h"

enum { SHARE_WIDTH = 9 };

/* Of two lines that weigh the same, the earlier is the hotter. */
static bool is_hotter(const ListingLine *line, const ListingLine *other)
{
    return line->weight.period != other->weight.period ? line->weight.period > other->weight.period
                                                       : line < other;
}

/* The next in order of heat after `from`, which may be null; or the one before it. */
static void go_by_heat(CodePane *pane, const ListingLine *from, bool is_onward)
{
    const ListingLine *best = nullptr;
    vector_each(line, &pane->listing.lines)
        if (line->weight.count && line != from && (!from || is_hotter(from, line) == is_onward) &&
            (!best || is_hotter(line, best) == is_onward))
            best = line;
    if (best)
        scroller_centre_on(&pane->scroller, (size_t)(best - pane->listing.lines.items));
    else if (from)
        go_by_heat(pane, nullptr, is_onward);
}

static void lay_out(CodePane *pane, bool keeps_cursor)
{
    listing_deinit(&pane->listing);
    listing_init(&pane->listing, &pane->annotation, &pane->options);
    if (keeps_cursor && pane->scroller.cursor < pane->listing.lines.count)
        return;
    pane->scroller.cursor = pane->returns.count = 0;
    go_by_heat(pane, nullptr, true);
}

Error *code_pane_load(CodePane *pane, const Selection *selection, FunctionId function)
{
    AUTO(annotation_deinit) Annotation other;
    TRY(annotation_init(&other, selection, function, pane->finder, pane->options.is_intel_syntax));
    Annotation fresh = other;
    other = pane->annotation;
    pane->annotation = fresh;
    lay_out(pane, other.name && string_equals(other.name, fresh.name) &&
                      other.instructions.count == fresh.instructions.count);
    return nullptr;
}

void code_pane_deinit(CodePane *pane)
{
    listing_deinit(&pane->listing);
    annotation_deinit(&pane->annotation);
    vector_free(&pane->returns);
}

void code_pane_draw(CodePane *pane, Area area)
{
    const Annotation *annotation = &pane->annotation;
    AUTO_FREE char *title =
        string_format(" Percent  %s in %s, %s samples", annotation->name, annotation->module,
                      figure_count(annotation->weight.count).text);
    screen_put(area.top, 0, area.width, STYLE_BAR, title);
    bool has_warning = pane->listing.warnings.count;
    screen_put(area.top + area.height - 1, 0, area.width, has_warning ? STYLE_WARM : STYLE_FAINT,
               has_warning ? pane->listing.warnings.items[0] : SKID_NOTE);
    scroller_settle(&pane->scroller, pane->listing.lines.count,
                    (Area){area.top + 1, area.height - 2, area.width});
    scroller_each(index, &pane->scroller, pane->listing.lines.count)
    {
        const ListingLine *line = &pane->listing.lines.items[index];
        double share = percent(line->weight.period, annotation->weight.period);
        Style style = index == pane->scroller.cursor       ? STYLE_CHOSEN
                      : line->weight.count                 ? style_of_share(share)
                      : line->has_weight                   ? STYLE_PLAIN
                      : pane->options.mode == LISTING_BOTH ? STYLE_KERNEL
                                                           : STYLE_FAINT;
        AUTO_FREE char *figure =
            line->weight.count ? string_format("%7.2f", share) : string_copy("");
        int row = scroller_row(&pane->scroller, index);
        screen_put(row, 0, SHARE_WIDTH, style, figure);
        screen_put(row, SHARE_WIDTH, area.width - SHARE_WIDTH, style, line->text);
    }
}

static void follow_jump(CodePane *pane, const AnnotatedInstruction *jump)
{
    vector_each(line, &pane->listing.lines) {
        if (!jump || jump->flow != FLOW_JUMP || !line->instruction ||
            line->instruction->address != jump->target)
            continue;
        vector_push(&pane->returns, (uint32_t)pane->scroller.cursor);
        scroller_centre_on(&pane->scroller, (size_t)(line - pane->listing.lines.items));
    }
}

void code_pane_find(CodePane *pane, size_t skip)
{
    size_t count = pane->listing.lines.count;
    for (size_t step = skip; step < count + skip && pane->search && *pane->search; step++) {
        size_t index = (pane->scroller.cursor + step) % count;
        if (strcasestr(pane->listing.lines.items[index].text, pane->search)) {
            scroller_centre_on(&pane->scroller, index);
            return;
        }
    }
}

bool code_pane_press(CodePane *pane, Press press)
{
    if (scroller_move(&pane->scroller, pane->listing.lines.count, &press))
        return true;
    const ListingLine *line = &pane->listing.lines.items[pane->scroller.cursor];
    if (press.key == '\t' || press.key == PRESS_BACK_TAB) {
        go_by_heat(pane, line, press.key == '\t');
    } else if (press.key == 'H') {
        go_by_heat(pane, nullptr, true);
    } else if (press.key == 's') {
        pane->options.mode = (pane->options.mode + 1) % LISTING_MODE_COUNT;
        lay_out(pane, false);
    } else if (press.key == 'n') {
        code_pane_find(pane, 1);
    } else if (press.key == PRESS_ENTER || press.key == PRESS_RIGHT) {
        follow_jump(pane, line->instruction);
    } else if ((press.key == PRESS_LEFT || press.key == PRESS_BACKSPACE) && pane->returns.count) {
        scroller_centre_on(&pane->scroller, pane->returns.items[--pane->returns.count]);
    } else {
        return false;
    }
    return true;
}
