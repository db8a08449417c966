#include "cli/reading.h"

#include "analysis/time_filter.h"
#include "cli/arguments.h"
#include "cli/loading.h"
#include "cli/messages.h"
#include "cli/record_options.h"
#include "cli/search_options.h"
#include "view/caption.h"
#include "view/folded.h"

#include <sys/stat.h>

enum {
    OPTION_PIDS = 0x200,
    OPTION_TIDS,
    OPTION_TIME,
    OPTION_LABEL,
    OPTION_DIFFERENTIAL,
    OPTION_SYMBOLS,
    OPTION_EVENT,
    OPTION_INLINE,
    OPTION_NO_INLINE
};

static const struct argp_option options[] = {
    {"input", 'i', "FILE", 0,
     "The profile, in any format (the newer of " DEFAULT_RECORDING
     " and perf.data); - is standard input",
     0},
    {"output", 'o', "FILE", 0, "Where to write, in place of standard output", 0},
    {"no-inline", OPTION_NO_INLINE, nullptr, 0, "Count inlined functions as part of their callers",
     0},
    {"differential", OPTION_DIFFERENTIAL, nullptr, 0,
     "Folded lines end in two weights: the events before and after", 0},
    {"inline", OPTION_INLINE, nullptr, OPTION_HIDDEN, nullptr, 0},
    {nullptr, 0, nullptr, 0, "Which samples:", 5},
    {"event", OPTION_EVENT, "NAME", 0, "Of this event", 0},
    {"label", OPTION_LABEL, "NAME=VALUE", 0,
     "With one of these fields, such as a merged profile's host or run", 0},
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
    {},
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
        state->child_inputs[1] = &reading->views;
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
    case OPTION_DIFFERENTIAL:
        reading->is_differential = true;
        return 0;
    case OPTION_LABEL:
        vector_push(&filter->labels, string_copy(text));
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
        AUTO_VECTOR TimeSpans spans = {};
        arguments_check(time_spans_parse(&spans, filter->time = text, (TimeSpan){}));
        return 0;
    }
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_child children[] = {{.argp = &search_argp}, {.argp = &view_argp}, {}};
const struct argp reading_argp = {options, parse_option, .children = children};
const struct argp_child reading_children[] = {{.argp = &reading_argp}, {}};

Error *reading_load(const Reading *reading, const char *path, Profile *profile)
{
    Loading loading = {path,
                       reading->replaces_input ? nullptr : reading->output,
                       reading->prefers_pipe,
                       {&reading->search, reading->is_differential}};
    return loading_run(&loading, profile);
}

Error *reading_open_output(Reading *reading)
{
    if (reading->file.stream)
        return nullptr;
    return output_file_open(&reading->file, reading->output ? reading->output : "-",
                            reading->is_private ? 0600 : 0666);
}

Error *reading_settle(Reading *reading)
{
    reading->keeps_all_events &= !reading->event;
    TRY(view_options_apply(&reading->views, &reading->profile, &reading->filter, &reading->event));
    if (reading->names_by_address)
        folded_name_by_address(&reading->profile);
    names_init(&reading->names, &reading->profile);
    return nullptr;
}

Error *reading_open(Reading *reading)
{
    TRY(reading_load(reading, reading->input, &reading->profile));
    TRY(reading_settle(reading));
    return reading_open_output(reading);
}

Error *reading_select_one_event(Reading *reading, CodeMatch match, Selection *selection)
{
    const Profile *profile = &reading->profile;
    int event;
    TRY(selection_find_event(profile, reading->event, &event));
    size_t others = 0;
    for (size_t i = 0; i < profile->samples.count && profile->events.count > 1 && !others; i++)
        others += profile->samples.items[i].event != event;
    if (!reading->event && others)
        say("showing %s, one of %zu events; --event picks another",
            profile_string(profile, profile->events.items[event].name), profile->events.count);
    return selection_init(selection, &reading->names, &reading->filter, event, match);
}

Error *reading_select(Reading *reading, CodeMatch match, Selection *selection)
{
    if (reading->event && !reading->keeps_all_events)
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

Error *reading_export(Reading *reading, const ExportFormat *format, bool is_quiet)
{
    if (format->is_binary && isatty(fileno(reading->file.stream)))
        return error_new(
            "that format is binary, and the output is a terminal; name a file with -o");
    AUTO(selection_deinit) Selection selection = {};
    TRY((format->holds_all_events ? reading_select : reading_select_one_event)(
        reading, MATCH_ANY_FRAME, &selection));
    export_write(format, reading->file.stream, &selection);
    TRY(reading_finish(reading));
    if (!is_quiet)
        reading_say_caption(&selection);
    return nullptr;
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
