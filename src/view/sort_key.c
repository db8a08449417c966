#include "view/sort_key.h"

#include "event/tracepoint.h"

#include <inttypes.h>

static void format_label(Buffer *text, Names *names, const Label *label)
{
    if (label->kind == VALUE_TEXT)
        buffer_append_string(text, names_string(names, label->text));
    else if (label->kind == VALUE_SIGNED)
        buffer_format(text, "%" PRId64, (int64_t)label->number);
    else
        buffer_format(text, label->kind == VALUE_ADDRESS ? "%#" PRIx64 : "%" PRIu64, label->number);
}

void format_labels(Buffer *text, Names *names, const Label *labels, LabelId last)
{
    AUTO_VECTOR IdList chain = {};
    for (; last; last = labels[last].previous)
        vector_push(&chain, last);
    for (; chain.count; chain.count--) {
        buffer_format(text, "%s=", names_string(names, labels[vector_last(&chain)].name));
        format_label(text, names, &labels[vector_last(&chain)]);
        buffer_append_string(text, chain.count > 1 ? " " : "");
    }
}

#define FORMATTER(name)                                                                            \
    static void name(Buffer *cell, [[maybe_unused]] const Table *table,                            \
                     [[maybe_unused]] const SortKey *sort, const RowKey *key)

FORMATTER(format_thread_name)
{
    buffer_append_string(
        cell, key->thread_name ? names_string(table->selection->names, key->thread_name) : "-");
}

FORMATTER(format_thread)
{
    buffer_format(cell, "%7d:%s", (int)key->tid,
                  names_string(table->selection->names, key->thread_name));
}

FORMATTER(format_number)
{
    if (sort->parts == KEY_CPU)
        buffer_format(cell, "%03u", key->cpu);
    else
        buffer_format(cell, "%7d", (int)key->pid);
}

FORMATTER(format_module)
{
    buffer_append_string(cell, names_module(table->selection->names, sort->parts & KEY_TARGET_MODULE
                                                                         ? key->target_module
                                                                         : key->module));
}

FORMATTER(format_symbol)
{
    const Profile *profile = table->selection->profile;
    bool is_target = sort->parts & KEY_TARGET_FUNCTION;
    FunctionId function = is_target ? key->target_function : key->function;
    bool in_kernel =
        profile->modules.items[profile->functions.items[function].module].kind == BINARY_KERNEL;
    BUFFER_PUT(cell, in_kernel ? "[k] " : "[.] ", names_function(table->selection->names, function),
               key->is_inlined && !is_target ? " (inlined)" : "");
}

FORMATTER(format_file)
{
    buffer_append_string(
        cell, key->file ? basename(names_string(table->selection->names, key->file)) : "??");
}

FORMATTER(format_line)
{
    format_file(cell, table, sort, key);
    buffer_format(cell, ":%u", key->line);
    if (!key->line)
        buffer_format(cell, " in %s", names_function(table->selection->names, key->function));
}

FORMATTER(format_prediction)
{
    buffer_append_string(cell, key->prediction & BRANCH_MISPREDICTED ? "Y"
                               : key->prediction                     ? "N"
                                                                     : "N/A");
}

FORMATTER(format_field)
{
    const Label *labels = table->fields.items;
    if (!sort->field)
        format_labels(cell, table->selection->names, labels, key->fields);
    for (LabelId id = key->fields; id && sort->field; id = labels[id].previous)
        if (labels[id].name == sort->field)
            format_label(cell, table->selection->names, &labels[id]);
}

/* As in perf, "pid" groups by thread, and "tgid" by process. */
static const SortKey sort_keys[] = {
    {"comm", "command", "Command", KEY_THREAD_NAME, format_thread_name, 0},
    {"pid", "tid", "    Pid:Command", KEY_TID | KEY_THREAD_NAME, format_thread, 0},
    {"tgid", "process", "   Tgid", KEY_PID, format_number, 0},
    {"cpu", "cpu", "CPU", KEY_CPU, format_number, 0},
    {"dso", "module", "Shared Object", KEY_MODULE, format_module, 0},
    {"symbol", "sym", "Symbol", KEY_FUNCTION, format_symbol, 0},
    {"srcline", "line", "Source:Line", KEY_FILE | KEY_LINE, format_line, 0},
    {"srcfile", "file", "Source File", KEY_FILE, format_file, 0},
    {"trace", "trace", "Trace output", KEY_FIELDS | KEY_ALL_FIELDS, format_field, 0},
    {"dso_from", "dso_from", "Source Shared Object", KEY_BRANCH | KEY_MODULE, format_module, 0},
    {"dso_to", "dso_to", "Target Shared Object", KEY_BRANCH | KEY_TARGET_MODULE, format_module, 0},
    {"symbol_from", "sym_from", "Source Symbol", KEY_BRANCH | KEY_FUNCTION, format_symbol, 0},
    {"symbol_to", "sym_to", "Target Symbol", KEY_BRANCH | KEY_TARGET_FUNCTION, format_symbol, 0},
    {"mispredict", "mispredict", "Branch Mispredicted", KEY_BRANCH | KEY_PREDICTION,
     format_prediction, 0},
};

static bool find(Names *names, const char *name, SortKey *found)
{
    array_each(key, sort_keys) {
        *found = *key;
        if (string_equals(name, key->name) || string_equals(name, key->alias))
            return true;
    }
    const char *field = strchr(name, '.') ? strrchr(name, '.') + 1 : name;
    vector_each(label, &names->profile->labels) {
        if (label->name && string_equals(profile_string(names->profile, label->name), field)) {
            const char *shown = names_string(names, label->name);
            *found = (SortKey){shown, shown, shown, KEY_FIELDS, format_field, label->name};
            return true;
        }
    }
    return false;
}

Error *sort_keys_parse(SortKeys *keys, const char *text, Names *names)
{
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        SortKey key;
        if (string_equals(name, "overhead"))
            continue; /* Rows are always in that order. */
        if (!find(names, name, &key))
            return error_advise(
                error_new("unknown sort key '%s'", name),
                "The keys are comm, pid, tid, tgid, cpu, dso, symbol, srcline and "
                "srcfile;\ntrace or any field, for tracepoints;\nand dso_from, dso_to, "
                "symbol_from, symbol_to and mispredict, for branches.");
        if (key.parts & KEY_BRANCH && names->profile->branches.count == 1)
            return error_advise(
                error_new("the sort key '%s' needs branches, and the recording has none", name),
                "Record with -b.");
        vector_push(keys, key);
    }
    return nullptr;
}

void sort_keys_make_table(const SortKeys *keys, const Selection *selection, Table *table)
{
    unsigned parts = 0;
    AUTO_VECTOR IdList field_names = {};
    vector_each(key, keys) {
        parts |= key->parts;
        vector_push(&field_names, key->field);
    }
    table_init(table, selection, parts, &field_names);
}
