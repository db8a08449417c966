#include "counters/contrast.h"

#include <math.h>

static bool has_row(const Contrast *contrast, const EventSpecList *events, size_t event)
{
    vector_each(row, contrast)
        if (string_equals(events->items[row->event].name, events->items[event].name))
            return true;
    return false;
}

void contrast_init(Contrast *contrast, const Tally *before, const Tally *after)
{
    *contrast = (Contrast){};
    const EventSpecList *events = before->events;
    for (size_t i = 0; i < events->count; i++) {
        size_t event = (before->shown_count + i) % events->count;
        const Count *old = tally_count(before, 0, event), *new = tally_count(after, 0, event);
        if (old->runs > 1 && new->runs > 1 && !has_row(contrast, events, event))
            vector_push(contrast, (ContrastRow){event, count_mean(old), .after = count_mean(new)});
    }
    vector_each(row, contrast) {
        const Count *old = tally_count(before, 0, row->event),
                    *new = tally_count(after, 0, row->event);
        row->margin = change_margin((Moments[]){old->values, new->values},
                                    (size_t[]){old->runs, new->runs}, contrast->count);
        row->is_real = fabs(row->after - row->before) > row->margin;
    }
}

double contrast_change(const ContrastRow *row)
{
    return row->after == row->before ? 0 : 100 * (row->after - row->before) / row->before;
}
