#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/verbs.h"
#include "view/info.h"
#include "view/json.h"

typedef struct Info {
    Reading reading;
    bool is_json, is_verbose;
} Info;

enum { OPTION_JSON = 0x300 };

static const struct argp_option options[] = {
    {"json", OPTION_JSON, nullptr, 0, "Print JSON", 0},
    {"verbose", 'v', nullptr, 0, "Add build IDs, and where each missing debug file was sought", 0},
    {},
};

static error_t parse_option(int key, char *, struct argp_state *state)
{
    Info *info = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &info->reading;
    else if (key == OPTION_JSON)
        info->is_json = true;
    else if (key == 'v')
        info->is_verbose = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static Error *run(Info *info)
{
    TRY(reading_open(&info->reading));
    AUTO(selection_deinit) Selection selection = {};
    TRY(reading_select(&info->reading, MATCH_TOP_FRAME, &selection));
    if (info->is_json)
        json_print(info->reading.file.stream, info_json(&selection));
    else
        info_print(info->reading.file.stream, &selection, info->is_verbose);
    return reading_finish(&info->reading);
}

int verb_info(int argc, char **argv)
{
    static const struct argp argp = {options, parse_option, "[FILE]",
                                     "Say what a recording holds, and how far to trust it.",
                                     .children = reading_children};
    Info info = {.reading.views.is_optional = true};
    arguments_parse(&argp, argc, argv, &info);
    Error *error = run(&info);
    reading_deinit(&info.reading);
    return say_error(error, EXIT_FAILURE);
}
