/* The browser's lists: of ways to sort, of events, of threads, and its help. */
#pragma once

#include "terminal/browser.h"

/* False if the key opens none. */
bool menus_open(Browser *browser, int key);
void menus_press(Browser *browser, Press press);

void menu_draw(Menu *menu, Area area);
void menu_close(Menu *menu);
