#include "view/memory_report.h"

#include "base/map.h"
#include "view/json.h"

#include <inttypes.h>

enum { MOST_KEYS = 10, MOST_ROWS = 12, BAR_WIDTH = 30 };

typedef enum Key {
    KEY_LEVEL,
    KEY_LATENCY_RANGE,
    KEY_LATENCY,
    KEY_TRANSLATION,
    KEY_LOCKED,
    KEY_KIND,
    KEY_SYMBOL,
    KEY_OBJECT,
    KEY_INSTRUCTION,
    KEY_DATA,
    KEY_DATA_OBJECT,
    KEY_ADDRESS,
    KEY_COMMAND,
    KEY_COUNT,
} Key;

/* perf's name comes first. */
static const struct {
    const char *name, *alias, *heading;
    bool needs_hardware;
} keys[KEY_COUNT] = {{"mem", "level", "Found in", true},
                     {"latency", "latency", "Latency in cycles", true},
                     {"local_weight", "weight", "Cycles", true},
                     {"tlb", "tlb", "TLB", true},
                     {"locked", "lock", "Locked", false},
                     {"type", "kind", "Kind", false},
                     {"symbol", "sym", "Function", false},
                     {"dso", "module", "Shared object", false},
                     {"symbol_iaddr", "instruction", "Instruction", false},
                     {"symbol_daddr", "data", "Data", false},
                     {"dso_daddr", "object", "Data object", false},
                     {"addr", "address", "Address", false},
                     {"comm", "command", "Command", false}};

static const char *const usual_tables[] = {"mem",    "latency",      "tlb",         "type",
                                           "symbol", "symbol_iaddr", "symbol_daddr"};

typedef struct Cells {
    NameId of_key[MOST_KEYS];
} Cells;

typedef struct Group {
    Cells cells;
    uint64_t weight, count, latency, timed_count;
} Group;

typedef struct Grouping {
    Names *names;
    const AccessList *accesses;
    Key keys[MOST_KEYS];
    size_t key_count;
    VECTOR(Group) groups;
    uint64_t whole, longest;
} Grouping;

static Error *parse_keys(Grouping *grouping, const char *sort)
{
    AUTO_FREE char *copy = string_copy(sort);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        Key key = 0;
        while (key < KEY_COUNT && !string_equals(name, keys[key].name) &&
               !string_equals(name, keys[key].alias))
            key++;
        if (key == KEY_COUNT)
            return error_advise(error_new("unknown sort key '%s'", name),
                                "The keys are mem, latency, local_weight, tlb, locked, type, "
                                "symbol, dso, instruction,\ndata, object, addr and comm.");
        if (grouping->key_count == MOST_KEYS)
            return error_new("--sort takes at most %d keys", MOST_KEYS);
        grouping->keys[grouping->key_count++] = key;
    }
    return nullptr;
}

Error *memory_report_check(const char *sort)
{
    return parse_keys(&(Grouping){}, sort);
}

/* Accesses with the same number have the same text, which is then made only once. */
static uint64_t number_of(const Profile *profile, Key key, const Access *access)
{
    FrameId frame = profile->stacks.items[access->sample->stack].frame;
    LocationId location = profile->frames.items[frame].location;
    switch (key) {
    case KEY_LEVEL:
        return access->level;
    case KEY_LATENCY_RANGE:
        return access->latency ? UINT64_C(1) << (31 - __builtin_clz(access->latency)) : 0;
    case KEY_LATENCY:
        return access->latency;
    case KEY_TRANSLATION:
        return access->translation;
    case KEY_LOCKED:
        return access->kind & ACCESS_LOCKS;
    case KEY_KIND:
        return access->kind;
    case KEY_SYMBOL:
        return profile->locations.items[profile_outermost(profile, location)].function;
    case KEY_OBJECT:
        return profile_function_at(profile, location)->module;
    case KEY_INSTRUCTION:
        return frame;
    case KEY_DATA:
        return access->symbol ? map_pair(access->symbol, access->field) : access->object;
    case KEY_DATA_OBJECT:
        return access->object;
    case KEY_ADDRESS:
        return access->address;
    default:
        return profile->threads.items[access->sample->thread].name;
    }
}

