/* A cursor in a list that may be taller than its area. A zeroed one is at the top. */
#pragma once

#include "terminal/screen.h"

typedef struct Scroller {
    size_t cursor, first; /* `first` is the topmost that is shown */
    Area area;            /* as last drawn */
} Scroller;

/* Before drawing: keeps the cursor in the list, and in view. */
void scroller_settle(Scroller *scroller, size_t count, Area area);

/* False if the press is not a move. A click on the cursor itself is turned into Enter. */
bool scroller_move(Scroller *scroller, size_t count, Press *press);

void scroller_centre_on(Scroller *scroller, size_t index);

#define scroller_each(index, scroller, count)                                                      \
    for (size_t index = (scroller)->first;                                                         \
         index < MIN(count, (scroller)->first + (size_t)(scroller)->area.height); index++)

static inline int scroller_row(const Scroller *scroller, size_t index)
{
    return scroller->area.top + (int)(index - scroller->first);
}

/* Shares stand out by how large they are. */
static inline Style style_of_share(double percent)
{
    return percent >= 5     ? STYLE_HOT
           : percent >= 0.5 ? STYLE_WARM
           : percent > 0    ? STYLE_PLAIN
                            : STYLE_FAINT;
}
