#include "kernel/event_parser.h"

#include "base/text.h"
#include "kernel/event_catalog.h"
#include "kernel/procfs.h"
#include "kernel/tracefs.h"
#include "kernel/vendor_events.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>

enum { MOST_EVENTS = 4096, SHOWN_AROUND_FAULT = 60 };

#define MODIFIERS "ukhpPGHIDe"

typedef struct Parser {
    EventSpecList *specs;
    const char *at;
    const char *pmu_directory;
    const char *fault; /* where the part being read starts, to point at if it is wrong */
} Parser;

static char *take_until(Parser *parser, const char *stops)
{
    size_t length = strcspn(parser->at, stops);
    parser->fault = parser->at;
    parser->at += length;
    return allocated(strndup(parser->at - length, length));
}

static bool take(Parser *parser, char wanted)
{
    bool is_there = *parser->at == wanted;
    parser->at += is_there;
    return is_there;
}

static Error *fault_here(Parser *parser, Error *error)
{
    parser->fault = parser->at;
    return error;
}

static Error *parse_value(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 0);
    return *end || end == text || errno || *text == '-' ? error_new("'%s' is not a number", text)
                                                        : nullptr;
}

/* `modifiers` is what was last taken. */
static Error *apply_modifiers(Parser *parser, EventSpec *spec, const char *modifiers)
{
    unsigned precision = spec->attr.precise_ip;
    for (const char *at = modifiers; *at; at++) {
        parser->fault = parser->at - strlen(at);
        if (!strchr(MODIFIERS, *at))
            return error_advise(
                error_new("unknown modifier '%c' in event '%s'", *at, spec->name),
                "The modifiers are u (user), k (kernel), h (hypervisor), G (guest), "
                "H (host), I (not idle),\nD (pinned), e (exclusive), "
                "p to ppp (precision) and P (best precision).");
        precision += *at == 'p';
    }
    if (precision > 3)
        return error_new("event '%s' asks for more precision than ppp", spec->name);
    spec->attr.precise_ip = precision & 3;
    spec->wants_best_precision |= strchr(modifiers, 'P') != nullptr;
    spec->attr.exclude_host |= strchr(modifiers, 'G') && !strchr(modifiers, 'H');
    spec->attr.exclude_guest |= strchr(modifiers, 'H') && !strchr(modifiers, 'G');
    spec->attr.exclude_idle |= strchr(modifiers, 'I') != nullptr;
    spec->attr.pinned |= strchr(modifiers, 'D') && !spec->follows_leader;
    spec->attr.exclusive |= strchr(modifiers, 'e') && !spec->follows_leader;
    if (strpbrk(modifiers, "ukh")) {
        struct perf_event_attr *attr = &spec->attr;
        /* A group's levels add to those that a member names. */
        if (!attr->exclude_user && !attr->exclude_kernel && !attr->exclude_hv)
            attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = true;
        spec->chose_privilege = true;
        attr->exclude_user &= !strchr(modifiers, 'u');
        attr->exclude_kernel &= !strchr(modifiers, 'k');
        attr->exclude_hv &= !strchr(modifiers, 'h');
    }
    return nullptr;
}

static Error *apply_pmu_term(const Parser *parser, EventSpec *spec, const char *term,
                             uint64_t value)
{
    const char *directory = parser->pmu_directory, *pmu = spec->pmus.items[0].name;
    AUTO_FREE char *scale = procfs_read("%s/%s/events/%s.scale", directory, pmu, term);
    if (scale && spec->scale == 0) {
        spec->scale = strtod(scale, nullptr);
        spec->unit = procfs_read("%s/%s/events/%s.unit", directory, pmu, term);
    }
    Error *error = pmu_apply_term(directory, pmu, term, value, &spec->attr);
    if (!error || spec->attr.type != PERF_TYPE_RAW || !vendor_events_find(term, &spec->attr))
        return error;
    error_destroy(error);
    return nullptr;
}