static char *text_of(Names *names, Key key, const Access *access, uint64_t number)
{
    switch (key) {
    case KEY_LEVEL:
        return string_copy(level_names[number]);
    case KEY_LATENCY_RANGE:
        return number ? string_format("%" PRIu64 " to %" PRIu64, number, 2 * number - 1)
                      : string_copy("not measured");
    case KEY_LATENCY:
        return string_format("%" PRIu64, number);
    case KEY_TRANSLATION:
        return string_copy(translation_names[number]);
    case KEY_LOCKED:
        return string_copy(number ? "yes" : "no");
    case KEY_KIND:
        return string_copy(access_kind_name(access->kind));
    case KEY_SYMBOL:
        return string_copy(names_function(names, (FunctionId)number));
    case KEY_OBJECT:
        return string_copy(names_module(names, (ModuleId)number));
    case KEY_INSTRUCTION:
        return access_code_name(names, (FrameId)number);
    case KEY_DATA:
        return access_data_name(names, access, DATA_ANY_ELEMENT);
    case KEY_DATA_OBJECT:
        return access_data_name(names, &(Access){.object = access->object}, DATA_VARIABLE);
    case KEY_ADDRESS:
        return string_format("%#" PRIx64, number);
    default:
        return string_copy(names_string(names, (StringId)number));
    }
}

static NameId cell_of(Names *names, Key key, const Access *access, Map *known)
{
    uint64_t number = number_of(names->profile, key, access), cell = map_get(known, number);
    if (!cell) {
        AUTO_FREE char *text = text_of(names, key, access, number);
        map_put(known, number, cell = 1 + string_pool_intern(&names->pool, text));
    }
    return (NameId)(cell - 1);
}

static int heaviest_first(const void *left_group, const void *right_group)
{
    const Group *left = left_group, *right = right_group;
    int order = COMPARE(right->weight, left->weight);
    return order ? order : COMPARE(right->count, left->count);
}

static int quickest_first(const void *left_group, const void *right_group)
{
    const Group *left = left_group, *right = right_group;
    return COMPARE(left->latency / left->count, right->latency / right->count);
}

static bool is_histogram(const Grouping *grouping)
{
    return grouping->key_count == 1 && grouping->keys[0] == KEY_LATENCY_RANGE;
}

/* An access weighs its time if that is all there is, and else its latency, if any has one. */
static void fill(Grouping *grouping)
{
    const AccessList *accesses = grouping->accesses;
    Map known[MOST_KEYS] = {};
    INTERNED(Cells) rows = {};
    uint64_t latency = 0;
    vector_each(access, &accesses->items) {
        if (accesses->is_estimated && !access->stalled_ns)
            continue;
        Cells cells = {};
        for (size_t i = 0; i < grouping->key_count; i++)
            cells.of_key[i] = cell_of(grouping->names, grouping->keys[i], access, &known[i]);
        uint32_t row = intern(&rows, cells);
        vector_cover(&grouping->groups, row);
        Group *group = &grouping->groups.items[row];
        *group =
            (Group){cells, group->weight + access->stalled_ns, group->count + 1,
                    group->latency + access->latency, group->timed_count + (access->latency != 0)};
        latency += access->latency;
    }
    vector_each(group, &grouping->groups) {
        group->weight = accesses->is_estimated ? group->weight
                        : latency              ? group->latency
                                               : group->count;
        grouping->longest = MAX(grouping->longest, group->count);
    }
    grouping->whole = accesses->is_estimated ? accesses->whole_period
                      : latency              ? latency
                                             : accesses->items.count;
    vector_sort(&grouping->groups, is_histogram(grouping) ? quickest_first : heaviest_first);
    interned_free(&rows);
    array_each(map, known)
        map_deinit(map);
}

/* False for a usual table that an estimate has nothing for. */
static bool make_table(Grouping *grouping, const MemoryReport *options, size_t index)
{
    error_destroy(parse_keys(grouping, options->sort ? options->sort : usual_tables[index]));
    if (!options->sort && grouping->accesses->is_estimated &&
        keys[grouping->keys[0]].needs_hardware)
        return false;
    fill(grouping);
    return true;
}

