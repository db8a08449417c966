#include "view/script.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "view/sort_key.h"

#include <inttypes.h>

typedef enum Field {
    COMM,
    PID,
    TID,
    CPU,
    TIME,
    PERIOD,
    EVENT,
    IP,
    SYM,
    SYMOFF,
    DSO,
    SRCLINE,
    TRACE,
    BRSTACK,
    BRSTACKSYM,
    FIELD_COUNT
} Field;

static const char *const field_names[FIELD_COUNT] = {
    "comm", "pid",    "tid", "cpu",     "time",  "period",  "event",     "ip",
    "sym",  "symoff", "dso", "srcline", "trace", "brstack", "brstacksym"};

enum {
    USUAL_FIELDS = 1 << COMM | 1 << TID | 1 << TIME | 1 << PERIOD | 1 << EVENT | 1 << IP |
                   1 << SYM | 1 << SYMOFF | 1 << DSO | 1 << TRACE,
    ANY_CHOICE = 1 << FIELD_COUNT, /* so that choosing no field is not 0 */
    FLUSH_SIZE = 64 << 10,
};

Error *script_parse_fields(const char *text, unsigned *fields)
{
    AUTO_FREE char *copy = string_copy(text);
    bool is_change = *text == '+' || *text == '-';
    *fields = ANY_CHOICE | (!is_change ? 0 : *fields ? *fields : USUAL_FIELDS);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        const char *name = word + (*word == '+' || *word == '-');
        unsigned field = 0;
        while (field < FIELD_COUNT && !string_equals(name, field_names[field]))
            field++;
        if (field == FIELD_COUNT)
            return error_advise(error_new("unknown field '%s'", name),
                                "The fields are comm, pid, tid, cpu, time, period, event, ip, sym, "
                                "symoff, dso, srcline, trace, brstack and brstacksym.");
        *fields = *word == '-' ? *fields & ~(1U << field) : *fields | 1U << field;
    }
    return nullptr;
}

typedef struct Printer {
    const Selection *selection;
    const ScriptOptions *options;
    unsigned fields;
    Buffer text;
    Arena frame_memory;
    Bytes *frame_texts; /* a frame is formatted once, and copied into every stack that has it */
} Printer;

static bool shows(const Printer *printer, Field field)
{
    return printer->fields >> field & 1;
}

static void add_branch_end(Printer *printer, FrameId id)
{
    const Profile *profile = printer->selection->profile;
    const Frame *frame = &profile->frames.items[id];
    FunctionId function =
        profile->locations.items[profile_outermost(profile, frame->location)].function;
    if (shows(printer, BRSTACKSYM))
        buffer_format(&printer->text, "%s+0x%" PRIx64 "/",
                      names_function(printer->selection->names, function),
                      frame->address - profile->functions.items[function].start);
    else
        buffer_format(&printer->text, "0x%" PRIx64 "/", frame->address);
}

static void add_branches(Printer *printer, const Sample *sample)
{
    const Branch *branches = printer->selection->profile->branches.items;
    for (BranchId id = sample->branches; id; id = branches[id].previous) {
        unsigned flags = branches[id].flags;
        add_branch_end(printer, branches[id].from);
        add_branch_end(printer, branches[id].to);
        buffer_format(&printer->text, "%c/-/-/%u ",
                      flags & BRANCH_MISPREDICTED ? 'M'
                      : flags                     ? 'P'
                                                  : '-',
                      branches[id].cycles);
    }
}

static void add_heading(Printer *printer, const Sample *sample, bool has_stack)
{
    const Profile *profile = printer->selection->profile;
    const Thread *thread = &profile->threads.items[sample->thread];
    Names *names = printer->selection->names;
    Buffer *text = &printer->text;
    if (shows(printer, COMM))
        buffer_format(text, "%*s ", has_stack ? 0 : 16, names_string(names, thread->name));
    if (shows(printer, PID) && shows(printer, TID))
        buffer_format(text, "%5d/%-5d ", (int)thread->pid, (int)thread->tid);
    else if (shows(printer, PID) || shows(printer, TID))
        buffer_format(text, "%5d ", (int)(shows(printer, PID) ? thread->pid : thread->tid));
    if (shows(printer, CPU))
        buffer_format(text, "[%03u] ", sample->cpu);
    if (shows(printer, TIME)) {
        bool is_fine = printer->options->shows_nanoseconds;
        buffer_format(text, "%5" PRIu64 ".%0*" PRIu64 ": ", sample->time_ns / NS_PER_SECOND,
                      is_fine ? 9 : 6, sample->time_ns % NS_PER_SECOND / (is_fine ? 1 : 1000));
    }
    if (shows(printer, PERIOD))
        buffer_format(
            text, "%10s ",
            figure_decimal(sample->period, profile->events.items[sample->event].decimal_places)
                .text);
    if (shows(printer, EVENT))
        buffer_format(text, "%s: ", names_string(names, profile->events.items[sample->event].name));
    if (shows(printer, TRACE) && sample->labels)
        format_labels(text, names, profile->labels.items, sample->labels);
    if (shows(printer, BRSTACK) || shows(printer, BRSTACKSYM))
        add_branches(printer, sample);
}

