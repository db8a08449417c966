#include "cli/record_options.h"

#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/search_options.h"
#include "cli/target_options.h"

enum {
    OPTION_CALL_GRAPH = 0x100,
    OPTION_FILTER,
    OPTION_SYMBOLS,
    OPTION_NO_COMMAND_LINE,
    OPTION_OFF_CPU,
    OPTION_DURATION,
    OPTION_NATIVE_INTERPRETER,
    OPTION_KEEP_CODE
};

static const struct argp_option options[] = {
    {"event", 'e', "EVENT,...", 0,
     "What to sample: cycles by default, or cpu-clock without hardware counters. "
     "Add :u for user space only, :k for the kernel, and :p, :pp, :ppp or :P for precision",
     0},
    {"off-cpu", OPTION_OFF_CPU, nullptr, 0,
     "Record waiting too: where each thread blocks, for how long, and who wakes it", 0},
    {"filter", OPTION_FILTER, "TEST", 0,
     "Keep only the records of the tracepoints just named that pass, as in 'fd == 1'", 0},
    {"delay", 'D', "MS", 0, "Start sampling after so many milliseconds", 0},
    {"duration", OPTION_DURATION, "TIME", 0,
     "Stop after so long, as in 10s; a command is then ended", 0},
    {"branch-any", 'b', nullptr, 0, "Record the branches taken before each sample", 0},
    {"branch-filter", 'j', "KIND,...", 0,
     "The same, for any, any_call, any_ret, call, ind_call, ind_jmp or cond, in u or k", 0},
    {"freq", 'F', "HZ", 0, "Samples a second on each CPU, or max (999)", 0},
    {"count", 'c', "N", 0, "Sample every Nth event, or every N ns of a clock", 0},
    {nullptr, 'g', nullptr, 0, "Whole call stacks, which is the default", 0},
    {"call-graph", OPTION_CALL_GRAPH, "MODE", 0,
     "dwarf for whole stacks, dwarf,BYTES to copy less, fp for frame pointers, lbr, or none", 0},
    {"native-interpreter", OPTION_NATIVE_INTERPRETER, nullptr, 0,
     "Keep the interpreter's own native frames among Python's", 0},
    {"mmap-pages", 'm', "PAGES", 0, "The buffer of each CPU, in pages or as a size such as 8M", 0},
    {"symbols", OPTION_SYMBOLS, "DIR", 0, "Look for debug files here too", 0},
    {"keep-code", OPTION_KEEP_CODE, nullptr, 0,
     "Store the sampled functions' bytes, so that annotate works on any machine", 0},
    {"no-command-line", OPTION_NO_COMMAND_LINE, nullptr, 0,
     "Keep the command's arguments out of the recording", 0},
    {},
};

static void parse_call_graph(CaptureOptions *capture, const char *text)
{
    capture->stacks = STACKS_WHOLE;
    capture->stack_copy_size = 0;
    if (string_starts_with(text, "dwarf,")) {
        uint64_t size =
            arguments_number("--call-graph dwarf", text + strlen("dwarf,"), 8, UINT16_MAX + 1);
        capture->stack_copy_size = (uint32_t)MIN(roundup(size, 8), LARGEST_STACK_COPY);
    } else if (string_equals(text, "fp")) {
        capture->stacks = STACKS_FRAME_POINTERS;
    } else if (string_equals(text, "lbr")) {
        capture->stacks = STACKS_LBR;
    } else if (string_equals(text, "none") || string_equals(text, "no")) {
        capture->stacks = STACKS_NONE;
    } else if (!string_equals(text, "dwarf")) {
        arguments_check(
            error_new("--call-graph takes dwarf, dwarf,BYTES, fp, lbr or none, not '%s'", text));
    }
}

