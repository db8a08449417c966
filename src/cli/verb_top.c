#include "base/clock.h"
#include "cli/arguments.h"
#include "cli/live.h"
#include "cli/messages.h"
#include "cli/verbs.h"
#include "terminal/frame.h"
#include "view/report.h"

enum { FIRST_REFRESH_MS = 400 };

typedef struct Top {
    Live live;
    const char *sort;
    uint64_t delay_ns, due_ns;
    size_t most_rows;
    bool is_text, ranks_by_children, is_paused;
} Top;

enum { OPTION_STDIO = 0x300, OPTION_CHILDREN, OPTION_NO_CHILDREN };

static const struct argp_option options[] = {
    {"delay", 'd', "SECONDS", 0, "The time between refreshes (2)", 0},
    {"sort", 's', "KEY,...", 0, "Group by these, as in report (dso,symbol)", 0},
    {"hide_kernel_symbols", 'K', nullptr, 0, "Leave out the kernel's rows", 0},
    {"hide_user_symbols", 'U', nullptr, 0, "Leave out the others", 0},
    {"zero", 'z', nullptr, 0, "Start afresh at each refresh, where older samples would fade", 0},
    {"children", OPTION_CHILDREN, nullptr, 0, "Rank by Children", 0},
    {"no-children", OPTION_NO_CHILDREN, nullptr, OPTION_HIDDEN, nullptr, 0},
    {"stdio", OPTION_STDIO, nullptr, 0, "Print a table at each refresh, even on a terminal", 0},
    {"entries", 'E', "N", 0, "The rows of such a table (25)", 0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Top *top = state->input;
    Live *live = &top->live;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &live->record, state->child_inputs[1] = &live->views;
    else if (key == ARGP_KEY_ARG)
        live->record.command = arguments_take_command(state);
    else if (key == 'd')
        top->delay_ns = (uint64_t)(MAX(arguments_decimal("-d", text, 86400), 0.1) * 1e9);
    else if (key == 's')
        top->sort = text;
    else if (key == 'E')
        top->most_rows = arguments_number("-E", text, 1, INT32_MAX);
    else if (key == OPTION_CHILDREN || key == OPTION_NO_CHILDREN)
        top->ranks_by_children = key == OPTION_CHILDREN;
    else if (key == 'K' || key == 'U')
        *(key == 'K' ? &live->filter.hides_kernel : &live->filter.hides_user) = true;
    else if (key == 'z' || key == OPTION_STDIO)
        *(key == 'z' ? &live->forgets : &top->is_text) = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* Gives how long to wait, which is 0 once a refresh is due. The end of the target brings one. */
static uint64_t time_to_wait_ms(Top *top)
{
    bool had_ended = top->live.has_ended;
    uint64_t most_ms = live_tend(&top->live), now_ns = clock_ns(CLOCK_MONOTONIC);
    if (had_ended)
        return most_ms;
    if (now_ns < top->due_ns && !top->live.has_ended)
        return MIN(most_ms, 1 + (top->due_ns - now_ns) / NS_PER_MS);
    top->due_ns = now_ns + top->delay_ns;
    return 0;
}

static Error *print_table(Top *top)
{
    Live *live = &top->live;
    TRY(live_refresh(live));
    ReportOptions view = {.children = top->ranks_by_children ? CHOICE_YES : CHOICE_NO,
                          .graphs = CHOICE_NO,
                          .most_rows = top->most_rows};
    AUTO(selection_deinit) Selection selection = {};
    int event;
    TRY(selection_find_event(live->names.profile, live->event, &event));
    TRY(selection_init(&selection, &live->names, &live->filter, event, MATCH_NO_FRAME));
    Error *error = sort_keys_parse(&view.keys, top->sort, &live->names);
    if (!error)
        report_print(stdout, &selection, &view);
    vector_free(&view.keys);
    return error ? error : output_file_flush_standard();
}

static Error *print_tables(Top *top)
{
    Live *live = &top->live;
    say_all("", &live->sampling.notices);
    top->due_ns = clock_ns(CLOCK_MONOTONIC) + top->delay_ns;
    while (!live->has_ended) {
        uint64_t most_ms = time_to_wait_ms(top);
        if (!most_ms) {
            TRY(print_table(top));
        } else if (supervisor_await(&live->sampling.supervisor, most_ms * NS_PER_MS)) {
            recorder_halt(&live->sampling.recorder);
            return print_table(top);
        }
    }
    return nullptr;
}

static void refresh(Top *top, Browser *browser)
{
    Live *live = &top->live;
    browser_unload(browser);
    browser_complain(browser, live_refresh(live));
    if (!browser->event && live->event)
        browser->event = string_copy(live->event);
    browser_complain(browser, browser_load(browser, &live->names));
}

static void serve(Top *top, Browser *browser, Request request)
{
    top->is_paused ^= request == REQUEST_PAUSE;
    if (request != REQUEST_SAVE)
        return;
    AUTO_FREE char *path = nullptr;
    Error *error = live_save(&top->live, &path);
    browser_say(browser, string_format("Wrote %s; sear report %s opens it", path, path));
    browser_complain(browser, error);
}

static Error *browse(Top *top, Browser *browser)
{
    Live *live = &top->live;
    TRY(live_refresh(live));
    browser->event = live->event ? string_copy(live->event) : nullptr;
    TRY(browser_load(browser, &live->names));
    TRY(screen_open());
    top->due_ns = clock_ns(CLOCK_MONOTONIC) + MIN(FIRST_REFRESH_MS * NS_PER_MS, top->delay_ns);
    frame_draw(browser);
    for (Request request = REQUEST_NOTHING; request != REQUEST_QUIT;) {
        uint64_t most_ms = time_to_wait_ms(top);
        if (!most_ms && top->is_paused)
            live_skip(live);
        else if (!most_ms)
            refresh(top, browser);
        Press press = most_ms ? screen_read((int)MIN(most_ms, INT_MAX)) : (Press){};
        serve(top, browser, request = browser_press(browser, press));
        browser->state = top->is_paused ? "paused" : live->has_ended ? "ended" : nullptr;
        if (!most_ms || press.key)
            frame_draw(browser);
    }
    screen_close();
    return nullptr;
}

int verb_top(int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &record_argp}, {.argp = &view_argp}, {}};
    static const struct argp argp = {options, parse_option,
                                     "\n-p PID|-t TID|-G CGROUP\n[--] COMMAND [ARGUMENT...]",
                                     "Show where the time goes, live. With no target it is the "
                                     "whole machine, or else your own processes.",
                                     .children = children};
    Top top = {.sort = "dso,symbol", .delay_ns = 2 * NS_PER_SECOND, .most_rows = 25};
    arguments_parse(&argp, argc, argv, &top);
    Live *live = &top.live;
    if (live->record.duration_ns)
        arguments_check(error_new("top has no --duration; to end it, add  -- sleep SECONDS"));
    bool browses = !top.is_text && screen_is_available();
    live->views.other_views = browses ? ~0U : 0;
    CodeFinder finder = {.search = &live->record.recorder.search};
    Browser browser = {"top",
                       &live->filter,
                       top.sort,
                       .notices = &live->sampling.notices,
                       .is_live = true,
                       .table.ranking = top.ranks_by_children ? RANK_BY_CHILDREN : RANK_BY_OVERHEAD,
                       .code.finder = &finder};
    Error *error = live_start(live, browses ? STREAMS_OFF_THE_TERMINAL : STREAMS_AS_THEY_ARE);
    int status = sampling_start_failure_status(&live->sampling);
    if (!error) {
        error = browses ? browse(&top, &browser) : print_tables(&top);
        int own_status = live_finish(live);
        status = error ? status : own_status;
    }
    if (error)
        status = say_printing_error(error, status);
    browser_deinit(&browser);
    code_finder_deinit(&finder);
    live_deinit(live);
    return status;
}
