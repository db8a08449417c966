#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/verbs.h"
#include "view/folded.h"

typedef struct Fold {
    Reading reading;
    bool counts_samples;
} Fold;

enum { OPTION_COUNT = 0x300 };

static const struct argp_option options[] = {
    {"count", OPTION_COUNT, NULL, 0, "Weigh by samples, and not by nanoseconds or events", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    (void)text;
    Fold *fold = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &fold->reading;
    else if (key == OPTION_COUNT)
        fold->counts_samples = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static Error *run(Fold *fold)
{
    TRY(reading_open(&fold->reading));
    AUTO(selection_deinit) Selection selection = {0};
    TRY(reading_select_one_event(&fold->reading, MATCH_ANY_FRAME, &selection));
    folded_print(fold->reading.file.stream, &selection, fold->counts_samples);
    TRY(reading_finish(&fold->reading));
    reading_say_caption(&selection);
    return NULL;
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
