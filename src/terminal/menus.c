#include "terminal/menus.h"

enum { ALL_THREADS = UINT32_MAX };

static const char *const help[] = {
    "Anywhere     arrows, j, k, Page Up, Page Down, Home, End and the mouse move",
    "  /          search as you type; Enter keeps it",
    "  Esc        back: out of a pane, a search or a zoom",
    "  a          annotate the function under the cursor",
    "  f          the flame graph, or the table again",
    "  t, e       pick a thread; pick an event or a view",
    "  p, w       in top: pause; write what is on screen as a recording",
    "  q          quit",
    "Table        Overhead is a row's own share; Children adds all that it calls",
    "  Enter      open or close its callers; c shows callees instead",
    "  d, s       zoom into its shared object; sort or group",
    "Flame graph  a box is as wide as its share, and stands on its caller",
    "  Enter      zoom into a box; Esc zooms out",
    "Annotation   a sample lands just after the instruction that was slow",
    "  Tab, H     the next hottest line; the hottest",
    "  Enter      follow a jump; Left comes back",
    "  s, i, n    source, instructions or both; Intel or AT&T; the next match"};

static const char *const rankings[] = {
    [RANK_BY_OVERHEAD] = "Overhead", [RANK_BY_CHILDREN] = "Children", [RANK_BY_NAME] = "name"};
static const char *const groupings[] = {"dso,symbol", "comm,dso,symbol", "symbol", "dso", "comm",
                                        "tid",        "srcline"};

static void add(Menu *menu, uint32_t value, char *text)
{
    vector_push(&menu->items, text);
    vector_push(&menu->values, value);
}

static void choose_sort(Browser *browser, uint32_t value)
{
    browser->table.cursor_path = 0;
    browser->pane = PANE_TABLE;
    if (value < LENGTH(rankings))
        browser->table.ranking = (Ranking)value;
    else
        browser->sort = groupings[value - LENGTH(rankings)];
    if (value < LENGTH(rankings) && browser->table.keys)
        table_pane_lay_out(&browser->table);
    else
        browser_reload(browser);
}

static void list_sorts(Browser *, Menu *menu)
{
    array_each(ranking, rankings)
        add(menu, (uint32_t)menu->items.count, string_format("Sort by %s", *ranking));
    array_each(grouping, groupings)
        add(menu, (uint32_t)menu->items.count, string_format("Group by %s", *grouping));
}

static void choose_event(Browser *browser, uint32_t event)
{
    const Profile *profile = browser->names->profile;
    free(browser->event);
    browser->event = string_copy(profile_string(profile, profile->events.items[event].name));
    browser_reload(browser);
}

static void list_events(Browser *browser, Menu *menu)
{
    const Profile *profile = browser->names->profile;
    for (uint32_t event = 0; event < profile->events.count; event++)
        add(menu, event,
            string_copy(names_string(browser->names, profile->events.items[event].name)));
    menu->scroller.cursor = (size_t)browser->selection.event;
}

static void choose_thread(Browser *browser, uint32_t tid)
{
    const Profile *profile = browser->names->profile;
    free(browser->zoomed_thread);
    browser->zoomed_thread = nullptr;
    browser->zoomed_tid = tid;
    for (size_t id = profile->threads.count;
         id-- > 1 && tid != ALL_THREADS && !browser->zoomed_thread;)
        if (profile->threads.items[id].tid == tid)
            browser->zoomed_thread = string_format(
                "%s %u", names_string(browser->names, profile->threads.items[id].name), tid);
    browser_reload(browser);
}

static int heaviest_first(const void *left, const void *right, void *periods)
{
    return COMPARE(((uint64_t *)periods)[*(const ThreadId *)right],
                   ((uint64_t *)periods)[*(const ThreadId *)left]);
}

static void list_threads(Browser *browser, Menu *menu)
{
    const Profile *profile = browser->names->profile;
    AUTO_FREE uint64_t *periods = NEW_ARRAY(uint64_t, profile->threads.count);
    uint64_t whole = 0;
    vector_each(sample, &profile->samples) {
        uint64_t period = sample->event == browser->selection.event ? sample->period : 0;
        periods[sample->thread] += period;
        whole += period;
    }
    AUTO_VECTOR IdList threads = {};
    for (ThreadId id = 1; id < profile->threads.count; id++)
        if (periods[id] && profile->threads.items[id].tid != UNKNOWN_ID &&
            filter_accepts_thread(browser->base_filter, browser->names, id))
            vector_push(&threads, id);
    if (threads.count)
        qsort_r(threads.items, threads.count, sizeof(ThreadId), heaviest_first, periods);
    add(menu, ALL_THREADS, string_copy("All threads"));
    vector_each(id, &threads) {
        const Thread *thread = &profile->threads.items[*id];
        add(menu, thread->tid,
            string_format("%6.2f%%  %7u  %s", percent(periods[*id], whole), thread->tid,
                          names_string(browser->names, thread->name)));
    }
    menu->scroller.cursor = !browser->zoomed_thread;
}

/* The header has room for only the start of one warning. */
static void list_help(Browser *browser, Menu *menu)
{
    enum { WIDTH = 76 };
    array_each(line, help)
        add(menu, 0, string_copy(*line));
    vector_each(warning, &browser->warnings) {
        add(menu, 0, string_copy(""));
        for (const char *rest = *warning; *rest; rest += strspn(rest, " ")) {
            size_t length = text_wrap(rest, WIDTH);
            add(menu, 0, allocated(strndup(rest, length)));
            rest += length;
        }
    }
}

bool menus_open(Browser *browser, int key)
{
    static const struct {
        int key;
        const char *title;
        void (*list)(Browser *browser, Menu *menu);
        void (*choose)(Browser *browser, uint32_t value);
    } menus[] = {{'s', "Sort", list_sorts, choose_sort},
                 {'e', "Event or view", list_events, choose_event},
                 {'t', "Thread", list_threads, choose_thread},
                 {'?', "Help", list_help, nullptr},
                 {'h', "Help", list_help, nullptr}};
    array_each(menu, menus) {
        if (menu->key != key)
            continue;
        browser->menu = (Menu){menu->title, .choose = menu->choose};
        menu->list(browser, &browser->menu);
        return true;
    }
    return false;
}

void menus_press(Browser *browser, Press press)
{
    Menu *menu = &browser->menu;
    if (scroller_move(&menu->scroller, menu->items.count, &press))
        return;
    if (press.key == PRESS_ENTER && menu->choose && menu->items.count)
        menu->choose(browser, menu->values.items[menu->scroller.cursor]);
    menu_close(menu);
}

void menu_draw(Menu *menu, Area area)
{
    screen_put(area.top, 0, area.width, STYLE_BAR, menu->title);
    scroller_settle(&menu->scroller, menu->items.count,
                    (Area){area.top + 1, area.height - 1, area.width});
    scroller_each(index, &menu->scroller, menu->items.count)
        screen_put(scroller_row(&menu->scroller, index), 1, area.width - 1,
                   index != menu->scroller.cursor ? STYLE_PLAIN
                   : menu->choose                 ? STYLE_CHOSEN
                                                  : STYLE_STRONG,
                   menu->items.items[index]);
}

void menu_close(Menu *menu)
{
    string_list_deinit(&menu->items);
    vector_free(&menu->values);
    menu->title = nullptr;
}
