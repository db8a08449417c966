#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/verbs.h"
#include "view/folded.h"

typedef struct Fold {
    Reading reading;
    FoldedOptions view;
} Fold;

enum {
    OPTION_COUNT = 0x300,
    OPTION_PID,
    OPTION_TID,
    OPTION_KERNEL,
    OPTION_JIT,
    OPTION_ALL,
    OPTION_ADDRS,
    OPTION_EVENT_FILTER
};

static const struct argp_option options[] = {
    {"count", OPTION_COUNT, nullptr, 0, "Weigh by samples, and not by nanoseconds or events", 0},
    {"pid", OPTION_PID, nullptr, 0, "Add the process's id to each thread's name", 0},
    {"tid", OPTION_TID, nullptr, 0, "Add the thread's id too", 0},
    {"kernel", OPTION_KERNEL, nullptr, 0, "End the kernel's functions with _[k]", 0},
    {"jit", OPTION_JIT, nullptr, 0, "End generated functions with _[j]", 0},
    {"all", OPTION_ALL, nullptr, 0, "Both of those", 0},
    {"addrs", OPTION_ADDRS, nullptr, 0, "Show the addresses of code with no name", 0},
    {"event-filter", OPTION_EVENT_FILTER, "NAME", 0, "The same as --event", 0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Fold *fold = state->input;
    FoldedOptions *view = &fold->view;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &fold->reading;
    else if (key < OPTION_COUNT || key > OPTION_EVENT_FILTER)
        return ARGP_ERR_UNKNOWN;
    view->counts_samples |= key == OPTION_COUNT;
    view->shows_pid |= key == OPTION_PID;
    view->shows_tid |= key == OPTION_TID;
    view->marks_kernel |= key == OPTION_KERNEL || key == OPTION_ALL;
    view->marks_generated |= key == OPTION_JIT || key == OPTION_ALL;
    fold->reading.names_by_address |= key == OPTION_ADDRS;
    if (key == OPTION_EVENT_FILTER)
        fold->reading.event = text;
    return 0;
}

static Error *run(Fold *fold)
{
    TRY(reading_open(&fold->reading));
    AUTO(selection_deinit) Selection selection = {};
    TRY(reading_select_one_event(&fold->reading, MATCH_ANY_FRAME, &selection));
    folded_print(fold->reading.file.stream, &selection, &fold->view);
    TRY(reading_finish(&fold->reading));
    reading_say_caption(&selection);
    return nullptr;
}

int verb_fold(int argc, char **argv)
{
    static const struct argp argp = {options, parse_option, "[FILE]",
                                     "Print folded stacks: comm;root;...;leaf WEIGHT.",
                                     .children = reading_children};
    Fold fold = {.reading.prefers_pipe = true};
    arguments_parse(&argp, argc, argv, &fold);
    Error *error = run(&fold);
    reading_deinit(&fold.reading);
    return say_error(error, EXIT_FAILURE);
}
