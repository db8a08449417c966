#include "cli/arguments.h"

#include "base/text.h"
#include "cli/manual.h"
#include "cli/messages.h"
#include "kernel/event_parser.h"
#include "kernel/procfs.h"

#include <ctype.h>

enum { OPTION_USAGE = 0x7000, OPTION_LIST, OPTION_MANUAL };

static error_t parse_help(int key, char *, struct argp_state *state)
{
    const struct argp *verb = state->root_argp->children->argp;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = state->input;
        return 0;
    }
    if (key == 'h')
        manual_print_examples(state->name);
    if (key == 'h' || key == OPTION_USAGE)
        argp_state_help(state, stdout,
                        key == 'h' ? ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK : ARGP_HELP_USAGE);
    else if (key == OPTION_LIST)
        manual_list_options(verb);
    else if (key == OPTION_MANUAL)
        manual_print_page(state->name, verb);
    else
        return ARGP_ERR_UNKNOWN;
    _exit(fflush(stdout) ? EXIT_FAILURE : 0);
}

void arguments_parse(const struct argp *argp, int argc, char **argv, void *input)
{
    static char title[32];
    snprintf(title, sizeof title, "sear %s", argv[0]);
    argv[0] = title;
    argp_err_exit_status = EXIT_USAGE;
    static const struct argp_option help[] = {
        {"help", 'h', nullptr, 0, "Print this", -1},
        {"usage", OPTION_USAGE, nullptr, OPTION_HIDDEN, nullptr, 0},
        {LIST_OPTION, OPTION_LIST, nullptr, OPTION_HIDDEN, nullptr, 0},
        {MANUAL_OPTION, OPTION_MANUAL, nullptr, OPTION_HIDDEN, nullptr, 0},
        {}};
    const struct argp_child verb[] = {{.argp = argp}, {}};
    argp_parse(&(struct argp){help, parse_help, .children = verb}, argc, argv,
               ARGP_IN_ORDER | ARGP_NO_HELP, nullptr, input);
}

void arguments_check(Error *error)
{
    if (error)
        _exit(say_error(error, EXIT_USAGE));
}

uint64_t arguments_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
    uint64_t number;
    if (!text_parse_number(text, &number) || number < least || number > most)
        arguments_check(error_new("%s takes a whole number from %s to %s, not '%s'", option,
                                  figure_count(least).text, figure_count(most).text, text));
    return number;
}

double arguments_decimal(const char *option, const char *text, double most)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= 0 && number <= most))
        arguments_check(error_new("%s takes a number from 0 to %g, not '%s'", option, most, text));
    return number;
}

uint64_t arguments_duration(const char *option, const char *text)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},  {"us", 1e3}, {"µs", 1e3},  {"ms", 1e6},
                 {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}};
    char *end;
    double number = strtod(text, &end);
    array_each(unit, units)
        if (end > text && string_equals(end, unit->name) && number >= 0 && number * unit->ns < 1e18)
            return (uint64_t)(number * unit->ns);
    arguments_check(error_new("%s takes a time with its unit, such as 500us, 2ms or 1s, not '%s'",
                              option, text));
    return 0;
}

void arguments_ids(const char *option, const char *text, IdList *ids)
{
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *word; (word = strsep(&rest, ", \n"));)
        vector_push(ids, (uint32_t)arguments_number(option, word, 0, INT32_MAX));
}

void arguments_cpus(const char *text, IdList *cpus)
{
    if (!procfs_parse_cpu_list(text, cpus))
        arguments_check(error_new("--cpu takes a list such as 0-3,8, not '%s'", text));
}

void arguments_names(const char *text, StringList *names)
{
    /* A C++ name can have commas of its own, so the whole text counts as a name too. */
    vector_push(names, string_copy(text));
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *word; strchr(text, ',') && (word = strsep(&rest, ","));)
        vector_push(names, string_copy(word));
}

size_t arguments_events(const char *text, EventSpecList *events)
{
    size_t first = events->count;
    Error *error = event_parser_parse(events, text, PMU_DIRECTORY);
    if (error && error->number) /* The name may be right, but the machine will not say. */
        _exit(say_error(error, EXIT_OWN_FAILURE));
    arguments_check(error);
    return first;
}

void arguments_filter(const char *text, EventSpecList *events, size_t first)
{
    if (!events->count || !vector_last(events).format)
        arguments_check(error_new("--filter must follow an -e that names tracepoints"));
    for (EventSpec *spec = events->items + first; spec <= &vector_last(events); spec++) {
        AUTO_FREE char *earlier = spec->filter;
        spec->filter = !spec->format ? nullptr
                       : earlier     ? string_format("(%s) && (%s)", earlier, text)
                                     : string_copy(text);
    }
}

char **arguments_take_command(struct argp_state *state)
{
    char **command = &state->argv[state->next - 1];
    state->next = state->argc;
    return command;
}

size_t arguments_take_action(int argc, char **argv, const char *const *actions)
{
    static char title[24];
    for (int at = 1; at < argc && !string_equals(argv[at], "--") && !string_equals(argv[at], "---");
         at++) {
        for (size_t action = 0; actions[action]; action++) {
            if (!string_equals(argv[at], actions[action]))
                continue;
            memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
            snprintf(argv[1] = title, sizeof title, "%s %s", argv[0], actions[action]);
            return action;
        }
    }
    if (argc > 1 && string_equals(argv[1], "--" LIST_OPTION)) {
        for (; *actions; actions++)
            puts(*actions);
        exit(0);
    }
    bool asks = argc > 1 && (string_equals(argv[1], "--help") || string_equals(argv[1], "-h"));
    snprintf(title, sizeof title, "sear %s", argv[0]);
    if (asks)
        manual_print_examples(title);
    for (size_t action = 0; actions[action]; action++)
        fprintf(asks ? stdout : stderr, "%6s sear %s %s [OPTION...]\n",
                action ? "or:" : "Usage:", argv[0], actions[action]);
    fputs("Each has its own --help.\n", asks ? stdout : stderr);
    exit(asks ? 0 : EXIT_USAGE);
}

size_t arguments_ring_size(const char *text)
{
    const char *units = "BKMG";
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(units, toupper((unsigned char)text[digits])) : nullptr;
    AUTO_FREE char *number = string_copy(text);
    if (unit && digits && !text[digits + 1])
        number[digits] = '\0';
    size_t scale = unit ? (size_t)1 << 10 * (unit - units) : (size_t)getpagesize();
    return scale * arguments_number("-m", number, 1, ((size_t)1 << 30) / scale);
}
