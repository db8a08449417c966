/* Closing a classic tracepoint waits for RCU, one after another, and the kernel fills in a record
 * for each event. So the raw tracepoint under it is used wherever the script cannot tell. */
#include "arch/saved_registers.h"
#include "event/tracepoint.h"
#include "kernel/tracefs.h"
#include "probing/host.h"

/* Each program that is not dispatched to runs for every system call, to see whether it is its own.
 */
enum { FIRST_ARGUMENT_OFFSET = 16, MOST_UNDISPATCHED = 2 };

/* -1 for one that is newer than the headers that sear was built with. */
static int call_number(const char *name)
{
    static const char *const names[] = {
#include "calls_64.h"
    };
    array_each(known, names)
        if (*known && string_equals(name, *known))
            return (int)(known - names);
    /* The kernel's functions for stat and uname are called newstat and newuname. */
    return string_starts_with(name, "new") ? call_number(name + strlen("new")) : -1;
}

/* Every argument of a system call is given as an unsigned word, which bpftrace keeps whole. */
static bool is_signed(const TracepointField *field)
{
    static const char *const signed_types[] = {"int", "long", "off_t", "loff_t", "ssize_t"};
    array_each(type, signed_types)
        if (string_equals(field->type, *type))
            return true;
    return field->is_signed;
}

static Argument argument_of(Search *search, const TracepointField *field)
{
    Argument argument = {source_format(search->source, "%s", field->name),
                         ARGUMENT_IN_CONTEXT,
                         field->offset,
                         .size = field->size,
                         .is_signed = is_signed(field),
                         .declaration = source_format(search->source, "%s", field->type)};
    if (field->is_relative)
        argument.kind = ARGUMENT_UNREADABLE;
    else if (field->is_dynamic)
        argument.kind = ARGUMENT_DYNAMIC_STRING;
    return argument;
}

/* sys_enter is given the saved registers and the call's number; sys_exit, those and its result. */
static void move_to_raw(const Arch *arch, const Point *point, Argument *argument)
{
    bool is_entry = string_starts_with(point->function, "sys_enter");
    if (argument->kind != ARGUMENT_IN_CONTEXT) {
        argument->kind = ARGUMENT_UNREADABLE;
    } else if (argument->offset >= FIRST_ARGUMENT_OFFSET && is_entry) {
        unsigned index = (argument->offset - FIRST_ARGUMENT_OFFSET) / WORD;
        argument->kind = ARGUMENT_OF_CALL;
        argument->number = saved_register_of_call_argument(arch, index);
    } else if (argument->offset >= FIRST_ARGUMENT_OFFSET || is_entry) {
        argument->offset = WORD;
    } else {
        *argument = (Argument){argument->name, ARGUMENT_OF_CALL, .number = arch->saved.call,
                               .size = sizeof(int), .is_signed = true};
    }
}

static void add_tracepoint(Search *search, const TracefsEvent *event)
{
    Point *point = search_add(search, HOOK_TRACEPOINT, "%s", event->name);
    point->function = strrchr(point->name, ':') + 1;
    point->id = event->id;
    bool is_call = string_starts_with(event->name, "syscalls:sys_e");
    bool is_any_call = string_starts_with(event->name, "raw_syscalls:");
    int number = is_call ? call_number(strchr(point->function + strlen("sys_e"), '_') + 1) : -1;
    /* A raw tracepoint's stack has frames of BPF's own on top. */
    if (!(search->uses & USES_KERNEL_STACK) && number >= 0) {
        point->hook =
            string_starts_with(point->function, "sys_enter") ? HOOK_CALL_ENTRY : HOOK_CALL_EXIT;
        point->id = (uint64_t)number;
        point->is_dispatched =
            search->host->call_points[point->hook == HOOK_CALL_EXIT]++ >= MOST_UNDISPATCHED;
    } else if (!is_call && !(search->uses & (USES_KERNEL_STACK |
                                             (is_any_call ? USES_ARGUMENT_ARRAY : USES_ARGS)))) {
        point->hook = HOOK_RAW_TRACEPOINT;
    }
    Tracepoint *format = tracepoint_create(search->uses & USES_ARGS ? event->format : "");
    vector_each(field, tracepoint_fields(format)) {
        Argument argument = argument_of(search, field);
        if (point->hook != HOOK_TRACEPOINT)
            move_to_raw(search->host->world.arch, point, &argument);
        search_add_argument(search, point, argument);
    }
    tracepoint_destroy(format);
}

Error *find_tracepoints(Search *search)
{
    const char *system = search_part(search, 1), *name = search_part(search, 0);
    AUTO(tracefs_events_deinit) TracefsEvents events = {};
    if (!strchr(system, '/') && !strchr(name, '/'))
        TRY(tracefs_find(system, name, &events));
    vector_each(event, &events)
        if (!string_starts_with(event->name, "ftrace:"))
            add_tracepoint(search, event);
    if (events.count)
        return nullptr;
    search->spelling.word = source_format(search->source, "%s:%s", system, name);
    TRY(tracefs_find("*", "*", &events));
    vector_each(event, &events)
        spelling_consider(&search->spelling, event->name);
    return nullptr;
}
