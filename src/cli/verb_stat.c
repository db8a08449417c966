#include "base/buffer.h"
#include "base/output_file.h"
#include "cli/messages.h"
#include "cli/stat_options.h"
#include "cli/target_options.h"
#include "cli/verbs.h"
#include "counters/advice.h"
#include "kernel/event_names.h"
#include "view/contrast_table.h"
#include "view/paragraph.h"

#include <errno.h>
#include <fcntl.h>

static void describe_ids(Buffer *text, const char *kind, const IdList *ids)
{
    vector_each(id, ids)
        buffer_format(text, "%s%u%s", id == ids->items ? kind : ",", *id,
                      id == &vector_last(ids) ? "'" : "");
}

static char *describe_subject(const StatOptions *stat)
{
    const Target *target = &stat->counting.options.target;
    Buffer text = {};
    describe_ids(&text, "process id '", &target->pids);
    describe_ids(&text, text.count ? " and thread id '" : "thread id '", &target->tids);
    if (!text.count)
        describe_ids(&text, "'CPU(s) ", &target->cpus);
    if (!text.count && target_options_given(target))
        BUFFER_PUT(&text, "'system wide'");
    for (char **word = target_options_given(target) ? nullptr : stat->command; word && *word;
         word++)
        BUFFER_PUT(&text, word == stat->command ? "'" : " ", *word, word[1] ? "" : "'");
    return buffer_string(&text);
}

static void explain_gaps(const StatOptions *stat, const Tally *tally, StringList *lines)
{
    bool has_hardware = false, lacks_hardware = false, is_starved = false;
    for (size_t event = 0; event < tally->shown_count; event++) {
        const Count *count = tally_count(tally, 0, event);
        uint32_t type = tally->events->items[event].attr.type;
        if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW)
            *(count->is_supported ? &has_hardware : &lacks_hardware) = true;
        is_starved |= count->enabled_ns && !count->runs;
    }
    if (lacks_hardware && !has_hardware)
        vector_push(lines,
                    string_format("No hardware counter could be opened%s; sear doctor says why",
                                  stat->topdown.level ? ", and top-down needs them" : ""));
    if (is_starved)
        vector_push(lines, string_copy("Some events never had a counter: run for longer, ask for "
                                       "fewer, or make their group smaller"));
}

static void read_out(const StatOptions *stat, const Tally *tally)
{
    FILE *out = stat->counting.view.out;
    AUTO(string_list_deinit) StringList lines = {};
    CpuModel cpu = cpu_model_read();
    bool is_watched = isatty(fileno(out));
    if (is_watched)
        advice_give(tally, &stat->topdown, &cpu, stat->counting.options.target.is_everything,
                    &lines);
    if (is_watched || stat->topdown.level)
        explain_gaps(stat, tally, &lines);
    vector_each(line, &lines)
        paragraph_print(out, " > ", *line);
    fputs(lines.count ? "\n" : "", out);
}

static Error *count_runs(StatOptions *stat)
{
    Counting *counting = &stat->counting;
    AUTO(tally_deinit) Tally tally = {&counting->options.events, .shown_count = stat->shown_count};
    Error *error;
    int worst_status = 0;
    do {
        error = counting_run(counting, stat->command, &tally);
        worst_status = counting->exit_status ? counting->exit_status : worst_status;
    } while (!error && !counting->supervisor.was_interrupted && !counting->interval_ms &&
             tally.runs != stat->repeats);
    counting->exit_status = worst_status;
    AUTO_FREE char *subject = describe_subject(stat);
    if (tally.runs)
        counts_print(&counting->view, &tally, subject);
    if (tally.runs && counts_are_text(&counting->view))
        read_out(stat, &tally);
    return error;
}

static Error *run_side(StatOptions *stat, int side, Tally *tally)
{
    Counting *counting = &stat->counting;
    TRY(counting_run(counting, (char *[]){"sh", "-c", stat->compared[side], nullptr}, tally));
    if (counting->supervisor.was_interrupted || counting->exit_status) {
        counting->exit_status = counting->exit_status ? counting->exit_status : 128 + SIGINT;
        return error_new("'%s' did not succeed, so there is nothing to compare",
                         stat->compared[side]);
    }
    return nullptr;
}

/* Counts that nobody asked for, such as 2 context switches against 3, would trip it for nothing. */
static bool is_gated(const StatOptions *stat, size_t index)
{
    const struct perf_event_attr *attr = &stat->counting.options.events.items[index].attr;
    return index < stat->named_count || event_is_clock(attr) ||
           (attr->type == EVENT_TYPE_TOOL &&
            (attr->config == TOOL_ELAPSED || attr->config == TOOL_PEAK_MEMORY));
}

static Error *compare(StatOptions *stat)
{
    Counting *counting = &stat->counting;
    const Tally empty = {&counting->options.events, .shown_count = stat->shown_count};
    AUTO(tally_deinit) Tally warm_up = empty, before = empty, after = empty;
    TRY(run_side(stat, BEFORE, &warm_up));
    TRY(run_side(stat, AFTER, &warm_up));
    for (unsigned turn = 0; turn < 2 * stat->repeats; turn++)
        TRY(run_side(stat, side_of_turn(turn), side_of_turn(turn) == BEFORE ? &before : &after));
    AUTO_VECTOR Contrast contrast;
    contrast_init(&contrast, &before, &after);
    contrast_table_print(&counting->view, &contrast, &before, stat->compared);
    vector_each(row, &contrast) {
        if (!row->is_real || !is_gated(stat, row->event) ||
            contrast_change(row) <= stat->fail_above)
            continue;
        counting->exit_status = EXIT_GATE;
        if (counts_are_text(&counting->view) || counting->view.out != stderr)
            say("%s grew by %.1f%%, which is over %g%%", empty.events->items[row->event].name,
                contrast_change(row), stat->fail_above);
    }
    return nullptr;
}

static Error *open_output(const StatOptions *stat, OutputFile *file)
{
    if (!stat->appends || access(stat->output, F_OK) != 0)
        return output_file_open(file, stat->output, 0666);
    int descriptor = open(stat->output, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    *file =
        (OutputFile){stat->output, .stream = descriptor < 0 ? nullptr : fdopen(descriptor, "a")};
    return file->stream ? nullptr : error_system(errno, "cannot write %s", stat->output);
}

static Error *run(StatOptions *stat)
{
    Counting *counting = &stat->counting;
    counting->exit_status =
        stat->command || stat->compared[BEFORE] ? EXIT_OWN_FAILURE : EXIT_FAILURE;
    int failure = counting->exit_status;
    AUTO(output_file_close) OutputFile file = {};
    if (stat->output)
        TRY(open_output(stat, &file));
    if (counting->interval_ms) /* Somebody may be following it. */
        TRY(output_file_publish(&file, false));
    counting->view.out = stat->output ? file.stream : stderr;
    if (file.is_standard_output && !counts_are_text(&counting->view))
        counting->streams = STREAMS_OUTPUT_TO_STDERR;
    if (counts_are_text(&counting->view) || stat->output)
        say_all("", &stat->notices);
    supervisor_init(&counting->supervisor);
    TRY(stat->compared[BEFORE] ? compare(stat) : count_runs(stat));
    Error *error = stat->output ? output_file_flush(&file) : nullptr;
    if (error || (error = output_file_publish(&file, false)))
        counting->exit_status = failure;
    return error;
}

int verb_stat(int argc, char **argv)
{
    AUTO(stat_options_deinit) StatOptions stat;
    stat_options_parse(&stat, argc, argv);
    say_error(run(&stat), EXIT_FAILURE);
    return stat.counting.exit_status;
}
