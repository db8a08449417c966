#include "cli/reading.h"

#include "analysis/time_filter.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/record_options.h"
#include "cli/search_options.h"
#include "format/formats.h"
#include "resolve/rename.h"
#include "view/caption.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    OPTION_PIDS = 0x200,
    OPTION_TIDS,
    OPTION_TIME,
    OPTION_SYMBOLS,
    OPTION_EVENT,
    OPTION_INLINE,
    OPTION_NO_INLINE
};

static const struct argp_option options[] = {
    {"input", 'i', "FILE", 0, "The recording (" DEFAULT_RECORDING "); - is standard input", 0},
    {"output", 'o', "FILE", 0, "Where to write, in place of standard output", 0},
    {"no-inline", OPTION_NO_INLINE, NULL, 0, "Count inlined functions as part of their callers", 0},
    {"inline", OPTION_INLINE, NULL, OPTION_HIDDEN, NULL, 0},
    {NULL, 0, NULL, 0, "Which samples:", 5},
    {"event", OPTION_EVENT, "NAME", 0, "Of this event", 0},
    {"comms", 'c', "NAME,...", 0, "Of threads with these names", 0},
    {"pids", OPTION_PIDS, "PID,...", 0, "Of these processes", 0},
    {"tids", OPTION_TIDS, "TID,...", 0, "Of these threads", 0},
    {"cpu", 'C', "LIST", 0, "On these CPUs", 0},
    {"dsos", 'd', "NAME,...", 0, "In these programs and libraries", 0},
    {"functions", 'S', "NAME,...", 0, "In these functions", 0},
    {"symbols", OPTION_SYMBOLS, "DIR", 0,
     "Name what the recording could not, from the debug files in DIR. What is not a directory is "
     "taken as perf takes it: like -S",
     0},
    {"time", OPTION_TIME, "SPAN", 0,
     "In this time: START,END as timestamps, +1.5,+3 from the first sample, or 0%-10%", 0},
    {0},
};

static bool is_meant_as_directory(const char *text)
{
    struct stat status;
    return *text == '/' || *text == '.' || (stat(text, &status) == 0 && S_ISDIR(status.st_mode));
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Reading *reading = state->input;
    Filter *filter = &reading->filter;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &reading->search;
        return 0;
    case OPTION_SYMBOLS:
        if (is_meant_as_directory(text))
            search_options_add_directory(&reading->search, text);
        else
            arguments_names(text, &filter->symbols);
        return 0;
    case 'i':
    case ARGP_KEY_ARG:
        if (reading->input)
            arguments_check(error_new("two inputs: '%s' and '%s'", reading->input, text));
        reading->input = text;
        return 0;
    case 'o':
        reading->output = text;
        return 0;
    case OPTION_INLINE:
    case OPTION_NO_INLINE:
        filter->hides_inlined = key == OPTION_NO_INLINE;
        return 0;
    case OPTION_EVENT:
        reading->event = text;
        return 0;
    case 'c':
        arguments_names(text, &filter->thread_names);
        return 0;
    case OPTION_PIDS:
        arguments_ids("--pid", text, &filter->pids);
        return 0;
    case OPTION_TIDS:
        arguments_ids("--tid", text, &filter->tids);
        return 0;
    case 'C':
        arguments_cpus(text, &filter->cpus);
        return 0;
    case 'd':
        arguments_names(text, &filter->modules);
        return 0;
    case 'S':
        arguments_names(text, &filter->symbols);
        return 0;
    case OPTION_TIME: {
        AUTO_VECTOR TimeSpans spans = {0};
        arguments_check(time_spans_parse(&spans, filter->time = text, (TimeSpan){0}));
        return 0;
    }
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_child children[] = {{.argp = &search_argp}, {0}};
const struct argp reading_argp = {options, parse_option, .children = children};
const struct argp_child reading_children[] = {{.argp = &reading_argp}, {0}};

/* A pipe counts only if something comes through it: scripts often leave an empty one there. */
static bool has_piped_input(Input *input)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode)) && input_peek(input, 1).size;
}

static Error *refuse_own_input(const Reading *reading, int descriptor)
{
    struct stat input, output;
    if (reading->output && fstat(descriptor, &input) == 0 && S_ISREG(input.st_mode) &&
        stat(reading->output, &output) == 0 && input.st_dev == output.st_dev &&
        input.st_ino == output.st_ino)
        return error_new("it is also the output, which would replace it");
    return NULL;
}

static Error *load(Reading *reading)
{
    AUTO(input_deinit) Input input = {.descriptor = STDIN_FILENO};
    const char *path = reading->input;
    if (path ? string_equals(path, "-") : reading->prefers_pipe && has_piped_input(&input))
        return error_prefix(formats_read(&input, &reading->profile), "cannot read standard input");
    path = path ? path : DEFAULT_RECORDING;
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        Error *error = error_system(errno, "cannot read %s", path);
        return reading->input ? error
                              : error_advise(error, "Make one with:  sear record -- COMMAND");
    }
    if (!reading->input)
        say("reading %s", path);
    input_deinit(&input);
    input = (Input){.descriptor = descriptor};
    Error *error = refuse_own_input(reading, descriptor);
    return error_prefix(error ? error : formats_read(&input, &reading->profile), "cannot read %s",
                        path);
}

Error *reading_open_output(Reading *reading)
{
    if (reading->file.stream)
        return NULL;
    return output_file_open(&reading->file, reading->output ? reading->output : "-", 0666);
}

Error *reading_open(Reading *reading)
{
    profile_init(&reading->profile);
    TRY(load(reading));
    if (reading->search.directories.count || reading->search.uses_debuginfod) {
        StringList notices = {0};
        TRY(rename_modules(&reading->profile, &reading->search, &notices));
        say_all("", &notices);
    }
    names_init(&reading->names, &reading->profile);
    return reading_open_output(reading);
}

Error *reading_select_one_event(Reading *reading, CodeMatch match, Selection *selection)
{
    const Profile *profile = &reading->profile;
    int event;
    TRY(selection_find_event(profile, reading->event, &event));
    if (!reading->event && profile->events.count > 1)
        say("showing %s, one of %zu events; --event picks another",
            profile_string(profile, profile->events.items[event].name), profile->events.count);
    return selection_init(selection, &reading->names, &reading->filter, event, match);
}

Error *reading_select(Reading *reading, CodeMatch match, Selection *selection)
{
    if (reading->event)
        return reading_select_one_event(reading, match, selection);
    return selection_init(selection, &reading->names, &reading->filter, ALL_EVENTS, match);
}

void reading_say_caption(const Selection *selection)
{
    AUTO(caption_deinit) Caption caption;
    caption_init(&caption, selection);
    say("%s", caption.summary);
    say_all("warning: ", &caption.warnings);
}

Error *reading_finish(Reading *reading)
{
    TRY(output_file_flush(&reading->file));
    return output_file_publish(&reading->file, false);
}

void reading_deinit(Reading *reading)
{
    output_file_close(&reading->file);
    names_deinit(&reading->names);
    profile_deinit(&reading->profile);
    filter_deinit(&reading->filter);
    string_list_deinit(&reading->search.directories);
}
