/* One function's source and instructions, with their shares. */
#pragma once

#include "terminal/scroller.h"
#include "view/listing.h"

/* Zero it, and set the first two. */
typedef struct CodePane {
    CodeFinder *finder;
    ListingOptions options;
    const char *search; /* may be null */
    Annotation annotation;
    Listing listing;
    Scroller scroller;
    IdList returns; /* the lines that jumps were followed from */
} CodePane;

/* It borrows nothing. The cursor goes to the hottest line, unless the function is the one that it
 * showed already. On failure it is left as it was. */
[[nodiscard]] Error *code_pane_load(CodePane *pane, const Selection *selection,
                                    FunctionId function);
void code_pane_deinit(CodePane *pane);

void code_pane_draw(CodePane *pane, Area area);
bool code_pane_press(CodePane *pane, Press press);

/* Moves to the next line that holds the search, starting `skip` lines on. */
void code_pane_find(CodePane *pane, size_t skip);
