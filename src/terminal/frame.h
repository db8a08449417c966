/* Draws the browser: its header, its pane or menu, and its bar of keys. */
#pragma once

#include "terminal/browser.h"

void frame_draw(Browser *browser);