static void print_cells(FILE *out, const Grouping *grouping, const Group *group,
                        const size_t *widths)
{
    for (size_t i = 0; i < grouping->key_count; i++) {
        const char *text = group ? names_text(grouping->names, group->cells.of_key[i])
                                 : keys[grouping->keys[i]].heading;
        bool is_last = i + 1 == grouping->key_count && !(group && is_histogram(grouping));
        fprintf(out, "  %s%*s", text, is_last ? 0 : (int)(widths[i] - text_width(text)), "");
    }
    for (uint64_t i = 0;
         group && is_histogram(grouping) && i * grouping->longest < group->count * BAR_WIDTH; i++)
        fputs(i ? "█" : " █", out);
    fputc('\n', out);
}

static void print_table(FILE *out, const Grouping *grouping, size_t most_rows)
{
    size_t shown = MIN(grouping->groups.count, most_rows), widths[MOST_KEYS];
    for (size_t i = 0; i < grouping->key_count; i++) {
        widths[i] = strlen(keys[grouping->keys[i]].heading);
        for (size_t row = 0; row < shown; row++)
            widths[i] =
                MAX(widths[i], text_width(names_text(grouping->names,
                                                     grouping->groups.items[row].cells.of_key[i])));
    }
    bool is_estimated = grouping->accesses->is_estimated;
    fprintf(out, "\n%8s %9s %11s", "Overhead", "Samples", is_estimated ? "Time" : "Mean cycles");
    print_cells(out, grouping, nullptr, widths);
    for (const Group *group = grouping->groups.items;
         group && group < grouping->groups.items + shown; group++) {
        fprintf(
            out, "%7.2f%% %9s %11s", percent(group->weight, grouping->whole),
            figure_count(group->count).text,
            is_estimated ? figure_duration(group->weight).text
            : group->latency
                ? figure_count((group->latency + group->timed_count / 2) / group->timed_count).text
                : "-");
        print_cells(out, grouping, group, widths);
    }
    if (shown < grouping->groups.count)
        fprintf(out, "%30s  and %s more; --full shows them\n", "",
                figure_count(grouping->groups.count - shown).text);
}

static size_t table_count(const MemoryReport *options)
{
    return options->sort ? 1 : LENGTH(usual_tables);
}

void memory_report_print(FILE *out, Names *names, const AccessList *accesses,
                         const MemoryReport *options)
{
    access_print_heading(out, accesses);
    for (size_t index = 0; index < table_count(options); index++) {
        Grouping grouping = {names, .accesses = accesses};
        if (make_table(&grouping, options, index) && grouping.groups.count)
            print_table(out, &grouping,
                        options->is_full || options->sort || grouping.keys[0] <= KEY_LATENCY_RANGE
                            ? SIZE_MAX
                            : MOST_ROWS);
        vector_free(&grouping.groups);
    }
}

static json_t *table_json(const Grouping *grouping)
{
    json_t *rows = json_array();
    bool is_estimated = grouping->accesses->is_estimated;
    vector_each(group, &grouping->groups) {
        json_t *row =
            json_pack("{sf so so}", "share", percent(group->weight, grouping->whole) / 100,
                      "samples", json_count(group->count), is_estimated ? "ns" : "cycles",
                      json_count(is_estimated ? group->weight : group->latency));
        for (size_t i = 0; i < grouping->key_count; i++)
            json_object_set_new(row, keys[grouping->keys[i]].name,
                                json_string(names_text(grouping->names, group->cells.of_key[i])));
        json_array_append_new(rows, row);
    }
    return rows;
}

json_t *memory_report_json(Names *names, const AccessList *accesses, const MemoryReport *options)
{
    json_t *result = access_totals_json(accesses), *tables = json_object();
    for (size_t index = 0; index < table_count(options); index++) {
        Grouping grouping = {names, .accesses = accesses};
        if (make_table(&grouping, options, index))
            json_object_set_new(tables, options->sort ? options->sort : usual_tables[index],
                                table_json(&grouping));
        vector_free(&grouping.groups);
    }
    json_object_set_new(result, "tables", tables);
    return result;
}
