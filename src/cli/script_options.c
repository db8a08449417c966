#include "cli/script_options.h"

#include "base/buffer.h"
#include "cli/arguments.h"
#include "cli/search_options.h"
#include "probing/host.h"

#include <errno.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

static const char blocklat_bt[] = {
#embed "one-liners/blocklat.bt" suffix(, )
    0};
static const char execs_bt[] = {
#embed "one-liners/execs.bt" suffix(, )
    0};
static const char funclat_bt[] = {
#embed "one-liners/funclat.bt" suffix(, )
    0};
static const char opens_bt[] = {
#embed "one-liners/opens.bt" suffix(, )
    0};
static const char queuelat_bt[] = {
#embed "one-liners/queuelat.bt" suffix(, )
    0};
static const char tcpspans_bt[] = {
#embed "one-liners/tcpspans.bt" suffix(, )
    0};

static const struct {
    const char *name, *text;
} shipped[] = {{"blocklat", blocklat_bt}, {"execs", execs_bt},       {"funclat", funclat_bt},
               {"opens", opens_bt},       {"queuelat", queuelat_bt}, {"tcpspans", tcpspans_bt}};

enum { OPTION_DUMP = 256, OPTION_NO_WARNINGS, OPTION_UNSAFE, OPTION_NEEDLESS };

static const struct argp_option option_table[] = {
    {nullptr, 'e', "SCRIPT", 0, "Run this text", 0},
    {nullptr, 'c', "'COMMAND'", 0, "Run a command, and stop when it ends. cpid is its process", 0},
    {nullptr, 'p', "PID", 0, "Put uprobes and USDT on this process alone, and stop when it ends",
     0},
    {nullptr, 'l', nullptr, 0, "List the probes that match a pattern", 0},
    {nullptr, 'v', nullptr, 0, "With -l, their arguments too; or the fields of 'struct NAME'", 0},
    {nullptr, 'f', "text|json", 0, "The format of the output", 0},
    {"output", 'o', "FILE", 0,
     "Write there. A name that ends in .sear gets the maps that are keyed by stacks", 0},
    {"quiet", 'q', nullptr, 0, "Do not say how many probes there are", 0},
    {"no-warnings", OPTION_NO_WARNINGS, nullptr, 0, "Nor which were missing, or what was lost", 0},
    {"dump", OPTION_DUMP, nullptr, 0, "Print the BPF instructions, and do not run them", 0},
    {nullptr, 'd', nullptr, OPTION_ALIAS, nullptr, 0},
    /* Output is always flushed as it comes, headers are not read, and no function is unsafe. */
    {nullptr, 'B', "MODE", OPTION_HIDDEN, nullptr, 0},
    {nullptr, 'I', "DIRECTORY", OPTION_HIDDEN, nullptr, 0},
    {"include", OPTION_NEEDLESS, "FILE", OPTION_HIDDEN, nullptr, 0},
    {"usdt-file-activation", OPTION_NEEDLESS + 1, nullptr, OPTION_HIDDEN, nullptr, 0},
    {"unsafe", OPTION_UNSAFE, nullptr, OPTION_HIDDEN, nullptr, 0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    BpfOptions *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->search;
        break;
    case 'e':
        options->text = text;
        break;
    case 'c':
        options->command_line = text;
        break;
    case 'p':
        options->pid = (uint32_t)arguments_number("-p", text, 1, INT32_MAX);
        break;
    case 'f':
        if (!(options->is_json = string_equals(text, "json")) && !string_equals(text, "text"))
            arguments_check(error_new("-f takes text or json, not '%s'", text));
        break;
    case 'o':
        options->output = text;
        break;
    case ARGP_KEY_ARG:
        vector_push(&options->words, text);
        break;
    case 'l':
    case 'v':
    case 'q':
    case 'd':
    case OPTION_DUMP:
    case OPTION_NO_WARNINGS:
        options->lists |= key == 'l';
        options->is_verbose |= key == 'v';
        options->is_quiet |= key == 'q';
        options->dumps |= key == 'd' || key == OPTION_DUMP;
        options->hides_warnings |= key == OPTION_NO_WARNINGS;
        break;
    default:
        return key == 'B' || key == 'I' || (key >= OPTION_UNSAFE && key <= OPTION_NEEDLESS + 1)
                   ? 0
                   : ARGP_ERR_UNKNOWN;
    }
    return 0;
}

