#include "cli/browsing.h"

#include "terminal/frame.h"

#include <signal.h>

bool browsing_is_possible(const Reading *reading)
{
    return !reading->output && screen_is_available();
}

void browsing_prepare(Reading *reading)
{
    reading->views.other_views = ~0U;
}

static Error *browse(Browser *browser, Reading *reading, FunctionId function, int *signal)
{
    browser->base_filter = &reading->filter;
    browser->event = reading->event ? string_copy(reading->event) : nullptr;
    TRY(browser_load(browser, &reading->names));
    if (function)
        TRY(browser_annotate(browser, function));
    TRY(screen_open());
    Press press;
    do
        frame_draw(browser);
    while (browser_press(browser, press = screen_read(-1)) != REQUEST_QUIT);
    screen_close();
    *signal = press.signal;
    return nullptr;
}

Error *browsing_run(Browser *browser, Reading *reading, FunctionId function)
{
    int number = 0;
    Error *error = browse(browser, reading, function, &number);
    browser_deinit(browser);
    if (number) {
        signal(number, SIG_DFL);
        raise(number);
    }
    return error;
}
