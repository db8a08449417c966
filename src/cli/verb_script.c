#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/verbs.h"
#include "view/script.h"

typedef struct Script {
    Reading reading;
    ScriptOptions view;
} Script;

enum { OPTION_NS = 0x300, OPTION_MAX_STACK };

static const struct argp_option options[] = {
    {"fields", 'F', "FIELD,...", 0,
     "Of comm, pid, tid, cpu, time, period, event, ip, sym, symoff, dso, srcline, trace, brstack "
     "and brstacksym; "
     "+FIELD and -FIELD change the usual ones",
     0},
    {"ns", OPTION_NS, nullptr, 0, "Print times to the nanosecond", 0},
    {"hide-call-graph", 'G', nullptr, 0, "Print one line for each sample", 0},
    {"max-stack", OPTION_MAX_STACK, "N", 0, "Print at most N frames of each stack", 0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Script *script = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &script->reading;
    else if (key == 'F')
        arguments_check(script_parse_fields(text, &script->view.fields));
    else if (key == OPTION_NS)
        script->view.shows_nanoseconds = true;
    else if (key == 'G')
        script->view.hides_stacks = true;
    else if (key == OPTION_MAX_STACK)
        script->view.most_frames = arguments_number("--max-stack", text, 1, UINT32_MAX);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static Error *run(Script *script)
{
    TRY(reading_open(&script->reading));
    AUTO(selection_deinit) Selection selection = {};
    TRY(reading_select(&script->reading, MATCH_TOP_FRAME, &selection));
    script_print(script->reading.file.stream, &selection, &script->view);
    TRY(reading_finish(&script->reading));
    reading_say_caption(&selection);
    return nullptr;
}

int verb_script(int argc, char **argv)
{
    static const struct argp argp = {options, parse_option, "[FILE]",
                                     "Print each sample and its stack, in perf script's layout.",
                                     .children = reading_children};
    if (argc >= 3 && string_equals(argv[1], "report") && string_equals(argv[2], "flamegraph")) {
        /* perf's spelling of the page. A later -o wins. */
        argv[0] = "flame", argv[1] = "-o", argv[2] = "flamegraph.html";
        return verb_flame(argc, argv);
    }
    Script script = {.reading.is_private = true};
    arguments_parse(&argp, argc, argv, &script);
    Error *error = run(&script);
    reading_deinit(&script.reading);
    return say_error(error, EXIT_FAILURE);
}
