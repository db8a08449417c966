#include "terminal/frame.h"

#include "terminal/menus.h"

enum {
    TABLE = 1 << PANE_TABLE,
    FLAME = 1 << PANE_FLAME,
    CODE = 1 << PANE_CODE,
    LIVE = 8,
    MENU = 16
};

/* Those that do not fit are left out from the end, except for the last two. */
static const struct {
    unsigned where;
    int key;
    const char *name, *label;
} keys[] = {{MENU, PRESS_ENTER, "Enter", "Choose"},
            {TABLE, PRESS_ENTER, "Enter", "Open"},
            {FLAME, PRESS_ENTER, "Enter", "Zoom"},
            {FLAME | CODE | MENU, PRESS_ESCAPE, "Esc", "Back"},
            {CODE, '\t', "Tab", "Next hottest"},
            {CODE, 's', "s", "Source"},
            {CODE, 'i', "i", "Syntax"},
            {TABLE | FLAME | CODE, '/', "/", "Search"},
            {TABLE | FLAME, 'a', "a", "Annotate"},
            {TABLE, 'f', "f", "Flame"},
            {FLAME, 'f', "f", "Table"},
            {LIVE, 'p', "p", "Pause"},
            {LIVE, 'w', "w", "Save"},
            {TABLE, 's', "s", "Sort"},
            {TABLE | FLAME, 't', "t", "Thread"},
            {TABLE, 'd', "d", "Object"},
            {TABLE, 'c', "c", nullptr},
            {TABLE | FLAME | CODE, 'e', "e", "Event"},
            {TABLE | FLAME | CODE, '?', "?", "Help"},
            {TABLE | FLAME | CODE, 'q', "q", "Quit"}};

static void draw_bar(Browser *browser, int row, int width)
{
    unsigned where =
        browser->menu.title ? MENU : 1U << browser->pane | (browser->is_live ? LIVE : 0);
    int column = 0;
    browser->bar.row = row;
    browser->bar.count = 0;
    array_each(key, keys) {
        const char *label = key->label                     ? key->label
                            : browser->table.shows_callees ? "Callers"
                                                           : "Callees";
        int reserved = key->key == '?' || key->key == 'q' ? 0 : (int)strlen("? Help q Quit");
        if (!(key->where & where) ||
            column + (int)(strlen(key->name) + strlen(label)) + 2 + reserved > width + !reserved)
            continue;
        column = 1 + screen_put(row, column, 0, STYLE_STRONG, key->name);
        column = 1 + screen_put(row, column, 0, STYLE_BAR, label);
        browser->bar.ends[browser->bar.count] = column;
        browser->bar.keys[browser->bar.count++] = key->key;
    }
}

static void draw_title(const Browser *browser, int width)
{
    const Profile *profile = browser->names->profile;
    AUTO_VECTOR Buffer facts = {};
    if (profile->events.count)
        BUFFER_PUT(&facts, "  ",
                   profile_string(profile, profile->events.items[browser->selection.event].name));
    const char *const narrowings[][2] = {
        {"  thread ", browser->zoomed_thread},
        {"  in ", browser->zoomed_module},
        {"  /", browser->search.count ? browser->table.search : nullptr},
        {"  ", browser->state},
        {"  ", browser->pane == PANE_TABLE && browser->table.open.count
                   ? (browser->table.shows_callees ? "callees" : "callers")
                   : nullptr}};
    array_each(narrowing, narrowings)
        if ((*narrowing)[1])
            BUFFER_PUT(&facts, (*narrowing)[0], (*narrowing)[1]);
    AUTO_FREE char *title =
        string_format("sear %s  %s", browser->verb, profile_note(profile, "command"));
    int room = MAX(width - (int)text_width(buffer_string(&facts)), width / 3);
    int column =
        screen_put(0, 0, (int)MIN(text_width(title), (size_t)MAX(room, 1)), STYLE_STRONG, title);
    screen_put(0, column, 0, STYLE_WARM, buffer_string(&facts));
}

/* Its last clause gets a row of its own if there is no room. Gives the next row. */
static int draw_summary(const char *summary, int width)
{
    const char *clause = text_width(summary) > (size_t)width ? strrchr(summary, ';') : nullptr;
    AUTO_FREE char *first =
        allocated(strndup(summary, clause ? (size_t)(clause - summary) : strlen(summary)));
    screen_put(1, 0, width, STYLE_PLAIN, first);
    if (clause)
        screen_put(2, 0, width, STYLE_PLAIN, clause + 2);
    return clause ? 3 : 2;
}

void frame_draw(Browser *browser)
{
    browser_prepare(browser);
    Area whole = screen_begin();
    draw_title(browser, whole.width);
    int top = draw_summary(browser->summary ? browser->summary : "", whole.width);
    int bottom = whole.height - 1;
    if (browser->warnings.count)
        screen_put(top++, 0, whole.width, STYLE_FAINT, browser->warnings.items[0]);
    draw_bar(browser, bottom, whole.width);
    AUTO_FREE char *prompt =
        browser->is_typing ? string_format("Search: %s_", browser->table.search) : nullptr;
    AUTO_FREE char *said = text_printable(prompt             ? prompt
                                          : browser->message ? browser->message
                                                             : "");
    size_t first_length = text_wrap(said, (size_t)whole.width);
    if (said[first_length]) {
        screen_put(--bottom, 0, whole.width, STYLE_WARM,
                   said + first_length + (said[first_length] == ' '));
        said[first_length] = '\0';
    }
    if (*said)
        screen_put(--bottom, 0, whole.width, STYLE_WARM, said);
    Area area = {top, MAX(bottom - top, 2), whole.width};
    if (browser->menu.title)
        menu_draw(&browser->menu, area);
    else if (browser->pane == PANE_TABLE)
        table_pane_draw(&browser->table, area);
    else if (browser->pane == PANE_FLAME)
        flame_pane_draw(&browser->flame, area);
    else
        code_pane_draw(&browser->code, area);
    screen_show();
}