static uint64_t parse_branch_filter(const char *text)
{
    static const struct {
        const char *name;
        uint64_t bit;
    } kinds[] = {{"u", PERF_SAMPLE_BRANCH_USER},
                 {"k", PERF_SAMPLE_BRANCH_KERNEL},
                 {"any", PERF_SAMPLE_BRANCH_ANY},
                 {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
                 {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
                 {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
                 {"call", PERF_SAMPLE_BRANCH_CALL},
                 {"cond", PERF_SAMPLE_BRANCH_COND},
                 {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP}};
    uint64_t filter = 0;
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        uint64_t bit = 0;
        array_each(kind, kinds)
            bit |= string_equals(name, kind->name) ? kind->bit : 0;
        if (!bit)
            arguments_check(error_new("unknown kind of branch '%s'", name));
        filter |= bit;
    }
    return filter & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL ? filter
                                                          : filter | PERF_SAMPLE_BRANCH_ANY;
}

static void check_combination(const CaptureOptions *capture)
{
    if (capture->frequency_hz && capture->period)
        arguments_check(error_new("-F and -c both set the rate: give only one"));
    if (capture->branch_filter && capture->stacks == STACKS_LBR)
        arguments_check(error_new("-b and --call-graph lbr need the same hardware: give only one"));
    if (capture->records_waits && capture->target.cpus.count)
        arguments_check(error_new("a waiting thread is on no CPU, so --off-cpu cannot go with -C"));
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    RecordOptions *record = state->input;
    CaptureOptions *capture = &record->recorder.capture;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &capture->target;
        state->child_inputs[1] = &record->recorder.search;
        return 0;
    case 'e':
        record->latest_events = arguments_events(text, &capture->events);
        break;
    case OPTION_FILTER:
        arguments_filter(text, &capture->events, record->latest_events);
        break;
    case 'b':
    case 'j':
        capture->branch_filter = parse_branch_filter(text ? text : "any");
        break;
    case OPTION_OFF_CPU:
        capture->records_waits = true;
        break;
    case OPTION_KEEP_CODE:
        record->recorder.keeps_code = true;
        break;
    case OPTION_DURATION:
        if (!(record->duration_ns = arguments_duration("--duration", text)))
            arguments_check(error_new("--duration takes a time above 0"));
        break;
    case OPTION_NATIVE_INTERPRETER:
        record->recorder.shows_interpreter = true;
        break;
    case 'D':
        capture->delay_ms = arguments_number("-D", text, 0, INT32_MAX);
        break;
    case 'F':
        capture->frequency_hz =
            string_equals(text, "max") ? UINT64_MAX : arguments_number("-F", text, 1, INT32_MAX);
        break;
    case 'c':
        capture->period = arguments_number("-c", text, 1, INT64_MAX);
        break;
    case 'g':
        capture->stacks = capture->stacks == STACKS_NONE ? STACKS_WHOLE : capture->stacks;
        break;
    case OPTION_CALL_GRAPH:
        parse_call_graph(capture, text);
        break;
    case 'm':
        capture->ring_size = arguments_ring_size(text);
        break;
    case OPTION_SYMBOLS:
        search_options_add_directory(&record->recorder.search, text);
        return 0;
    case OPTION_NO_COMMAND_LINE:
        record->omits_command_line = true;
        break;
    case ARGP_KEY_END:
        check_combination(capture);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    record->was_used = true;
    return 0;
}

static const struct argp_child children[] = {{.argp = &target_argp}, {.argp = &search_argp}, {}};
const struct argp record_argp = {options, parse_option, .children = children};

static const struct argp_option verb_options[] = {
    {"output", 'o', "FILE", 0,
     "Where to write (" DEFAULT_RECORDING "); the one before is kept as FILE.old", 0},
    {"quiet", 'q', nullptr, 0, "Print nothing but errors", 0},
    {},
};

static error_t parse_verb_option(int key, char *text, struct argp_state *state)
{
    RecordOptions *record = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = record;
        return 0;
    case 'o':
        record->output = text;
        return 0;
    case 'q':
        record->is_quiet = true;
        return 0;
    case ARGP_KEY_ARG:
        record->command = arguments_take_command(state);
        return 0;
    case ARGP_KEY_SUCCESS:
        if (!record->command && !record_options_have_target(record))
            arguments_check(error_advise(error_new("nothing to record"),
                                         "Give a command, as in  %s -- ./app,  or -p PID, or -a.",
                                         state->name));
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_child verb_children[] = {{.argp = &record_argp}, {}};
const struct argp record_verb_argp = {
    verb_options, parse_verb_option,
    "[--] COMMAND [ARGUMENT...]\n-p PID|-t TID|-G CGROUP|-a [-- sleep SECONDS]",
    .children = verb_children};

bool record_options_have_target(const RecordOptions *record)
{
    return target_options_given(&record->recorder.capture.target);
}

int record_options_failure_status(const RecordOptions *record)
{
    return record->command ? EXIT_OWN_FAILURE : EXIT_FAILURE;
}

char *record_options_describe(const RecordOptions *record)
{
    if (record_options_have_target(record))
        return target_options_describe(&record->recorder.capture.target);
    return shell_command(record->command, record->omits_command_line ? 1 : SIZE_MAX);
}

void record_options_deinit(RecordOptions *record)
{
    capture_options_deinit(&record->recorder.capture);
    string_list_deinit(&record->recorder.search.directories);
}
