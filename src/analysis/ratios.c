#include "analysis/ratios.h"

enum { FEWEST_SAMPLES = 10, FEW_EVENTS = 32 };

/* Without its modifiers, and in the commoner of its spellings. */
static char *plain_name(const Profile *profile, int event)
{
    const char *name = profile_string(profile, profile->events.items[event].name);
    name = string_starts_with(name, "cpu-cycles")            ? "cycles"
           : string_starts_with(name, "branch-instructions") ? "branches"
                                                             : name;
    return allocated(strndup(name, strcspn(name, ":/")));
}

static bool is_named(const Profile *profile, int event, const char *wanted)
{
    AUTO_FREE char *name = plain_name(profile, event);
    return string_equals(name, wanted);
}

static int find_event(const Profile *profile, const char *wanted)
{
    for (int event = 0; event < (int)profile->events.count; event++)
        if (is_named(profile, event, wanted))
            return event;
    return -1;
}

static bool add(Ratios *ratios, const Profile *profile, const char *heading, int numerator,
                const char *denominator, double scale)
{
    int below = numerator < 0 ? -1 : find_event(profile, denominator);
    if (below < 0)
        return false;
    vector_push(&ratios->all, (Ratio){string_copy(heading), numerator, below, scale});
    return true;
}

/* As a share of the accesses if those were sampled too; else for each thousand of something. */
static void add_miss_rate(Ratios *ratios, const Profile *profile, int event)
{
    AUTO_FREE char *name = plain_name(profile, event);
    if (!string_ends_with(name, "-misses"))
        return;
    name[strlen(name) - strlen("-misses")] = '\0';
    AUTO_FREE char *accesses = string_format("%s%s", name,
                                             string_equals(name, "cache")    ? "-references"
                                             : string_equals(name, "branch") ? "es"
                                                                             : "s");
    const char *denominators[] = {accesses, "instructions", "cycles"};
    static const char *const units[] = {"%", "/1k insn", "/1k cycles"};
    for (size_t i = 0; i < LENGTH(units); i++) {
        AUTO_FREE char *heading = string_format("%s-miss%s", name, units[i]);
        if (add(ratios, profile, heading, event, denominators[i], i == 0 ? 100 : 1000))
            return;
    }
}

static void tabulate(Ratios *ratios, const Table *like, int event)
{
    vector_cover(&ratios->tables, (size_t)event);
    if (ratios->tables.items[event])
        return;
    EventTable *other = ratios->tables.items[event] = NEW(EventTable);
    error_destroy(selection_init(&other->selection, like->selection->names, like->selection->filter,
                                 event, MATCH_NO_FRAME));
    table_init(&other->table, &other->selection, like->parts, nullptr);
}

void ratios_init(Ratios *ratios, const Table *like)
{
    const Profile *profile = like->selection->profile;
    *ratios = (Ratios){};
    /* Each table with ratios makes those of their events again. */
    bool is_wanted =
        profile->events.count <= FEW_EVENTS || is_named(profile, like->selection->event, "cycles");
    if (!is_wanted || like->parts & (KEY_FIELDS | KEY_BRANCH))
        return;
    add(ratios, profile, "IPC", find_event(profile, "instructions"), "cycles", 1);
    for (int event = 0; event < (int)profile->events.count; event++)
        add_miss_rate(ratios, profile, event);
    vector_each(ratio, &ratios->all) {
        tabulate(ratios, like, ratio->numerator);
        tabulate(ratios, like, ratio->denominator);
    }
}

void ratios_deinit(Ratios *ratios)
{
    vector_each(ratio, &ratios->all)
        free(ratio->heading);
    vector_each(other, &ratios->tables) {
        if (!*other)
            continue;
        table_deinit(&(*other)->table);
        selection_deinit(&(*other)->selection);
        free(*other);
    }
    vector_free(&ratios->all);
    vector_free(&ratios->tables);
}

static Weight weight_in(const Ratios *ratios, int event, const RowKey *key, bool with_children)
{
    Table *table = &ratios->tables.items[event]->table;
    RowId id = intern(&table->keys, *key);
    if (id >= table->rows.count)
        return (Weight){};
    return with_children ? table->rows.items[id].total : table->rows.items[id].self;
}

bool ratios_value(const Ratios *ratios, const Ratio *ratio, const RowKey *key, bool with_children,
                  double *value)
{
    Weight above = weight_in(ratios, ratio->numerator, key, with_children);
    Weight below = weight_in(ratios, ratio->denominator, key, with_children);
    *value = ratio->scale * (double)above.period / (double)MAX(below.period, 1);
    return below.count >= FEWEST_SAMPLES;
}
