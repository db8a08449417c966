/* mem and c2c record alike, and read the same recording in two ways. */
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/recording.h"
#include "cli/verbs.h"
#include "view/json.h"
#include "view/memory_report.h"
#include "view/sharing_report.h"

enum { OPTION_LATENCY = 0x300, OPTION_ESTIMATE, OPTION_STDIO, OPTION_JSON, OPTION_FULL };

static bool parse_kinds(unsigned *skipped, const char *text)
{
    bool is_load = string_equals(text, "load"), is_store = string_equals(text, "store");
    if (is_load || is_store || string_equals(text, "load,store") ||
        string_equals(text, "store,load")) {
        *skipped = is_store ? ACCESS_READS : is_load ? ACCESS_WRITES : 0;
        return true;
    }
    return false;
}

static error_t parse_record_option(int key, char *text, struct argp_state *state)
{
    RecordOptions *record = state->input;
    CaptureOptions *capture = &record->recorder.capture;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = record;
    else if (key == OPTION_LATENCY || key == 'l')
        capture->memory.least_latency = (uint32_t)arguments_number("--ldlat", text, 1, UINT16_MAX);
    else if (key == OPTION_ESTIMATE)
        capture->accesses = ACCESSES_ESTIMATED;
    else if (key != 't')
        return ARGP_ERR_UNKNOWN;
    else if (!parse_kinds(&capture->memory.skipped, text))
        arguments_ids("-t, unless it is load or store,", text, &capture->target.tids);
    return 0;
}

static int record(const char *verb, int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"type", 't', "KIND", 0, "Only load or store. A number is a thread's id, as in record", 0},
        {"ldlat", 'l', "CYCLES", 0, "Only loads that take at least so long (30 on Intel)", 0},
        {"estimate", OPTION_ESTIMATE, nullptr, 0, "Use timer samples, even if there is PEBS or IBS",
         0},
        {}};
    static const struct argp_child children[] = {{.argp = &record_verb_argp}, {}};
    static const struct argp argp = {options, parse_record_option, nullptr,
                                     "Sample loads and stores with their addresses: by PEBS or "
                                     "IBS, or else estimated from timer samples.",
                                     .children = children};
    AUTO_FREE char *next = string_format("%s report", verb);
    AUTO(record_options_deinit)
    RecordOptions options_given = {
        .output = DEFAULT_RECORDING,
        .next_verb = next,
        .recorder.capture.accesses = ACCESSES_BEST,
        /* An access is made by a native instruction, which must stay on top. */
        .recorder.shows_interpreter = true};
    arguments_parse(&argp, argc, argv, &options_given);
    if (string_ends_with(options_given.output, ".data"))
        arguments_check(
            error_new("accesses are not written in perf's format; give a name that ends in .sear"));
    return recording_run(&options_given, false).exit_status;
}

typedef struct MemoryVerb {
    const char *verb;
    Reading reading;
    MemoryReport view;
    unsigned skipped;
    bool is_json;
} MemoryVerb;

static error_t parse_report_option(int key, char *text, struct argp_state *state)
{
    MemoryVerb *verb = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &verb->reading;
    else if (key == 's')
        arguments_check(memory_report_check(verb->view.sort = text));
    else if (key == 't' && !parse_kinds(&verb->skipped, text))
        arguments_check(error_new("-t takes load or store, not '%s'", text));
    else if (key == OPTION_JSON || key == OPTION_FULL)
        *(key == OPTION_JSON ? &verb->is_json : &verb->view.is_full) = true;
    else if (key != OPTION_STDIO && key != 't')
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void print(MemoryVerb *verb, const AccessList *accesses)
{
    FILE *out = verb->reading.file.stream;
    Names *names = &verb->reading.names;
    AUTO(shared_lines_deinit) SharedLines lines = {};
    bool is_mem = string_equals(verb->verb, "mem");
    if (!is_mem)
        shared_lines_find(&lines, names->profile, accesses);
    if (verb->is_json)
        json_print(out, is_mem ? memory_report_json(names, accesses, &verb->view)
                               : sharing_report_json(names, accesses, &lines));
    else if (is_mem)
        memory_report_print(out, names, accesses, &verb->view);
    else
        sharing_report_print(out, names, accesses, &lines, verb->view.is_full);
}

static Error *run_report(MemoryVerb *verb)
{
    Reading *reading = &verb->reading;
    reading->views.view = reading->views.view ? reading->views.view : VIEW_CPU;
    reading->keeps_all_events = true;
    TRY(reading_open(reading));
    AUTO(selection_deinit) Selection selection = {};
    TRY(reading_select(reading, MATCH_TOP_FRAME, &selection));
    AUTO(access_list_deinit) AccessList accesses;
    TRY(access_list_init(&accesses, &reading->profile, &selection.samples,
                         (ACCESS_READS | ACCESS_WRITES) & ~verb->skipped));
    if (!accesses.items.count && !accesses.is_estimated)
        return error_advise(error_new("the recording has no samples of memory accesses"),
                            "Make one with  sear %s record -- COMMAND.", verb->verb);
    print(verb, &accesses);
    TRY(reading_finish(reading));
    reading_say_caption(&selection);
    return nullptr;
}

static int report(const char *name, int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"sort", 's', "KEY,...", 0,
         "One table, by mem, latency, local_weight, tlb, locked, type, symbol, dso, instruction, "
         "data, object, addr or comm",
         0},
        {"type", 't', "KIND", 0, "Only load or store", 0},
        {"full", OPTION_FULL, nullptr, 0, "Every row, and not only the heaviest", 0},
        {"json", OPTION_JSON, nullptr, 0, "Print JSON", 0},
        {"stdio", OPTION_STDIO, nullptr, OPTION_HIDDEN, nullptr, 0},
        {}};
    bool is_mem = string_equals(name, "mem");
    const struct argp argp = {
        is_mem ? options : options + 2, parse_report_option, "[FILE]",
        is_mem
            ? "Show where loads and stores wait: by cache level, latency, TLB, code and data."
            : "Show the cache lines that threads fight over, and whether they use the same bytes.",
        .children = reading_children};
    MemoryVerb verb = {.verb = name};
    arguments_parse(&argp, argc, argv, &verb);
    Error *error = run_report(&verb);
    reading_deinit(&verb.reading);
    return say_error(error, EXIT_FAILURE);
}

int verb_mem(int argc, char **argv)
{
    static const char *const actions[] = {"record", "report", nullptr};
    const char *verb = argv[0];
    return arguments_take_action(argc, argv, actions) ? report(verb, argc - 1, argv + 1)
                                                      : record(verb, argc - 1, argv + 1);
}
