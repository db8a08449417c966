#include "terminal/scroller.h"

void scroller_settle(Scroller *scroller, size_t count, Area area)
{
    size_t height = (size_t)MAX(area.height, 1);
    scroller->area = (Area){area.top, MAX(area.height, 0), area.width};
    scroller->cursor = MIN(scroller->cursor, MAX(count, 1) - 1);
    scroller->first = MIN(MIN(scroller->first, scroller->cursor), count - MIN(count, height));
    scroller->first = MAX(scroller->first + height, scroller->cursor + 1) - height;
}

bool scroller_move(Scroller *scroller, size_t count, Press *press)
{
    size_t page = (size_t)MAX(scroller->area.height - 1, 1), *cursor = &scroller->cursor;
    int key = press->key, row = press->row - scroller->area.top;
    if (key == PRESS_CLICK && row >= 0 && row < scroller->area.height &&
        scroller->first + (size_t)row < count) {
        press->key = *cursor == scroller->first + (size_t)row ? PRESS_ENTER : key;
        *cursor = scroller->first + (size_t)row;
        return press->key == key;
    }
    if (key == PRESS_UP || key == 'k' || key == PRESS_PAGE_UP)
        *cursor -= MIN(*cursor, key == PRESS_PAGE_UP ? page : 1);
    else if (key == PRESS_DOWN || key == 'j' || key == PRESS_PAGE_DOWN || key == ' ')
        *cursor += key == PRESS_DOWN || key == 'j' ? 1 : page;
    else if (key == PRESS_HOME || key == PRESS_END)
        *cursor = key == PRESS_HOME ? 0 : count;
    else
        return false;
    *cursor = MIN(*cursor, MAX(count, 1) - 1);
    return true;
}

void scroller_centre_on(Scroller *scroller, size_t index)
{
    scroller->cursor = index;
    scroller->first = index - MIN(index, (size_t)MAX(scroller->area.height / 2, 8));
}
