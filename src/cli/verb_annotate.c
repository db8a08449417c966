#include "base/spelling.h"
#include "cli/arguments.h"
#include "cli/browsing.h"
#include "cli/messages.h"
#include "cli/verbs.h"
#include "view/json.h"

typedef struct Annotate {
    Reading reading;
    CodeFinder finder;
    ListingOptions view;
    double percent_limit;
    bool is_text, is_json, shows_counts;
} Annotate;

enum {
    OPTION_STDIO = 0x300,
    OPTION_JSON,
    OPTION_SOURCE_ONLY,
    OPTION_NO_SOURCE,
    OPTION_SOURCE,
    OPTION_TRUST,
    OPTION_LIMIT
};

static const struct argp_option options[] = {
    {"symbol", 's', "NAME", 0, "The function, which may be an inlined one", 0},
    {"stdio", OPTION_STDIO, nullptr, 0, "Print text, even on a terminal", 0},
    {"stdio2", 0, nullptr, OPTION_ALIAS | OPTION_HIDDEN, nullptr, 0},
    {"json", OPTION_JSON, nullptr, 0, "Print JSON", 0},
    {"disassembler-style", 'M', "STYLE", 0, "att or intel", 0},
    {"source-only", OPTION_SOURCE_ONLY, nullptr, 0, "Add the shares up by source line", 0},
    {"no-source", OPTION_NO_SOURCE, nullptr, 0, "Instructions alone", 0},
    {"source", OPTION_SOURCE, nullptr, OPTION_HIDDEN, nullptr, 0},
    {"trust-source", OPTION_TRUST, nullptr, 0,
     "Show source files even if they are newer than the program", 0},
    {"show-nr-samples", 'n', nullptr, 0, "Print counts in place of shares", 0},
    {"percent-limit", OPTION_LIMIT, "PERCENT", 0,
     "With no function named, leave out lighter ones (1)", 0},
    {"vmlinux", 'k', "FILE", 0, "The kernel's image", 0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Annotate *annotate = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &annotate->reading;
    else if (key == ARGP_KEY_ARG || key == 's')
        arguments_names(text, &annotate->reading.filter.symbols);
    else if (key == 'M' && (string_equals(text, "intel") || string_equals(text, "att")))
        annotate->view.is_intel_syntax = *text == 'i';
    else if (key == 'M')
        arguments_check(error_new("-M takes att or intel, not '%s'", text));
    else if (key == OPTION_SOURCE_ONLY || key == OPTION_NO_SOURCE || key == OPTION_SOURCE)
        annotate->view.mode = key == OPTION_SOURCE      ? LISTING_BOTH
                              : key == OPTION_NO_SOURCE ? LISTING_INSTRUCTIONS
                                                        : LISTING_SOURCE;
    else if (key == OPTION_LIMIT)
        annotate->percent_limit = arguments_decimal("--percent-limit", text, 100);
    else if (key == 'k')
        annotate->finder.kernel_image = text;
    else if (key == OPTION_STDIO || key == OPTION_JSON || key == OPTION_TRUST || key == 'n')
        *(key == OPTION_STDIO  ? &annotate->is_text
          : key == OPTION_JSON ? &annotate->is_json
          : key == 'n'         ? &annotate->shows_counts
                               : &annotate->view.trusts_source) = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static Error *nothing_to_annotate(const Reading *reading, bool is_known)
{
    if (!reading->filter.symbols.count)
        return error_new("there are no samples to annotate");
    Spelling spelling = {.word = reading->filter.symbols.items[0]};
    if (is_known)
        return error_new("no sample was taken in %s itself, only in what it calls", spelling.word);
    for (FunctionId id = 1; id < reading->profile.functions.count; id++)
        spelling_consider(&spelling, names_function(&reading->names, id));
    AUTO_FREE char *suggestion = spelling_finish(&spelling);
    return error_advise(
        error_new("the recording has no function '%s'", spelling.word), "%s",
        suggestion ? suggestion : "sear report lists those that it has; a file is named with -i.");
}

static Error *choose_functions(const Annotate *annotate, const Selection *selection,
                               FunctionWeights *functions)
{
    const Reading *reading = &annotate->reading;
    AUTO_FREE bool *wanted = NEW_ARRAY(bool, reading->profile.functions.count);
    bool is_known = false;
    for (FunctionId id = 1; id < reading->profile.functions.count; id++)
        is_known |= wanted[id] = filter_accepts_function(&reading->filter, &reading->names, id);
    annotation_list_functions(functions, selection, wanted);
    while (!reading->filter.symbols.count && functions->count > 1 &&
           percent(vector_last(functions).weight.period, selection->weight.period) <
               annotate->percent_limit)
        functions->count--;
    return functions->count ? nullptr : nothing_to_annotate(reading, is_known);
}

static Error *print_function(Annotate *annotate, const Selection *selection, FunctionId function,
                             json_t *all)
{
    AUTO(annotation_deinit) Annotation annotation;
    TRY(annotation_init(&annotation, selection, function, &annotate->finder,
                        annotate->view.is_intel_syntax));
    json_array_append_new(all, annotate->is_json ? annotation_json(&annotation) : json_null());
    if (annotate->is_json)
        return nullptr;
    AUTO(listing_deinit) Listing listing;
    listing_init(&listing, &annotation, &annotate->view);
    listing_print(
        annotate->reading.file.stream, &listing, &annotation,
        names_string(selection->names, selection->profile->events.items[selection->event].name),
        annotate->shows_counts);
    return nullptr;
}

/* One that cannot be shown is no reason to hold back the others. */
static Error *print_functions(Annotate *annotate, const Selection *selection,
                              const FunctionWeights *functions)
{
    json_auto_t *all = json_array();
    vector_each(row, functions) {
        Error *error = print_function(annotate, selection, row->function, all);
        if (error && row == &vector_last(functions) && !json_array_size(all))
            return error;
        say_error(error, 0);
    }
    if (annotate->is_json)
        json_print(annotate->reading.file.stream, json_pack("{sO}", "functions", all));
    TRY(reading_finish(&annotate->reading));
    reading_say_caption(selection);
    say("%s", SKID_NOTE);
    return nullptr;
}

static Error *run(Annotate *annotate)
{
    Reading *reading = &annotate->reading;
    if (!reading->views.view && !reading->event)
        reading->views.view = VIEW_CPU;
    bool browses = !annotate->is_text && !annotate->is_json && browsing_is_possible(reading);
    if (browses)
        browsing_prepare(reading);
    TRY(reading_open(reading));
    AUTO(selection_deinit) Selection selection = {};
    TRY(reading_select_one_event(reading, MATCH_NO_FRAME, &selection));
    AUTO_VECTOR FunctionWeights functions = {};
    TRY(choose_functions(annotate, &selection, &functions));
    if (!browses)
        return print_functions(annotate, &selection, &functions);
    /* With none named, the hottest may be one that cannot be shown, so it starts from the table. */
    FunctionId first = reading->filter.symbols.count ? functions.items[0].function : 0;
    string_list_deinit(&reading->filter.symbols);
    Browser browser = {"annotate", .sort = "dso,symbol",
                       .code = {&annotate->finder, .options = annotate->view}};
    return browsing_run(&browser, reading, first);
}

int verb_annotate(int argc, char **argv)
{
    static const struct argp argp = {
        options, parse_option, "[FUNCTION]",
        "Show a function's source and instructions, each with its share of the samples.",
        .children = reading_children};
    Annotate annotate = {.finder.search = &annotate.reading.search, .percent_limit = 1};
    arguments_parse(&argp, argc, argv, &annotate);
    Error *error = run(&annotate);
    code_finder_deinit(&annotate.finder);
    reading_deinit(&annotate.reading);
    return say_error(error, EXIT_FAILURE);
}
