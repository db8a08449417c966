/* The table, in which any row opens into its callers or callees.
 * Its cursor and what is open go by names, so they outlast the profile when that is live. */
#pragma once

#include "base/map.h"
#include "terminal/scroller.h"
#include "view/sort_key.h"

typedef enum Ranking { RANK_BY_OVERHEAD, RANK_BY_CHILDREN, RANK_BY_NAME } Ranking;

typedef struct TableLine {
    RowId row;
    FunctionId function; /* of a caller or callee; 0 for a row's own line, or the incomplete mark */
    uint64_t period, path;
    uint32_t depth; /* 0 for a row's own line */
    char mark;      /* + if it can open, and - if it has */
} TableLine;

/* Zero it, and set the choices. */
typedef struct TablePane {
    Ranking ranking;
    bool shows_callees;
    double percent_limit;
    const char *search; /* may be null */

    const SortKeys *keys;
    Table table;
    uint64_t whole_period;
    IdList order; /* the rows, as last ranked */
    Ranking ordered_by;
    VECTOR(uint64_t) paths; /* by row; 0 until needed */
    VECTOR(TableLine) lines;
    IdList widths;
    Map open; /* by path */
    Scroller scroller;
    uint64_t cursor_path; /* 0 to stay at the top */
    Buffer cell;
} TablePane;

/* Both must last until it is unloaded. */
void table_pane_load(TablePane *pane, const Selection *selection, const SortKeys *keys);
void table_pane_refilter(TablePane *pane); /* see table_count_rows */
void table_pane_unload(TablePane *pane);
void table_pane_deinit(TablePane *pane);

/* After a choice has changed. */
void table_pane_lay_out(TablePane *pane);

void table_pane_draw(TablePane *pane, Area area);
bool table_pane_press(TablePane *pane, Press press);

/* What the cursor is on, or 0. */
FunctionId table_pane_function(const TablePane *pane);
ModuleId table_pane_module(const TablePane *pane);
