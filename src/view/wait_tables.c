#include "view/wait_tables.h"

#include "analysis/time_views.h"
#include "view/json.h"

enum { WIDEST_NAME = 44 };

/* -1 if it was not made. */
static int event_of(const Profile *profile, TimeView view)
{
    int event;
    Error *missing = selection_find_event(profile, time_view_names[view], &event);
    error_destroy(missing);
    return missing ? -1 : event;
}

static Error *add_blame(WaitTables *tables, Blame *blame, const Filter *filter, int event)
{
    if (event < 0)
        return nullptr;
    AUTO(selection_deinit) Selection selection = {};
    TRY(selection_init(&selection, tables->names, filter, event, MATCH_ANY_FRAME));
    (blame == &tables->wakers ? blame_wakers : blame_cpu_holders)(blame, &selection);
    return nullptr;
}

Error *wait_tables_init(WaitTables *tables, Names *names, const Filter *filter, bool hides_idle)
{
    *tables = (WaitTables){.names = names};
    AUTO_VECTOR ThreadTimesList all;
    thread_times_list(&all, names->profile);
    vector_each(times, &all)
        if (filter_accepts_thread(filter, names, times->thread) &&
            !(hides_idle && thread_times_are_idle(times)))
            vector_push(&tables->threads, *times);
    int waits = event_of(names->profile, VIEW_OFF_CPU);
    int wakers = event_of(names->profile, VIEW_WAKER);
    TRY(add_blame(tables, &tables->wakers, filter, wakers < 0 ? waits : wakers));
    return add_blame(tables, &tables->cpu_holders, filter, waits);
}

void wait_tables_deinit(WaitTables *tables)
{
    vector_free(&tables->threads);
    vector_free(&tables->wakers);
    vector_free(&tables->cpu_holders);
}

static void print_end(FILE *out, const char *lead, size_t count, size_t most_rows)
{
    if (count > most_rows)
        fprintf(out, "%s  and %zu more; report --waits shows them all\n", lead, count - most_rows);
    fprintf(out, "%.1s\n", lead);
}

static Figure delay_text(const ThreadTimes *times, double share)
{
    return times->delay_count ? figure_duration(share < 1 ? thread_times_delay_ns(times, share)
                                                          : times->longest_delay_ns)
                              : (Figure){"-"};
}

static void print_threads(FILE *out, const WaitTables *tables, const char *lead, size_t most_rows)
{
    const char *layout = "%s%9s %9s %9s %9s  %9s %9s %9s  %s\n";
    fprintf(out, "%s%-39s  %s\n", lead, "Threads", "Each wait for a CPU");
    fprintf(out, layout, lead, "running", "runnable", "blocked", "wake-ups", "median", "99%",
            "longest", "thread");
    for (size_t i = 0; i < MIN(tables->threads.count, most_rows); i++) {
        const ThreadTimes *times = &tables->threads.items[i];
        const Thread *thread = &tables->names->profile->threads.items[times->thread];
        AUTO_FREE char *name =
            string_format("%s %u", names_string(tables->names, thread->name), thread->tid);
        fprintf(out, layout, lead, figure_duration(times->total_ns[THREAD_RUNNING]).text,
                figure_duration(times->total_ns[THREAD_RUNNABLE]).text,
                figure_duration(times->total_ns[THREAD_BLOCKED]).text,
                figure_count(times->wakeups).text, delay_text(times, 0.5).text,
                delay_text(times, 0.99).text, delay_text(times, 1).text, name);
    }
    print_end(out, lead, tables->threads.count, most_rows);
}

/* A function and its thread, or whichever of them is known. */
static char *party_text(const Names *names, NameId function, NameId thread)
{
    return function
               ? string_format("%s (%s)", names_text(names, function), names_text(names, thread))
               : string_copy(names_text(names, thread));
}

