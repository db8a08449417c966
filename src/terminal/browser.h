/* The one interface of report, annotate and top: a header, one pane at a time, and a bar of keys.
 * Whoever runs it may give it another profile at any moment, and it stays where it was. */
#pragma once

#include "terminal/code_pane.h"
#include "terminal/flame_pane.h"
#include "terminal/table_pane.h"

typedef enum Pane { PANE_TABLE, PANE_FLAME, PANE_CODE } Pane;

typedef enum Request { REQUEST_NOTHING, REQUEST_QUIT, REQUEST_SAVE, REQUEST_PAUSE } Request;

typedef struct Browser Browser;

/* A list to pick from, which covers the pane. Without `choose` it is only to be read. */
typedef struct Menu {
    const char *title; /* null while there is none */
    StringList items;
    IdList values;
    Scroller scroller;
    void (*choose)(Browser *browser, uint32_t value);
} Menu;

/* Zero it, and set what is above the gap. Of the panes, only their choices need be set. */
struct Browser {
    const char *verb;
    const Filter *base_filter;
    const char *sort;
    char *event;               /* owned; null for the first */
    const StringList *notices; /* may be null */
    bool is_live;
    const char *state; /* such as "paused"; may be null */
    Pane pane;
    TablePane table;
    FlamePane flame;
    CodePane code;

    Names *names;
    Filter filter; /* it borrows the base filter's lists, or the two below */
    uint32_t zoomed_tid;
    char *zoomed_thread, *zoomed_module;
    Selection selection;
    SortKeys keys;
    char *summary;
    StringList warnings;
    Pane pane_under_code;
    Menu menu;
    Buffer search;
    bool is_typing;
    char *message; /* shown until the next key */
    struct {
        int row, ends[16], keys[16];
        size_t count;
    } bar; /* as last drawn */
};

/* The profile must stay as it is until it is unloaded. */
[[nodiscard]] Error *browser_load(Browser *browser, Names *names);
void browser_unload(Browser *browser);
void browser_deinit(Browser *browser);

/* Opens the code of a real function. */
[[nodiscard]] Error *browser_annotate(Browser *browser, FunctionId function);

/* Takes over the text. */
void browser_say(Browser *browser, char *text);

/* The same with an error, which may be null. */
void browser_complain(Browser *browser, Error *error);

/* After a choice of event, keys or zoom. */
void browser_reload(Browser *browser);

Request browser_press(Browser *browser, Press press);

/* Makes what the present pane needs, if it is not there yet. */
void browser_prepare(Browser *browser);
