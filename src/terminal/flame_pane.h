/* A flame graph in character cells. Its zoom and its cursor go by names, and outlast the profile.
 */
#pragma once

#include "analysis/flame_tree.h"
#include "terminal/screen.h"
#include "view/palette.h"

typedef struct FlameBox {
    NodeId node;
    int depth, column, width;
} FlameBox;

/* A zeroed one is unloaded. */
typedef struct FlamePane {
    const char *search; /* may be null */
    const Selection *selection;
    CallTree tree;
    Palette palette;
    NodeId focus, cursor;
    StringList focus_path, cursor_path; /* while it is unloaded */
    bool has_moved;
    VECTOR(FlameBox) boxes; /* as last drawn */
    int lowest_depth, bottom_row;
} FlamePane;

/* The selection must last until it is unloaded. */
void flame_pane_load(FlamePane *pane, const Selection *selection);
void flame_pane_unload(FlamePane *pane);
void flame_pane_deinit(FlamePane *pane);

void flame_pane_draw(FlamePane *pane, Area area);
bool flame_pane_press(FlamePane *pane, Press press);

/* What the cursor is on. */
NameId flame_pane_name(const FlamePane *pane);
