#include "base/clock.h"
#include "cli/arguments.h"
#include "cli/drawing.h"
#include "cli/loading.h"
#include "cli/messages.h"
#include "cli/recording.h"
#include "cli/verbs.h"
#include "counters/counters.h"
#include "kernel/cgroup.h"
#include "view/json.h"
#include "view/verdict_text.h"

#include <math.h>

#define PAGE_NAME "why.html"

enum { USUAL_SECONDS = 10, FREQUENCY_HZ = 1999 };

typedef struct Why {
    RecordOptions record;
    const char *input, *output;
    bool is_json;

    CountingOptions counting;
    Counters *counters; /* null where there are none */
    char *cgroup;       /* may be null */
    RunCounts counts;
    Reading reading; /* its output is the page */
} Why;

enum { OPTION_JSON = 0x300 };

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Where to write the answer, in place of standard output", 0},
    {"input", 'i', "FILE", 0, "Judge a recording that was made with --off-cpu", 0},
    {"json", OPTION_JSON, nullptr, 0, "Print JSON", 0},
    {"quiet", 'q', nullptr, 0, "Print nothing but the answer and errors", 0},
    {},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Why *why = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &why->record;
    else if (key == ARGP_KEY_ARG)
        why->record.command = arguments_take_command(state);
    else if (key == 'o' || key == 'i')
        *(key == 'o' ? &why->output : &why->input) = text;
    else if (key == OPTION_JSON || key == 'q')
        *(key == 'q' ? &why->record.is_quiet : &why->is_json) = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* The verdict can do without counters, and says so. */
static void start_counting(void *context, const Target *target)
{
    Why *why = context;
    why->counting.target = *target;
    why->counting.starts_at_exec = target->child;
    AUTO(string_list_deinit) StringList notices = {};
    Error *error = counters_open(&why->counting, &notices, &why->counters);
    if (!error)
        counters_start(why->counters);
    error_destroy(error);
    uint32_t pid = target->child        ? target->child
                   : target->pids.count ? target->pids.items[0]
                   : target->tids.count ? target->tids.items[0]
                                        : 0;
    why->cgroup = target->cgroups.count ? string_copy(target->cgroups.items[0])
                  : pid                 ? cgroup_of_process(pid)
                                        : nullptr;
    why->counts.throttled_ns = why->cgroup ? cgroup_throttled_ns(why->cgroup) : 0;
}

static void stop_counting(Why *why)
{
    AUTO(tally_deinit) Tally tally = {.events = &why->counting.events};
    if (why->counters) {
        counters_read(why->counters, 0, nullptr, &tally);
        double rate = tally_total(&tally, "instructions") / tally_total(&tally, "cycles");
        why->counts.instructions_per_cycle = isfinite(rate) ? rate : 0;
    }
    uint64_t throttled_ns = why->cgroup ? cgroup_throttled_ns(why->cgroup) : 0;
    why->counts.throttled_ns = throttled_ns - MIN(why->counts.throttled_ns, throttled_ns);
}

static RecordingResult record(Why *why, const OutputFile *answer)
{
    RecordOptions *record = &why->record;
    CaptureOptions *capture = &record->recorder.capture;
    if (capture->events.count || capture->target.cpus.count)
        arguments_check(
            error_new("why picks its own events on every CPU, so it cannot go with -e or -C"));
    arguments_events("cpu-clock,page-faults/period=127/", &capture->events);
    arguments_events("cycles,instructions", &why->counting.events);
    capture->records_waits = true;
    capture->accesses = ACCESSES_ESTIMATED;
    capture->frequency_hz =
        capture->frequency_hz || capture->period ? capture->frequency_hz : FREQUENCY_HZ;
    record->duration_ns = record->duration_ns || record->command ? record->duration_ns
                                                                 : USUAL_SECONDS * NS_PER_SECOND;
    record->keeps_stdout_clean = why->is_json && answer->is_standard_output;
    record->hides_notices = true;
    record->on_start = start_counting;
    record->context = why;
    RecordingResult result = recording_run(record, true);
    stop_counting(why);
    return result;
}

