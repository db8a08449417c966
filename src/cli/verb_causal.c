#include "base/output_file.h"
#include "cli/arguments.h"
#include "cli/causal_running.h"
#include "cli/messages.h"
#include "cli/verbs.h"
#include "view/causal_report.h"
#include "view/json.h"

typedef struct CausalReading {
    StringList inputs;
    const char *output, *point;
    bool is_json, is_full;
} CausalReading;

enum { OPTION_JSON = 0x300, OPTION_FULL, OPTION_POINT };

static const struct argp_option options[] = {
    {"input", 'i', "FILE", 0,
     "Experiments, sear's or Coz's (" DEFAULT_EXPERIMENTS "); several add up", 0},
    {"output", 'o', "FILE", 0,
     "Where to write; a name that ends in .html gets a page with every curve", 0},
    {"point", OPTION_POINT, "NAME", 0, "The progress point (the busiest)", 0},
    {"full", OPTION_FULL, nullptr, 0, "Every site and curve", 0},
    {"json", OPTION_JSON, nullptr, 0, "Print JSON", 0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    CausalReading *reading = state->input;
    if (key == 'i' || key == ARGP_KEY_ARG)
        vector_push(&reading->inputs, string_copy(text));
    else if (key == 'o' || key == OPTION_POINT)
        *(key == 'o' ? &reading->output : &reading->point) = text;
    else if (key == OPTION_JSON || key == OPTION_FULL)
        *(key == OPTION_JSON ? &reading->is_json : &reading->is_full) = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static Error *load(CausalReading *reading, Results *results)
{
    static const char *const defaults[] = {DEFAULT_EXPERIMENTS, "profile.coz", "profile.jsonl"};
    array_each(name, defaults)
        if (!reading->inputs.count && access(*name, F_OK) == 0)
            vector_push(&reading->inputs, string_copy(*name));
    if (!reading->inputs.count)
        vector_push(&reading->inputs, string_copy(DEFAULT_EXPERIMENTS));
    vector_each(path, &reading->inputs)
        TRY(causal_load(*path, reading->output, results, nullptr));
    return results->points.count ? nullptr
                                 : error_new("there are no experiments with a progress point in %s",
                                             reading->inputs.items[0]);
}

static Error *report(CausalReading *reading)
{
    AUTO(results_deinit) Results results = {};
    TRY(load(reading, &results));
    uint32_t point = estimates_point_named(&results, reading->point);
    uint32_t busiest = estimates_point_named(&results, nullptr);
    if (busiest >= results.points.count || !results.points.items)
        return error_new("no experiment has a progress point");
    if (point == results.points.count)
        return error_new("there is no point named '%s'; the busiest is %s", reading->point,
                         results.points.items[busiest].name);
    AUTO(causal_report_deinit) CausalReport report;
    causal_report_init(&report, &results, point);
    if (!report.estimates.count)
        return error_advise(error_new("no site has been tried both with a speed-up and without"),
                            "Run for longer; runs add up.");
    AUTO(output_file_close) OutputFile file;
    TRY(output_file_open(&file, reading->output, 0666));
    if (reading->is_json)
        json_print(file.stream, causal_report_json(&report));
    else if (string_ends_with(reading->output, ".html"))
        causal_page_print(file.stream, &report);
    else
        causal_report_print(file.stream, &report, reading->is_full);
    TRY(output_file_flush(&file));
    return output_file_publish(&file, false);
}

int verb_causal(int argc, char **argv)
{
    static const char *const actions[] = {"run", "report", nullptr};
    static const struct argp argp = {options, parse_option, "[FILE...]",
                                     "Rank the sites by what speeding each up would gain.",
                                     .children = nullptr};
    if (!arguments_take_action(argc, argv, actions))
        return causal_run(argc - 1, argv + 1);
    CausalReading reading = {.output = "-"};
    arguments_parse(&argp, argc - 1, argv + 1, &reading);
    Error *error = report(&reading);
    string_list_deinit(&reading.inputs);
    return say_error(error, EXIT_FAILURE);
}