/* At spaces, but for those in quotes or after a backslash. Nothing is expanded. */
static void split_command(const char *line, StringList *words)
{
    char **parts = buildargv(line);
    for (char **part = parts; *part; part++)
        if (**part || part > parts)
            vector_push(words, string_copy(*part));
    freeargv(parts);
    if (!words->count)
        arguments_check(error_new("-c needs a command"));
    /* Found now, so that the probes see one execve and not a search. */
    char *path = host_find_program(words->items[0]);
    if (path) {
        free(words->items[0]);
        words->items[0] = path;
    }
    vector_push(words, nullptr);
}

static void read_environment(Settings *settings)
{
    for (char **variable = environ; *variable; variable++) {
        if (!string_starts_with(*variable, "BPFTRACE_") || !strchr(*variable, '='))
            continue;
        AUTO_FREE char *name = allocated(strndup(*variable, strcspn(*variable, "=")));
        Error *error = settings_set(settings, name, strchr(*variable, '=') + 1);
        if (error && error->number == ENOENT)
            error_destroy(error);
        else
            arguments_check(error_prefix(error, "in the environment"));
    }
}

void bpf_options_parse(BpfOptions *options, int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &search_argp}, {}};
    static const struct argp argp = {
        option_table, parse_option,
        "-e SCRIPT [PARAMETER...]\nFILE|NAME|- [PARAMETER...]\n-l [PATTERN]",
        "Run a script in bpftrace's language.\v"
        "These come with sear, and run by name:\n"
        "  blocklat                 how long block devices take\n"
        "  execs                    each new program, with its arguments\n"
        "  opens                    each file that is opened\n"
        "  tcpspans                 each TCP connection, as it closes\n"
        "  queuelat                 how long threads wait for a CPU\n"
        "  funclat FILE FUNCTION    how long a function takes\n\n"
        "The exit status is that of exit(), or else the command's; or 125 if sear fails with -c.",
        .children = children};
    arguments_parse(&argp, argc, argv, options);
    if (!options->lists && !options->text && !options->words.count)
        arguments_check(
            error_advise(error_new("no script was given"),
                         "Try  sear bpf -e 'BEGIN { print(\"hello\"); exit(); }',  or --help."));
    if (options->pid && options->command_line)
        arguments_check(error_new("-c and -p cannot both be given"));
    vector_push(&options->words, nullptr);
    if (options->command_line)
        split_command(options->command_line, &options->command);
    read_environment(&options->settings);
}

void bpf_options_deinit(BpfOptions *options)
{
    vector_free(&options->words);
    string_list_deinit(&options->command);
    string_list_deinit(&options->search.directories);
}

static Error *read_file(FILE *file, const char *name, char **text)
{
    Buffer contents = {};
    contents.count =
        fread(vector_reserve(&contents, LARGEST_SCRIPT + 2), 1, LARGEST_SCRIPT + 1, file);
    int number = errno;
    *text = buffer_string(&contents);
    if (ferror(file))
        return error_system(number, "cannot read %s", name);
    if (strlen(*text) < contents.count)
        return error_advise(error_new("%s is not a script: it has NUL bytes", name),
                            "If it is UTF-16, save it as UTF-8. To run a program, use -c.");
    return nullptr;
}

Error *bpf_options_read_script(const BpfOptions *options, const char **name, char **text)
{
    const char *path = options->words.items[0];
    *name = options->text || string_equals(path, "-") ? "stdin" : path;
    if (options->text) {
        *text = string_copy(options->text);
        return nullptr;
    }
    if (string_equals(path, "-"))
        return read_file(stdin, "standard input", text);
    /* First, so that a file in the working directory cannot stand in for one under sudo. */
    array_each(script, shipped) {
        if (string_equals(path, script->name)) {
            *text = string_copy(script->text);
            return nullptr;
        }
    }
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (file)
        return read_file(file, path, text);
    Error *error = error_system(errno, "cannot open the script %s", path);
    Spelling spelling = {.word = path};
    array_each(script, shipped)
        spelling_consider(&spelling, script->name);
    AUTO_FREE char *suggestion = spelling_finish(&spelling);
    return error_advise(error, "%s",
                        suggestion          ? suggestion
                        : strchr(path, '{') ? "To run text, put -e before it."
                                            : "sear bpf --help lists those that come with sear.");
}
