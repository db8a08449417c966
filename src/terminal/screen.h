/* The terminal, through ncurses. However sear leaves it, it is put back as it was. */
#pragma once

#include "base/error.h"

typedef enum Style {
    STYLE_PLAIN,
    STYLE_FAINT,
    STYLE_STRONG,
    STYLE_WARM,
    STYLE_HOT,
    STYLE_KERNEL,
    STYLE_BAR,
    STYLE_CHOSEN,
    STYLE_COUNT,
} Style;

/* Any other key is its character. */
enum {
    PRESS_NOTHING = 0,
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 0x1b,
    PRESS_UP = 0x200000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACKSPACE,
    PRESS_BACK_TAB,
    PRESS_CLICK,
    PRESS_REDRAW,
    PRESS_INTERRUPT, /* a signal that asks sear to stop */
};

typedef struct Press {
    int key;
    int row, column; /* of a click */
    int signal;      /* of an interrupt */
} Press;

typedef struct Area {
    int top, height, width;
} Area;

/* Whether standard output is a terminal that can be drawn on. */
bool screen_is_available();

/* There is one screen. Any other thread must have blocked signals already. */
[[nodiscard]] Error *screen_open();
void screen_close();

/* Starts a picture, and gives the room for it. */
Area screen_begin();
void screen_show();

/* Made printable, then cut or padded to `width`; or just its own length for 0. Gives the next
 * column. */
int screen_put(int row, int column, int width, Style style, const char *text);

/* The same on a background of 0xRRGGBB. False, with nothing drawn, where there are too few colours.
 */
bool screen_put_on(int row, int column, int width, uint32_t colour, const char *text);

/* Waits for a key; for ever if `most_ms` is negative. */
Press screen_read(int most_ms);