static void print_blame(FILE *out, const WaitTables *tables, const Blame *blame, const char *lead,
                        size_t most_rows)
{
    const Names *names = tables->names;
    bool is_for_cpu = blame == &tables->cpu_holders;
    size_t count = MIN(blame->count, most_rows);
    int class_width = 0;
    for (size_t i = 0; i < count && !is_for_cpu; i++)
        class_width =
            MAX(class_width, 2 + (int)text_width(names_text(names, blame->items[i].key.class)));
    fprintf(out, "%s%9s  %-*s%-*s %s\n", lead, is_for_cpu ? "Runnable" : "Blocked", class_width,
            is_for_cpu ? "" : "on", WIDEST_NAME, is_for_cpu ? "thread" : "in",
            is_for_cpu ? "while the CPU went to" : "until woken by");
    for (size_t i = 0; i < count; i++) {
        const BlameKey *key = &blame->items[i].key;
        AUTO_FREE char *waiter = party_text(names, key->function, key->thread);
        AUTO_FREE char *other = party_text(names, key->other_function, key->other);
        fprintf(out, "%s%9s  %-*s%s%*s %s\n", lead, figure_duration(blame->items[i].total_ns).text,
                class_width, names_text(names, key->class), waiter,
                (int)(WIDEST_NAME - MIN(text_width(waiter), WIDEST_NAME)), "",
                key->other ? other : "[not seen]");
    }
    print_end(out, lead, blame->count, most_rows);
}

void wait_tables_print(FILE *out, const WaitTables *tables, const char *lead, size_t most_rows)
{
    if (tables->threads.count)
        print_threads(out, tables, lead, most_rows);
    if (tables->wakers.count)
        print_blame(out, tables, &tables->wakers, lead, most_rows);
    if (tables->cpu_holders.count)
        print_blame(out, tables, &tables->cpu_holders, lead, most_rows);
}

static json_t *thread_json(Names *names, const ThreadTimes *times)
{
    const Thread *thread = &names->profile->threads.items[times->thread];
    return json_pack(
        "{ss so so so so so so s{so so so so so}}", "comm", names_string(names, thread->name),
        "pid", json_count(thread->pid), "tid", json_count(thread->tid), "running_ns",
        json_count(times->total_ns[THREAD_RUNNING]), "runnable_ns",
        json_count(times->total_ns[THREAD_RUNNABLE]), "blocked_ns",
        json_count(times->total_ns[THREAD_BLOCKED]), "wakeups", json_count(times->wakeups),
        "run_queue", "count", json_count(times->delay_count), "p50_ns",
        json_count(thread_times_delay_ns(times, 0.5)), "p90_ns",
        json_count(thread_times_delay_ns(times, 0.9)), "p99_ns",
        json_count(thread_times_delay_ns(times, 0.99)), "max_ns",
        json_count(times->longest_delay_ns));
}

static json_t *blame_json(const Names *names, const Blame *blame)
{
    json_t *rows = json_array();
    vector_each(row, blame) {
        const BlameKey *key = &row->key;
        json_array_append_new(
            rows,
            json_pack("{so ss ss* ss* ss* ss*}", "ns", json_count(row->total_ns), "comm",
                      names_text(names, key->thread), "function",
                      key->function ? names_text(names, key->function) : nullptr, "class",
                      key->class ? names_text(names, key->class) : nullptr, "by",
                      key->other ? names_text(names, key->other) : nullptr, "by_function",
                      key->other_function ? names_text(names, key->other_function) : nullptr));
    }
    return rows;
}

json_t *wait_tables_json(const WaitTables *tables)
{
    json_t *threads = json_array();
    vector_each(times, &tables->threads)
        json_array_append_new(threads, thread_json(tables->names, times));
    return json_pack("{so so so}", "threads", threads, "wakers",
                     blame_json(tables->names, &tables->wakers), "cpu_holders",
                     blame_json(tables->names, &tables->cpu_holders));
}
