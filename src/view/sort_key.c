#include "view/sort_key.h"

static void format_thread_name(Buffer *cell, Names *names, const RowKey *key)
{
    buffer_append_string(cell, names_string(names, key->thread_name));
}

static void format_thread(Buffer *cell, Names *names, const RowKey *key)
{
    buffer_format(cell, "%7d:%s", (int)key->tid, names_string(names, key->thread_name));
}

static void format_process(Buffer *cell, Names *names, const RowKey *key)
{
    (void)names;
    buffer_format(cell, "%7d", (int)key->pid);
}

static void format_cpu(Buffer *cell, Names *names, const RowKey *key)
{
    (void)names;
    buffer_format(cell, "%03u", key->cpu);
}

static void format_module(Buffer *cell, Names *names, const RowKey *key)
{
    buffer_append_string(cell, names_module(names, key->module));
}

static void format_symbol(Buffer *cell, Names *names, const RowKey *key)
{
    bool in_kernel = names->profile->modules.items[key->module].kind == BINARY_KERNEL;
    buffer_format(cell, "[%c] %s%s", in_kernel ? 'k' : '.', names_function(names, key->function),
                  key->is_inlined ? " (inlined)" : "");
}

static void format_file(Buffer *cell, Names *names, const RowKey *key)
{
    buffer_append_string(cell, key->file ? basename(names_string(names, key->file)) : "??");
}

static void format_line(Buffer *cell, Names *names, const RowKey *key)
{
    format_file(cell, names, key);
    buffer_format(cell, ":%u", key->line);
    if (!key->line)
        buffer_format(cell, " in %s", names_function(names, key->function));
}

/* As in perf, "pid" groups by thread, and "tgid" by process. */
static const SortKey sort_keys[] = {
    {"comm", "command", "Command", KEY_THREAD_NAME, format_thread_name},
    {"pid", "tid", "    Pid:Command", KEY_TID | KEY_THREAD_NAME, format_thread},
    {"tgid", "process", "   Tgid", KEY_PID, format_process},
    {"cpu", "cpu", "CPU", KEY_CPU, format_cpu},
    {"dso", "module", "Shared Object", KEY_MODULE, format_module},
    {"symbol", "sym", "Symbol", KEY_FUNCTION, format_symbol},
    {"srcline", "line", "Source:Line", KEY_FILE | KEY_LINE, format_line},
    {"srcfile", "file", "Source File", KEY_FILE, format_file},
};

static const SortKey *find(const char *name)
{
    array_each(key, sort_keys)
        if (string_equals(name, key->name) || string_equals(name, key->alias))
            return key;
    return NULL;
}

Error *sort_keys_parse(SortKeys *keys, const char *text)
{
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        if (find(name))
            vector_push(keys, find(name));
        else if (!string_equals(name, "overhead")) /* Rows are always in that order. */
            return error_advise(error_new("unknown sort key '%s'", name),
                                "The keys are comm, pid, tid, tgid, cpu, dso, symbol, srcline and "
                                "srcfile.");
    }
    return NULL;
}
