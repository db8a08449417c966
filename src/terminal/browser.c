#include "terminal/browser.h"

#include "terminal/menus.h"
#include "view/caption.h"

#include <wchar.h>

void browser_say(Browser *browser, char *text)
{
    free(browser->message);
    browser->message = text;
}

void browser_complain(Browser *browser, Error *error)
{
    if (error)
        browser_say(browser,
                    string_format("%s. %s", error->message, error->advice ? error->advice : ""));
    error_destroy(error);
}

/* Only where both sides were sampled is there a split to give. */
static char *sides_of(const Selection *selection)
{
    const Trust *trust = &selection->trust;
    uint32_t flags =
        trust->samples ? selection->profile->events.items[selection->event].flags : EVENT_IS_SUMMED;
    if (flags & (EVENT_IS_SUMMED | EVENT_SKIPS_KERNEL | EVENT_SKIPS_USER))
        return string_copy(flags & EVENT_IS_SUMMED      ? ""
                           : flags & EVENT_SKIPS_KERNEL ? "; user space only"
                                                        : "; kernel only");
    return string_format("; %.0f%% user, %.0f%% kernel",
                         percent(trust->samples - trust->in_kernel, trust->samples),
                         percent(trust->in_kernel, trust->samples));
}

static void summarise(Browser *browser)
{
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, &browser->selection);
    AUTO_FREE char *sides = sides_of(&browser->selection);
    browser->summary = string_format("%s%s", caption.summary, sides);
    for (size_t i = 0; browser->notices && i < browser->notices->count; i++)
        vector_push(&browser->warnings, text_printable(browser->notices->items[i]));
    vector_each(warning, &caption.warnings)
        vector_push(&browser->warnings, string_copy(*warning));
}

static void narrow_filter(Browser *browser)
{
    browser->filter = *browser->base_filter;
    if (browser->zoomed_thread)
        browser->filter.tids = (IdList){&browser->zoomed_tid, 1, 1};
    if (browser->zoomed_module)
        browser->filter.modules = (StringList){&browser->zoomed_module, 1, 1};
}

static Error *select_samples(Browser *browser)
{
    narrow_filter(browser);
    int event;
    TRY(selection_find_event(browser->names->profile, browser->event, &event));
    TRY(selection_init(&browser->selection, browser->names, &browser->filter, event,
                       browser->pane == PANE_FLAME ? MATCH_ANY_FRAME : MATCH_NO_FRAME));
    summarise(browser);
    return sort_keys_parse(&browser->keys, browser->sort, browser->names);
}

/* The heaviest real function that holds a function of this name, or else one of that name; or 0. */
static FunctionId find_host(const Browser *browser, const char *name, const char *module)
{
    const Profile *profile = browser->names->profile;
    AUTO_FREE bool *wanted = NEW_ARRAY(bool, profile->functions.count);
    FunctionId namesake = 0;
    for (FunctionId id = 1; id < profile->functions.count; id++) {
        wanted[id] = string_equals(names_function(browser->names, id), name) &&
                     (!module || string_equals(names_module(browser->names,
                                                            profile->functions.items[id].module),
                                               module));
        namesake = wanted[id] && (!namesake || profile->functions.items[id].start) ? id : namesake;
    }
    AUTO_VECTOR FunctionWeights hosts;
    annotation_list_functions(&hosts, &browser->selection, wanted);
    return hosts.count ? hosts.items[0].function : namesake;
}

static void refresh_code(Browser *browser)
{
    const Annotation *shown = &browser->code.annotation;
    FunctionId function =
        browser->pane == PANE_CODE ? find_host(browser, shown->name, shown->module) : 0;
    if (function)
        browser_complain(browser, code_pane_load(&browser->code, &browser->selection, function));
}

Error *browser_load(Browser *browser, Names *names)
{
    browser->names = names;
    TRY(select_samples(browser));
    refresh_code(browser);
    return nullptr;
}

void browser_unload(Browser *browser)
{
    table_pane_unload(&browser->table);
    flame_pane_unload(&browser->flame);
    selection_deinit(&browser->selection);
    vector_free(&browser->keys);
    string_list_deinit(&browser->warnings);
    free(browser->summary);
    browser->summary = nullptr;
}

void browser_reload(Browser *browser)
{
    browser_unload(browser);
    browser_complain(browser, browser_load(browser, browser->names));
}

void browser_deinit(Browser *browser)
{
    browser_unload(browser);
    table_pane_deinit(&browser->table);
    flame_pane_deinit(&browser->flame);
    code_pane_deinit(&browser->code);
    menu_close(&browser->menu);
    vector_free(&browser->search);
    free(browser->event);
    free(browser->zoomed_thread);
    free(browser->zoomed_module);
    free(browser->message);
}

void browser_prepare(Browser *browser)
{
    browser->table.search = browser->flame.search = browser->code.search =
        buffer_string(&browser->search);
    if (browser->pane == PANE_TABLE && !browser->table.keys)
        table_pane_load(&browser->table, &browser->selection, &browser->keys);
    if (browser->pane == PANE_FLAME && !browser->flame.selection)
        flame_pane_load(&browser->flame, &browser->selection);
}

Error *browser_annotate(Browser *browser, FunctionId function)
{
    TRY(code_pane_load(&browser->code, &browser->selection, function));
    browser->pane_under_code = browser->pane;
    browser->pane = PANE_CODE;
    return nullptr;
}