static void add_location(Printer *printer, char lead, const Frame *frame, LocationId id)
{
    const Profile *profile = printer->selection->profile;
    Names *names = printer->selection->names;
    const Location *location = &profile->locations.items[id];
    const Function *function = &profile->functions.items[location->function];
    uint64_t start = profile_function_at(profile, profile_outermost(profile, id))->start;
    Buffer *text = &printer->text;
    vector_push(text, (uint8_t)lead);
    if (shows(printer, IP))
        buffer_format(text, "%16" PRIx64, frame->address);
    if (shows(printer, SYM))
        buffer_format(text, " %s", names_function(names, location->function));
    if (shows(printer, SYM) && shows(printer, SYMOFF) && function->symbol && start)
        buffer_format(text, "+0x%" PRIx64, frame->address - start);
    if (shows(printer, DSO))
        buffer_format(text, " (%s)",
                      location->inlined_into
                          ? "inlined"
                          : names_string(names, profile->modules.items[function->module].path));
    if (shows(printer, SRCLINE))
        buffer_format(text, "\n  %s:%u",
                      location->file ? basename(names_string(names, location->file)) : "??",
                      location->line);
    vector_push(text, '\n');
}

static void add_frame(Printer *printer, FrameId id)
{
    const Profile *profile = printer->selection->profile;
    Bytes *known = &printer->frame_texts[id];
    if (known->size) {
        buffer_append(&printer->text, known->data, known->size);
        return;
    }
    size_t start = printer->text.count;
    for (LocationId location = selection_location(printer->selection, id); location;
         location = profile->locations.items[location].inlined_into)
        add_location(printer, '\t', &profile->frames.items[id], location);
    known->size = printer->text.count - start;
    known->data = arena_copy(&printer->frame_memory, printer->text.items + start, known->size);
}

static void add_stack(Printer *printer, const Sample *sample)
{
    const Stack *stacks = printer->selection->profile->stacks.items;
    uint64_t most = printer->options->most_frames;
    StackId stack = sample->stack;
    for (uint64_t count = 0; stack && (!most || count < most);
         count++, stack = stacks[stack].caller)
        add_frame(printer, stacks[stack].frame);
    /* Spelt as a frame, so that whatever folds this text keeps the mark. */
    if (stack || stack_end_is_incomplete(sample->end))
        buffer_format(&printer->text, "\t%s%s%s\n", shows(printer, IP) ? "               0" : "",
                      shows(printer, SYM) ? " " INCOMPLETE_MARK : "",
                      shows(printer, DSO) ? " ([unknown])" : "");
}

static void add_sample(Printer *printer, const Sample *sample)
{
    const Profile *profile = printer->selection->profile;
    bool shows_code = shows(printer, IP) || shows(printer, SYM) || shows(printer, DSO);
    bool has_stack =
        shows_code && sample->end != STACK_NOT_ASKED_FOR && !printer->options->hides_stacks;
    add_heading(printer, sample, has_stack);
    if (shows_code && !has_stack) {
        const Frame *top = profile_top_frame(profile, sample->stack);
        add_location(printer, ' ', top, profile_outermost(profile, top->location));
        return;
    }
    vector_push(&printer->text, '\n');
    if (has_stack) {
        add_stack(printer, sample);
        vector_push(&printer->text, '\n');
    }
}

void script_print(FILE *out, const Selection *selection, const ScriptOptions *options)
{
    const Profile *profile = selection->profile;
    Printer printer = {selection, options, options->fields ? options->fields : USUAL_FIELDS,
                       .frame_texts = NEW_ARRAY(Bytes, profile->frames.count)};
    vector_each(index, &selection->samples) {
        add_sample(&printer, &profile->samples.items[*index]);
        if (printer.text.count >= FLUSH_SIZE || index == &vector_last(&selection->samples)) {
            fwrite(printer.text.items, 1, printer.text.count, out);
            printer.text.count = 0;
        }
    }
    vector_free(&printer.text);
    arena_deinit(&printer.frame_memory);
    free(printer.frame_texts);
}
