#include "base/text.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/verbs.h"
#include "counters/available.h"
#include "view/json.h"
#include "view/paragraph.h"

#include <fnmatch.h>

static const struct {
    const char *word, *other_word, *heading;
} kinds[] = {[KIND_HARDWARE] = {"hardware", "hw", "Hardware"},
             [KIND_CACHE] = {"cache", "hwcache", "Hardware caches"},
             [KIND_SOFTWARE] = {"software", "sw", "Software"},
             [KIND_TOOL] = {"tool", "tools", "Measured by sear stat itself"},
             [KIND_PMU] = {"pmu", "pmus", "From the kernel's PMUs"},
             [KIND_VENDOR] = {"vendor", "pfm", "Named by this CPU's maker"},
             [KIND_TRACEPOINT] = {"tracepoint", "tracepoints", "Tracepoints, with their fields"},
             [KIND_METRIC] = {"metric", "metricgroup", "Metrics, for sear stat -M"}};

typedef struct Listing {
    VECTOR(char *) terms;
    unsigned wanted_kinds; /* a bit for each; 0 for all */
    json_t *json;
    bool omits_descriptions;
    size_t count;
    EventListKind last_kind;
} Listing;

enum { OPTION_JSON = 'j', OPTION_NO_DESCRIPTIONS = 0x100 };

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Listing *listing = state->input;
    if (key == OPTION_JSON)
        listing->json = listing->json ? listing->json : json_array();
    else if (key == OPTION_NO_DESCRIPTIONS)
        listing->omits_descriptions = true;
    else if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    if (key != ARGP_KEY_ARG)
        return 0;
    array_each(kind, kinds)
        if (string_equals(text, kind->word) || string_equals(text, kind->other_word)) {
            listing->wanted_kinds |= 1U << (kind - kinds);
            return 0;
        }
    vector_push(&listing->terms, text);
    return 0;
}

static bool is_wanted(const Listing *listing, const EventEntry *entry)
{
    vector_each(term, &listing->terms)
        if (fnmatch(*term, entry->name, FNM_CASEFOLD) == 0 || strcasestr(entry->name, *term) ||
            (entry->alias && strcasestr(entry->alias, *term)) ||
            (entry->kind != KIND_TRACEPOINT && strcasestr(entry->description, *term)))
            return true;
    return !listing->terms.count;
}

static void print_entry(void *context, const EventEntry *entry)
{
    Listing *listing = context;
    if (!is_wanted(listing, entry))
        return;
    AUTO_FREE char *name = text_printable(entry->name);
    AUTO_FREE char *alias = entry->alias ? text_printable(entry->alias) : nullptr;
    AUTO_FREE char *meaning = text_printable(listing->omits_descriptions ? "" : entry->description);
    if (listing->json) {
        json_array_append_new(listing->json,
                              json_pack("{ss ss* ss ss}", "name", name, "alias", alias, "kind",
                                        kinds[entry->kind].word, "description", meaning));
    } else {
        if (!listing->count || listing->last_kind != entry->kind)
            printf("%s%s:\n", listing->count ? "\n" : "", kinds[entry->kind].heading);
        AUTO_FREE char *names =
            string_format("%s%s%s", name, alias ? " or " : "", alias ? alias : "");
        AUTO_FREE char *lead = string_format("  %-*s", *meaning ? 40 : 0, names);
        AUTO_FREE char *spaced = string_format("%s%s", lead, *meaning ? " " : "");
        paragraph_print(stdout, spaced, meaning);
    }
    listing->last_kind = entry->kind;
    listing->count++;
}

int verb_list(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"json", OPTION_JSON, nullptr, 0, "Print JSON", 0},
        {"no-desc", OPTION_NO_DESCRIPTIONS, nullptr, 0, "Names only", 0},
        {}};
    static const struct argp argp = {options, parse_option, "[KIND|WORD|PATTERN...]",
                                     .doc = "List the events that you can count on this machine.\v"
                                            "The kinds are hw, cache, sw, tool, pmu, vendor, "
                                            "tracepoint and metric. Anything else is "
                                            "searched for."};
    Listing listing = {};
    arguments_parse(&argp, argc, argv, &listing);
    StringList gaps = {};
    available_events_each(listing.wanted_kinds ? listing.wanted_kinds : ~0U,
                          (EventVisitor){print_entry, &listing}, &gaps);
    if (listing.json)
        json_print(stdout, listing.json);
    fflush(stdout);
    if (!listing.count)
        say("no event that can be opened here matches");
    say_all("", &gaps);
    vector_free(&listing.terms);
    return 0;
}