/* A new string. */
static char *next_command(const Why *why, const Verdict *verdict, Names *names)
{
    const Expense *culprit = verdict_culprit(verdict);
    AUTO_FREE char *file = shell_quoted(why->input);
    AUTO_FREE char *input = string_equals(why->input, DEFAULT_RECORDING)
                                ? string_copy("")
                                : string_format(" -i %s", file);
    AUTO_FREE char *function =
        shell_quoted(culprit ? names_function(names, culprit->real_function) : "");
    const RecordOptions *record = &why->record;
    AUTO_FREE char *command =
        record->command && !record_options_have_target(record) && !record->omits_command_line
            ? shell_command(record->command, SIZE_MAX)
            : nullptr;
    switch (verdict->spending) {
    case SPENT_COMPUTING:
        return culprit && !culprit->leaf && culprit->location
                   ? string_format("sear annotate%s %s", input, function)
                   : string_format("sear report%s --view cpu", input);
    case SPENT_IN_KERNEL:
        if (verdict->account.fault_ns > verdict->account.ns[SPENT_IN_KERNEL] / 2)
            return string_format("sear report%s --event page-faults", input);
        return command ? string_format("%ssear trace -s -- %s",
                                       verdict->account.sees_kernel ? "" : "sudo ", command)
                       : string_format("sear report%s --view cpu", input);
    case SPENT_ON_MEMORY:
        return string_format("sear %s report%s",
                             verdict->evidence == MEMORY_SHARED_LINE ? "c2c" : "mem", input);
    case SPENT_BLOCKED:
        return string_format("sear report%s --view %s", input,
                             verdict->held_by_function ? "waker" : "off-cpu");
    default:
        return string_format("sear report%s --waits", input);
    }
}

/* Prints the answer, and gives its text. */
static Error *judge(Why *why, FILE *out, char **text)
{
    Reading *reading = &why->reading;
    Loading loading = {why->input, why->output, .options.search = &reading->search};
    TRY(loading_run(&loading, &reading->profile));
    AUTO(names_deinit) Names names;
    names_init(&names, &reading->profile);
    AUTO(verdict_deinit) Verdict verdict;
    TRY(verdict_init(&verdict, &names, why->counts));
    AUTO_FREE char *raw = next_command(why, &verdict, &names);
    AUTO_FREE char *next = text_printable(raw);
    *text = verdict_text(&verdict, &names, next);
    if (why->is_json)
        json_print(out, verdict_json(&verdict, &names, next));
    else
        fputs(*text, out);
    return nullptr;
}

static Error *draw(Why *why, const char *text)
{
    Reading *reading = &why->reading;
    TRY(reading_open_output(reading));
    TRY(reading_settle(reading));
    Drawing drawing = {.view = FLAME_DEFAULTS};
    drawing.view.verdict = text;
    TRY(drawing_run(&drawing, reading, true));
    if (!why->record.is_quiet)
        say("%s has this with the flame graph", reading->output);
    return nullptr;
}

/* Neither the answer nor the page is held back because the other could not be written. */
static int answer(Why *why, OutputFile *file, bool needs_page)
{
    int failure = record_options_failure_status(&why->record);
    survive_closed_pipes();
    AUTO_FREE char *text = nullptr;
    if (say_error(judge(why, file->stream, &text), failure))
        return failure;
    Error *error = output_file_flush(file);
    int status = say_printing_error(error ? error : output_file_publish(file, false), failure);
    error = draw(why, text);
    if (!needs_page)
        error = error_prefix(error, "warning: there is no page");
    return say_error(error, failure) && needs_page ? failure : status;
}

static int run(Why *why)
{
    bool records = why->record.command || record_options_have_target(&why->record),
         needs_page = drawing_is_page(why->output);
    if (records == (why->input != nullptr) || (!records && why->record.was_used))
        arguments_check(
            error_advise(error_new(why->input ? "give a recording or something to record, not both"
                                              : "nothing to look at"),
                         "Give a command, as in  sear why -- ./app,  or -p PID."));
    /* A page that was not asked for tells others no more than the recording does. */
    why->reading = (Reading){.output = needs_page ? why->output : PAGE_NAME,
                             .views.other_views = ~0U,
                             .keeps_all_events = true,
                             .is_private = !needs_page};
    why->output = needs_page ? "-" : why->output;
    if (!records) {
        why->reading.search = why->record.recorder.search;
        why->record.recorder.search = (DebugSearch){};
    }
    AUTO(output_file_close) OutputFile file;
    Error *error = output_file_open(&file, why->output, 0666);
    if (error || (needs_page && (error = reading_open_output(&why->reading))))
        return say_error(error, record_options_failure_status(&why->record));
    RecordingResult result = records ? record(why, &file) : (RecordingResult){0, true};
    why->input = records ? why->record.output : why->input;
    int status = result.is_written ? answer(why, &file, needs_page) : 0;
    return status ? status : result.exit_status;
}

int verb_why(int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &record_argp}, {}};
    static const struct argp argp = {
        options, parse_option, "[--] COMMAND [ARGUMENT...]\n-p PID|-t TID|-G CGROUP|-a",
        "Run a command once, or watch a process for ten seconds, and say what holds it up. The "
        "recording is kept as " DEFAULT_RECORDING ", and its page as " PAGE_NAME ".",
        .children = children};
    Why why = {.record.output = DEFAULT_RECORDING, .output = "-"};
    arguments_parse(&argp, argc, argv, &why);
    int status = run(&why);
    reading_deinit(&why.reading);
    counters_destroy(why.counters);
    event_specs_deinit(&why.counting.events);
    record_options_deinit(&why.record);
    free(why.cgroup);
    return status;
}