static void annotate_cursor(Browser *browser)
{
    const Names *names = browser->names;
    FunctionId function = browser->pane == PANE_TABLE ? table_pane_function(&browser->table) : 0;
    FunctionId host =
        browser->pane == PANE_FLAME
            ? find_host(browser, names_text(names, flame_pane_name(&browser->flame)), nullptr)
        : function
            ? find_host(browser, names_function(names, function),
                        names_module(names, names->profile->functions.items[function].module))
            : 0;
    browser_complain(browser, host ? browser_annotate(browser, host)
                                   : error_new("The cursor is not on a function"));
}

/* Or out of it. The table keeps its samples, and shows other rows of them. */
static void zoom_into_module(Browser *browser)
{
    ModuleId module = table_pane_module(&browser->table);
    char *name = browser->zoomed_module || !module
                     ? nullptr
                     : string_copy(names_module(browser->names, module));
    free(browser->zoomed_module);
    browser->zoomed_module = name;
    narrow_filter(browser);
    table_pane_refilter(&browser->table);
}

static void apply_search(Browser *browser)
{
    browser_prepare(browser);
    if (browser->table.keys)
        table_pane_lay_out(&browser->table);
    if (browser->pane == PANE_CODE)
        code_pane_find(&browser->code, 0);
}

static void type(Browser *browser, int key)
{
    Buffer *search = &browser->search;
    char bytes[MB_LEN_MAX];
    size_t size = key >= ' ' && key < PRESS_UP ? wcrtomb(bytes, (wchar_t)key, &(mbstate_t){}) : 0;
    if (size <= sizeof bytes)
        buffer_append(search, bytes, size);
    while (key == PRESS_BACKSPACE && search->count &&
           (search->items[--search->count] & 0xc0) == 0x80) {
    }
    search->count = key == PRESS_ESCAPE ? 0 : search->count;
    browser->is_typing = key != PRESS_ESCAPE && key != PRESS_ENTER && key != PRESS_DOWN;
    apply_search(browser);
}

static void switch_pane(Browser *browser, Pane pane)
{
    bool changes_match = (pane == PANE_FLAME) != (browser->pane == PANE_FLAME);
    browser->pane = pane;
    if (changes_match && (browser->filter.modules.count || browser->filter.symbols.count))
        browser_reload(browser);
}

/* Undoes the latest kind of narrowing that is in force. */
static void go_back(Browser *browser)
{
    if (browser->pane == PANE_CODE) {
        browser->pane = browser->pane_under_code;
    } else if (browser->search.count) {
        type(browser, PRESS_ESCAPE);
    } else if (browser->pane == PANE_FLAME) {
        switch_pane(browser, PANE_TABLE);
    } else if (browser->zoomed_module) {
        zoom_into_module(browser);
    } else if (browser->zoomed_thread) {
        free(browser->zoomed_thread);
        browser->zoomed_thread = nullptr;
        browser_reload(browser);
    }
}

static bool press_in_pane(Browser *browser, Press press)
{
    browser_prepare(browser);
    return browser->pane == PANE_TABLE   ? table_pane_press(&browser->table, press)
           : browser->pane == PANE_FLAME ? flame_pane_press(&browser->flame, press)
                                         : code_pane_press(&browser->code, press);
}

static Request press_anywhere(Browser *browser, int key)
{
    bool is_in_code = browser->pane == PANE_CODE;
    if (key == PRESS_ESCAPE || key == PRESS_BACKSPACE ||
        (is_in_code && (key == PRESS_LEFT || key == 'a'))) {
        go_back(browser);
    } else if (key == '/') {
        browser->search.count = 0;
        type(browser, 0);
    } else if (key == 'a') {
        annotate_cursor(browser);
    } else if (key == 'f') {
        switch_pane(browser, browser->pane == PANE_FLAME ? PANE_TABLE : PANE_FLAME);
    } else if (key == 'd' && browser->pane == PANE_TABLE) {
        zoom_into_module(browser);
    } else if (key == 'i' && is_in_code) {
        browser->code.options.is_intel_syntax ^= true;
        refresh_code(browser);
    } else if (!menus_open(browser, key)) {
        return key == 'q'          ? REQUEST_QUIT
               : !browser->is_live ? REQUEST_NOTHING
               : key == 'p'        ? REQUEST_PAUSE
               : key == 'w'        ? REQUEST_SAVE
                                   : REQUEST_NOTHING;
    }
    return REQUEST_NOTHING;
}

Request browser_press(Browser *browser, Press press)
{
    if (press.key == PRESS_NOTHING || press.key == PRESS_REDRAW || press.key == PRESS_INTERRUPT)
        return press.key == PRESS_INTERRUPT ? REQUEST_QUIT : REQUEST_NOTHING;
    browser_say(browser, nullptr);
    for (size_t i = 0;
         i < browser->bar.count && press.key == PRESS_CLICK && press.row == browser->bar.row; i++)
        press.key = press.column < browser->bar.ends[i] ? browser->bar.keys[i] : press.key;
    if (browser->is_typing)
        type(browser, press.key);
    else if (browser->menu.title)
        menus_press(browser, press);
    else if (!press_in_pane(browser, press))
        return press_anywhere(browser, press.key);
    return REQUEST_NOTHING;
}
