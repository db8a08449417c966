#include "view/sharing_report.h"

#include "view/json.h"

#include <inttypes.h>

constexpr int MOST_LINES = 10;
constexpr int MOST_ROWS = 8;
constexpr int MOST_CALLERS = 5;
constexpr int THREAD_WIDTH = 15;
constexpr int CLEAR_PERCENT = 90;

typedef struct Printing {
    FILE *out;
    Names *names;
    const AccessList *accesses;
    size_t most_rows;
} Printing;

static const char *verdict_of(const SharedLine *line)
{
    return line->threads.count < 2 ? "not known" : shared_line_is_false(line) ? "false" : "true";
}

static char *thread_name(Names *names, ThreadId id, int most)
{
    const Thread *thread = &names->profile->threads.items[id];
    const char *name = names_string(names, thread->name);
    int room = MAX(most - snprintf(nullptr, 0, " %u", thread->tid), 0);
    return string_format("%.*s %u", (int)text_fit(name, (size_t)room), name, thread->tid);
}

/* From the function that made the access outwards, inlined ones too. */
static void list_callers(Names *names, StackId stack, IdList *functions)
{
    const Profile *profile = names->profile;
    for (; stack; stack = profile->stacks.items[stack].caller)
        for (LocationId id = profile_top_frame(profile, stack)->location; id;
             id = profile->locations.items[id].inlined_into)
            vector_push(functions, profile->locations.items[id].function);
}

static void print_advice(FILE *out, const SharedLine *line)
{
    uint64_t most = MAX(line->same_bytes_count, line->other_bytes_count);
    fputs(line->threads.count < 2 ? "Only one thread was sampled here, so record for longer to "
                                    "learn the kind of sharing.\n"
          : shared_line_is_false(line)
              ? "False sharing: the threads use different bytes. Put those in different lines.\n"
              : "True sharing: the threads use the same bytes. Give each its own, or write less "
                "often.\n",
          out);
    if (most && percent(most, line->count) < CLEAR_PERCENT)
        fprintf(out, "That holds for %s of its samples; the rest are the other kind.\n",
                figure_share(most, line->count).text);
}

static void print_picture(const Printing *printing, const SharedLine *line)
{
    FILE *out = printing->out;
    fprintf(out, "\n%-*s ", THREAD_WIDTH, "Writes, reads");
    for (int offset = 0; offset < LINE_SIZE; offset += 8)
        fprintf(out, offset + 8 < LINE_SIZE ? "%-8d" : "%d\n", offset);
    for (size_t i = 0; i < MIN(line->threads.count, printing->most_rows); i++) {
        const LineThread *thread = &line->threads.items[i];
        AUTO_FREE char *name = thread_name(printing->names, thread->thread, THREAD_WIDTH);
        fprintf(out, "%s%*s", name, THREAD_WIDTH + 1 - (int)text_width(name), "");
        for (unsigned byte = 0; byte < LINE_SIZE; byte++)
            fputc(thread->written >> byte & 1 ? 'W' : thread->read >> byte & 1 ? 'r' : '.', out);
        fputc('\n', out);
    }
    if (line->threads.count > printing->most_rows)
        fprintf(out, "and %zu more threads\n", line->threads.count - printing->most_rows);
}

static void print_use(const Printing *printing, const LineUse *use)
{
    Names *names = printing->names;
    FILE *out = printing->out;
    AUTO_FREE char *data = access_data_name(names, &use->first, DATA_FIELD);
    AUTO_FREE char *thread = thread_name(names, use->first.sample->thread, INT_MAX);
    AUTO_FREE char *code = access_code_name(names, names->profile->stacks.items[use->stack].frame);
    fprintf(out, "%6u  %s: %s by %s, ", (unsigned)(use->first.address % LINE_SIZE), data,
            access_kind_name(use->first.kind), thread);
    fprintf(out, "%s sample%s", figure_count(use->count).text, use->count == 1 ? "" : "s");
    if (printing->accesses->is_estimated)
        fprintf(out, ", stalled for %s", figure_duration(use->period).text);
    if (use->modified_count)
        fprintf(out, ", %s modified elsewhere", figure_count(use->modified_count).text);
    if (use->latency)
        fprintf(out, ", %" PRIu64 " cycles each", use->latency / use->timed_count);
    fprintf(out, "\n%8s%s", "", code);
    AUTO_VECTOR IdList callers = {};
    list_callers(names, names->profile->stacks.items[use->stack].caller, &callers);
    size_t most = printing->most_rows == SIZE_MAX ? SIZE_MAX : MOST_CALLERS;
    for (size_t i = 0; i < callers.count && i <= most; i++)
        fprintf(out, " < %s", i < most ? names_function(names, callers.items[i]) : "...");
    fputc('\n', out);
}

static void print_line(const Printing *printing, const SharedLine *line, size_t number)
{
    FILE *out = printing->out;
    AUTO_FREE char *name =
        access_data_name(printing->names, &line->uses.items[0].first, DATA_VARIABLE);
    fprintf(out, "\n%zu. %s, the line at %#" PRIx64 "\n", number, name, line->address);
    print_advice(out, line);
    print_picture(printing, line);
    fputs("\nOffset\n", out);
    for (size_t i = 0; i < MIN(line->uses.count, printing->most_rows); i++)
        print_use(printing, &line->uses.items[i]);
    if (line->uses.count > printing->most_rows)
        fprintf(out, "%8sand %zu more\n", "", line->uses.count - printing->most_rows);
}