static Error *apply_term(const Parser *parser, EventSpec *spec, bool is_pmu, char *text)
{
    const char *term = strsep(&text, "=");
    if (text && string_equals(term, "name")) {
        free(spec->name);
        spec->name = string_copy(text);
        return nullptr;
    }
    if (text && string_equals(term, "call-graph")) {
        spec->wants_no_stack = string_equals(text, "no") || string_equals(text, "none");
        return spec->wants_no_stack ? nullptr : error_new("call-graph= takes only 'no'");
    }
    uint64_t value = 1;
    if (text)
        TRY(parse_value(text, &value));
    if (string_equals(term, "period") || string_equals(term, "freq")) {
        spec->attr.freq = string_equals(term, "freq");
        spec->attr.sample_period = value;
        return nullptr;
    }
    return is_pmu ? apply_pmu_term(parser, spec, term, value)
                  : error_new("unknown term '%s' in event '%s'", term, spec->name);
}

static Error *parse_breakpoint(Parser *parser, EventSpec *spec)
{
    struct perf_event_attr *attr = &spec->attr;
    AUTO_FREE char *address = take_until(parser, "/:,}");
    AUTO_FREE char *length = take(parser, '/') ? take_until(parser, ":,}") : nullptr;
    bool has_access = parser->at[0] == ':' && strspn(parser->at + 1, "rwx") && take(parser, ':');
    AUTO_FREE char *access = has_access ? take_until(parser, ":,}") : string_copy("rw");
    if (access[strspn(access, "rw")] && !string_equals(access, "x"))
        return error_new("a breakpoint's access is r, w, rw or x, not '%s'", access);
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
                    (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
                    (strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
    uint64_t start, size = HW_BREAKPOINT_LEN_4;
#ifdef __x86_64__
    size = attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : size;
#endif
    TRY(parse_value(address, &start));
    if (length)
        TRY(parse_value(length, &size));
    attr->bp_addr = start;
    attr->bp_len = size;
    return nullptr;
}

static Error *unknown_name(const Parser *parser, const char *name, Error *error)
{
    AUTO_FREE char *suggestion = event_catalog_suggest(parser->pmu_directory, name);
    return error_advise(error, "%s",
                        suggestion ? suggestion : "sear list shows what this machine has.");
}

static Error *add_tracepoints(Parser *parser, const char *system)
{
    AUTO_FREE char *event = take_until(parser, "/:,}");
    AUTO(tracefs_events_deinit) TracefsEvents found = {};
    TRY(tracefs_find(system, event, &found));
    if (!found.count) {
        AUTO_FREE char *name = string_format("%s:%s", system, event);
        return unknown_name(parser, name,
                            error_new("unknown event '%s': no tracepoint matches it", name));
    }
    vector_each(tracepoint, &found) {
        /* Without the kernel, a tracepoint would be opened and never fire. */
        vector_push(parser->specs,
                    (EventSpec){tracepoint->name,
                                {.type = PERF_TYPE_TRACEPOINT, .config = tracepoint->id},
                                .format = tracepoint->format,
                                .chose_privilege = true});
        *tracepoint = (TracefsEvent){};
    }
    return nullptr;
}

/* A unit's event by its bare name. Each unit that has one encodes it in its own way. */
static Error *add_pmu_events(Parser *parser, const char *name)
{
    AUTO(pmus_deinit) PmuList owners = {};
    AUTO_FREE char *file = string_format("events/%s", name);
    if (*name && *name != '.' && !strpbrk(name, "*?["))
        pmus_add_owners(&owners, parser->pmu_directory, file);
    vector_each(pmu, &owners) {
        vector_push(
            parser->specs,
            (EventSpec){owners.count > 1 ? string_format("%s/%s/", pmu->name, name) : nullptr,
                        .attr.type = pmu->type});
        pmus_add(&vector_last(parser->specs).pmus, parser->pmu_directory, pmu->name);
        TRY(apply_pmu_term(parser, &vector_last(parser->specs), name, 1));
    }
    return nullptr;
}

/* Appends the events that a name stands for. Sets `is_pmu` if it names a unit, whose terms follow.
 */
static Error *add_named(Parser *parser, const char *name, bool *is_pmu)
{
    EventSpec spec = {};
    if (string_equals(name, "mem") && take(parser, ':')) {
        TRY(parse_breakpoint(parser, &spec));
    } else if (event_names_find(name, &spec.attr)) {
        if (spec.attr.type != PERF_TYPE_SOFTWARE && spec.attr.type != EVENT_TYPE_TOOL)
            pmus_add_hybrid_cores(&spec.pmus, parser->pmu_directory);
    } else if (*parser->at == '/' && *name && pmus_add(&spec.pmus, parser->pmu_directory, name)) {
        spec.attr.type = spec.pmus.items[0].type;
        *is_pmu = true;
    } else if (*parser->at == ':' &&
               !strchr(",}", parser->at[1 + strspn(parser->at + 1, MODIFIERS)])) {
        parser->at++;
        return add_tracepoints(parser, name);
    } else {
        size_t before = parser->specs->count;
        TRY(add_pmu_events(parser, name));
        if (parser->specs->count > before)
            return nullptr;
        if (!vendor_events_find(name, &spec.attr))
            return unknown_name(
                parser, name,
                error_new("unknown %s '%s'", *parser->at == '/' ? "PMU or event" : "event", name));
    }
    vector_push(parser->specs, spec);
    return nullptr;
}

static Error *parse_event(Parser *parser)
{
    const char *start = parser->at;
    size_t first = parser->specs->count;
    AUTO_FREE char *name = take_until(parser, "/:,}");
    bool is_pmu = false;
    TRY(add_named(parser, name, &is_pmu));
    AUTO_FREE char *terms = take(parser, '/') ? take_until(parser, "/") : nullptr;
    const char *terms_start = parser->fault;
    if (terms && !take(parser, '/'))
        return fault_here(parser, error_new("event '%s' lacks its closing slash", start));
    take(parser, ':');
    AUTO_FREE char *modifiers = take_until(parser, ",}");
    for (size_t i = first; i < parser->specs->count; i++) {
        EventSpec *spec = &parser->specs->items[i];
        if (!spec->name)
            spec->name = allocated(strndup(start, (size_t)(parser->at - start)));
        AUTO_FREE char *copy = terms && *terms ? string_copy(terms) : nullptr;
        for (char *rest = copy, *term; (term = strsep(&rest, ","));) {
            parser->fault = terms_start + (term - copy);
            TRY(apply_term(parser, spec, is_pmu, term));
        }
        TRY(apply_modifiers(parser, spec, modifiers));
    }
    return nullptr;
}

static Error *parse_group(Parser *parser)
{
    size_t first = parser->specs->count;
    do
        TRY(parse_event(parser));
    while (take(parser, ','));
    if (!take(parser, '}'))
        return fault_here(parser, error_new("a group of events lacks its closing brace"));
    AUTO_FREE char *modifiers = take(parser, ':') ? take_until(parser, ",") : string_copy("");
    for (size_t i = first; i < parser->specs->count; i++) {
        parser->specs->items[i].follows_leader = i > first;
        TRY(apply_modifiers(parser, &parser->specs->items[i], modifiers));
    }
    return nullptr;
}

static Error *parse_list(Parser *parser)
{
    do
        TRY(take(parser, '{') ? parse_group(parser) : parse_event(parser));
    while (take(parser, ','));
    return *parser->at ? fault_here(parser, error_new("unexpected '%s' in the events", parser->at))
                       : nullptr;
}

Error *event_parser_parse(EventSpecList *specs, const char *text, const char *pmu_directory)
{
    Parser parser = {specs, text, pmu_directory, text};
    Error *error = parse_list(&parser);
    if (!error)
        return specs->count > MOST_EVENTS ? error_new("more than %d events", MOST_EVENTS) : nullptr;
    if (error->number)
        return error;
    int lead = (int)MIN(parser.fault - text, SHOWN_AROUND_FAULT);
    AUTO_FREE char *raw_before = string_format("%.*s", lead, parser.fault - lead);
    AUTO_FREE char *before = text_printable(raw_before);
    return error_advise(error, "%s%.*s\n%*s^%s%s", before, SHOWN_AROUND_FAULT, parser.fault,
                        (int)text_width(before), "", error->advice ? "\n" : "",
                        error->advice ? error->advice : "");
}
