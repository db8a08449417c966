#include "cli/record_options.h"

#include "base/text.h"
#include "cli/arguments.h"
#include "kernel/procfs.h"

#include <ctype.h>

enum { OPTION_CALL_GRAPH = 0x100, OPTION_SYMBOLS, OPTION_NO_COMMAND_LINE };

static const struct argp_option options[] = {
    {"pid", 'p', "PID,...", 0, "Running processes, with their descendants", 0},
    {"event", 'e', "EVENT,...", 0,
     "What to sample: cycles by default, or cpu-clock without hardware counters. "
     "Add :u for user space only, :k for the kernel, and :p, :pp, :ppp or :P for precision",
     0},
    {"freq", 'F', "HZ", 0, "Samples a second on each CPU, or max (999)", 0},
    {"count", 'c', "N", 0, "Sample every Nth event, or every N ns of a clock", 0},
    {NULL, 'g', NULL, 0, "Whole call stacks, which is the default", 0},
    {"call-graph", OPTION_CALL_GRAPH, "MODE", 0,
     "dwarf for whole stacks, dwarf,BYTES to copy less, fp for frame pointers, or none", 0},
    {"mmap-pages", 'm', "PAGES", 0, "The buffer of each CPU, in pages or as a size such as 8M", 0},
    {"symbols", OPTION_SYMBOLS, "DIR", 0, "Look for debug files here too", 0},
    {"no-command-line", OPTION_NO_COMMAND_LINE, NULL, 0,
     "Keep the command's arguments out of the recording", 0},
    {0},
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
    } else if (string_equals(text, "none") || string_equals(text, "no")) {
        capture->stacks = STACKS_NONE;
    } else if (!string_equals(text, "dwarf")) {
        arguments_check(
            error_new("--call-graph takes dwarf, dwarf,BYTES, fp or none, not '%s'", text));
    }
}

static size_t parse_ring_size(const char *text)
{
    const char *units = "BKMG";
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(units, toupper((unsigned char)text[digits])) : NULL;
    AUTO_FREE char *number = string_copy(text);
    if (unit && digits && !text[digits + 1])
        number[digits] = '\0';
    size_t scale = unit ? (size_t)1 << 10 * (unit - units) : (size_t)getpagesize();
    return scale * arguments_number("-m", number, 1, ((size_t)1 << 30) / scale);
}

static void parse_pids(Target *target, const char *text)
{
    size_t first = target->pids.count;
    arguments_ids("-p", text, &target->pids);
    TaskStatus status;
    for (size_t i = first; i < target->pids.count; i++)
        if (procfs_status(target->pids.items[i], &status))
            target->pids.items[i] = status.pid; /* top shows thread ids. */
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    RecordOptions *record = state->input;
    CaptureOptions *capture = &record->recorder.capture;
    switch (key) {
    case 'p':
        parse_pids(&capture->target, text);
        break;
    case 'e':
        arguments_check(event_specs_parse(&capture->events, text));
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
        capture->ring_size = parse_ring_size(text);
        break;
    case OPTION_SYMBOLS:
        arguments_directory("--symbols", text, &record->recorder.search.directories);
        break;
    case OPTION_NO_COMMAND_LINE:
        record->omits_command_line = true;
        break;
    case ARGP_KEY_END:
        if (capture->frequency_hz && capture->period)
            arguments_check(error_new("-F and -c both set the rate: give only one"));
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    record->was_used = true;
    return 0;
}

const struct argp record_argp = {.options = options, .parser = parse_option};

void record_options_take_command(RecordOptions *record, struct argp_state *state)
{
    record->command = &state->argv[state->next - 1];
    state->next = state->argc;
}

bool record_options_have_target(const RecordOptions *record)
{
    return record->recorder.capture.target.pids.count != 0;
}

void record_options_deinit(RecordOptions *record)
{
    capture_options_deinit(&record->recorder.capture);
    string_list_deinit(&record->recorder.search.directories);
}