static void print_ranking(const Printing *printing, const SharedLines *lines, size_t shown)
{
    bool is_estimated = printing->accesses->is_estimated;
    uint64_t whole = printing->accesses->whole_period;
    vector_each(line, lines)
        whole += is_estimated ? 0 : line->weight;
    const char *layout = "%4s %7s %9s %8s %8s %7s  %-9s  %-18s  %s\n";
    fputc('\n', printing->out);
    fprintf(printing->out, layout, "", "Share", is_estimated ? "Stalled" : "Modified", "Loads",
            "Stores", "Threads", "Sharing", "Line", "Data");
    for (size_t i = 0; i < shown; i++) {
        const SharedLine *line = &lines->items[i];
        AUTO_FREE char *name =
            access_data_name(printing->names, &line->uses.items[0].first, DATA_VARIABLE);
        AUTO_FREE char *address = string_format("%#" PRIx64, line->address),
                       *number = string_format("%zu.", i + 1);
        fprintf(printing->out, layout, number, figure_share(line->weight, whole).text,
                (is_estimated ? figure_duration : figure_count)(line->weight).text,
                figure_count(line->loads).text, figure_count(line->stores).text,
                figure_count(line->threads.count).text, verdict_of(line), address, name);
    }
    if (shown < lines->count)
        fprintf(printing->out, "and %zu more lines; --full shows everything\n",
                lines->count - shown);
}

void sharing_report_print(FILE *out, Names *names, const AccessList *accesses,
                          const SharedLines *lines, bool is_full)
{
    Printing printing = {out, names, accesses, is_full ? SIZE_MAX : MOST_ROWS};
    size_t shown = is_full ? lines->count : MIN(lines->count, MOST_LINES);
    access_print_heading(out, accesses);
    if (!shown)
        fputs("\nNo contended cache line was found.\n", out);
    else
        print_ranking(&printing, lines, shown);
    for (size_t i = 0; i < shown; i++)
        print_line(&printing, &lines->items[i], i + 1);
}

static json_t *use_json(Names *names, const LineUse *use, bool is_estimated)
{
    const Access *access = &use->first;
    const Thread *thread = &names->profile->threads.items[access->sample->thread];
    AUTO_FREE char *data = access_data_name(names, access, DATA_FIELD);
    AUTO_FREE char *code = access_code_name(names, names->profile->stacks.items[use->stack].frame);
    AUTO_VECTOR IdList callers = {};
    list_callers(names, use->stack, &callers);
    json_t *stack = json_array();
    vector_each(function, &callers)
        json_array_append_new(stack, json_string(names_function(names, *function)));
    return json_pack("{so so* ss ss sb ss so so ss so so so* so* so*}", "offset",
                     json_count(access->address % LINE_SIZE), "size",
                     access->size ? json_count(access->size) : nullptr, "data", data, "kind",
                     access_kind_name(access->kind), "writes", access->kind & ACCESS_WRITES, "comm",
                     names_string(names, thread->name), "pid", json_count(thread->pid), "tid",
                     json_count(thread->tid), "code", code, "stack", stack, "samples",
                     json_count(use->count), "ns", is_estimated ? json_count(use->period) : nullptr,
                     "hitm", is_estimated ? nullptr : json_count(use->modified_count), "cycles",
                     is_estimated ? nullptr : json_count(use->latency));
}

static json_t *line_json(Names *names, const SharedLine *line, bool is_estimated)
{
    json_t *uses = json_array(), *offsets = json_array();
    uint64_t starts = 0;
    vector_each(use, &line->uses) {
        json_array_append_new(uses, use_json(names, use, is_estimated));
        starts |= UINT64_C(1) << use->first.address % LINE_SIZE;
    }
    for (unsigned offset = 0; offset < LINE_SIZE; offset++)
        if (starts >> offset & 1)
            json_array_append_new(offsets, json_count(offset));
    AUTO_FREE char *name = access_data_name(names, &line->uses.items[0].first, DATA_VARIABLE);
    return json_pack("{so ss ss sb so so so so so* so* so* so}", "address",
                     json_sprintf("%#" PRIx64, line->address), "symbol", name, "sharing",
                     shared_line_is_false(line) ? "false" : "true", "sharing_is_guessed",
                     line->threads.count < 2, "offsets", offsets, "samples",
                     json_count(line->count), "loads", json_count(line->loads), "stores",
                     json_count(line->stores), "ns",
                     is_estimated ? json_count(line->weight) : nullptr, "local_hitm",
                     is_estimated ? nullptr : json_count(line->local_modified), "remote_hitm",
                     is_estimated ? nullptr : json_count(line->remote_modified), "accesses", uses);
}

json_t *sharing_report_json(Names *names, const AccessList *accesses, const SharedLines *lines)
{
    json_t *result = access_totals_json(accesses), *rows = json_array();
    vector_each(line, lines)
        json_array_append_new(rows, line_json(names, line, accesses->is_estimated));
    json_object_set_new(result, "lines", rows);
    return result;
}
