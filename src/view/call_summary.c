#include "view/call_summary.h"

#include "syscalls/argument_text.h"
#include "view/json.h"

#include <inttypes.h>

enum { BAR_WIDTH = 40, STEPS = 1 << DELAY_STEP_BITS };

/* A call's row, which those of its errors follow. */
typedef struct CallRows {
    const TallyRow *first, *end;
} CallRows;

typedef struct ThreadRows {
    VECTOR(CallRows) calls;
    const CallTally *newest; /* it has the thread's latest name */
    uint64_t count;
    uint32_t tid;
} ThreadRows;

typedef VECTOR(ThreadRows) Threads;

static int by_key(const void *left_row, const void *right_row)
{
    const TallyKey *left = left_row, *right = right_row;
    int order = COMPARE(left->tid, right->tid);
    order = order ? order
                  : COMPARE(map_pair(left->number, left->is_32_bit),
                            map_pair(right->number, right->is_32_bit));
    return order ? order : COMPARE(left->error, right->error);
}

static int longest_first(const void *left, const void *right)
{
    return COMPARE(((const CallRows *)right)->first->sums->total_ns,
                   ((const CallRows *)left)->first->sums->total_ns);
}

/* As in perf: the busiest comes last, where a terminal leaves it in view. */
static int busiest_last(const void *left, const void *right)
{
    return COMPARE(((const ThreadRows *)left)->count, ((const ThreadRows *)right)->count);
}

static void group(CallTotals *totals, Threads *threads)
{
    vector_sort(&totals->rows, by_key);
    vector_each(row, &totals->rows) {
        if (!row->sums) {
            if (threads->count)
                vector_last(&vector_last(threads).calls).end = row + 1;
            continue;
        }
        if (!threads->count || vector_last(threads).tid != row->key.tid)
            vector_push(threads, (ThreadRows){.newest = row->sums, .tid = row->key.tid});
        ThreadRows *thread = &vector_last(threads);
        vector_push(&thread->calls, (CallRows){row, row + 1});
        thread->count += row->sums->count;
        thread->newest =
            row->sums->first_ns > thread->newest->first_ns ? row->sums : thread->newest;
    }
    vector_each(thread, threads)
        vector_sort(&thread->calls, longest_first);
    vector_sort(threads, busiest_last);
}

static uint64_t percentile_ns(const CallTally *sums, double share)
{
    uint32_t bucket = delay_bucket_at_share((const uint64_t *)sums->buckets, TALLY_BUCKETS,
                                            sums->timed_count, share);
    return MAX(MIN(delay_bucket_middle_ns(bucket) / TALLY_FINENESS, sums->most_ns), sums->least_ns);
}

static uint64_t doubling_start_ns(size_t doubling)
{
    return (UINT64_C(1) << (doubling + SHORTEST_DELAY_BITS)) / TALLY_FINENESS;
}

static uint64_t doubling_count(const CallTally *sums, size_t doubling)
{
    uint64_t count = 0;
    for (size_t step = 0; step < STEPS; step++)
        count += sums->buckets[doubling * STEPS + step];
    return count;
}

static void print_histogram(FILE *out, const CallTally *sums)
{
    uint64_t most = 0, seen = 0;
    for (size_t doubling = 0; doubling < TALLY_BUCKETS / STEPS; doubling++)
        most = MAX(most, doubling_count(sums, doubling));
    for (size_t doubling = 0; doubling < TALLY_BUCKETS / STEPS && seen < sums->timed_count;
         doubling++) {
        uint64_t count = doubling_count(sums, doubling);
        if (!(seen += count))
            continue;
        Figure start = figure_duration(doubling_start_ns(doubling));
        fprintf(out, "%*s%s and up %10" PRIu64 " ", 15 - (int)text_width(start.text), "",
                start.text, count);
        for (uint64_t i = 0; i * most < count * BAR_WIDTH; i++)
            fputs("█", out);
        fputc('\n', out);
    }
}

static char *name_of(const CallSummary *options, const TallyRow *row)
{
    Buffer name = {};
    catalog_append_name(options->catalog, row->key.number, row->key.is_32_bit, &name);
    return buffer_string(&name);
}

static char *thread_name(const ThreadRows *thread)
{
    AUTO_FREE char *raw =
        allocated(strndup(thread->newest->thread_name, sizeof thread->newest->thread_name));
    return text_printable(raw);
}

static void print_call(FILE *out, const CallSummary *options, const CallRows *call)
{
    const CallTally *sums = call->first->sums;
    AUTO_FREE char *name = name_of(options, call->first);
    const uint64_t times[] = {sums->total_ns,
                              sums->least_ns,
                              sums->total_ns / MAX(sums->timed_count, 1),
                              sums->most_ns,
                              percentile_ns(sums, 0.5),
                              percentile_ns(sums, 0.9),
                              percentile_ns(sums, 0.99)};
    fprintf(out, "   %-17s %8" PRIu64 " %6" PRIu64, name, (uint64_t)sums->count,
            (uint64_t)sums->errors);
    array_each(ns, times)
        fprintf(out, sums->timed_count ? " %9.*f" : "         -",
                *ns < 100000        ? 4
                : *ns < 10000000000 ? 3
                                    : 1,
                (double)*ns / 1e6);
    fputc('\n', out);
    char spare[16];
    for (const TallyRow *row = call->first + 1; row < call->end; row++)
        fprintf(out, "     %-24s %6" PRIu64 "\n", errno_name(row->key.error, spare), row->count);
    if (options->has_histograms)
        print_histogram(out, sums);
}

static void print_text(FILE *out, const CallSummary *options, const Threads *threads)
{
    uint64_t whole = 0;
    vector_each(thread, threads)
        whole += thread->count;
    fputs(threads->count ? "\n Summary of events:\n" : "\n No calls were made.\n", out);
    vector_each(thread, threads) {
        AUTO_FREE char *name = thread_name(thread);
        fprintf(out, "\n %s (%u), %" PRIu64 " calls, %.1f%%\n\n", name, thread->tid, thread->count,
                percent(thread->count, whole));
        fputs("   syscall              calls errors     total       min       avg       max       "
              "50%       90%       99%\n"
              "                                        (msec)    (msec)    (msec)    (msec)    "
              "(msec)    (msec)    (msec)\n"
              "   ----------------- -------- ------ --------- --------- --------- --------- "
              "--------- --------- ---------\n",
              out);
        vector_each(call, &thread->calls)
            print_call(out, options, call);
    }
}

static json_t *call_json(const CallSummary *options, const CallRows *call)
{
    const CallTally *sums = call->first->sums;
    AUTO_FREE char *name = name_of(options, call->first);
    json_t *errors = json_object(), *histogram = options->has_histograms ? json_array() : nullptr;
    char spare[16];
    for (const TallyRow *row = call->first + 1; row < call->end; row++)
        json_object_set_new(errors, errno_name(row->key.error, spare), json_count(row->count));
    for (size_t doubling = 0; histogram && doubling < TALLY_BUCKETS / STEPS; doubling++)
        if (doubling_count(sums, doubling))
            json_array_append_new(
                histogram, json_pack("{so so}", "from_ns", json_count(doubling_start_ns(doubling)),
                                     "count", json_count(doubling_count(sums, doubling))));
    return json_pack("{ss so so so so so so so so so so so*}", "name", name, "count",
                     json_count(sums->count), "errors", json_count(sums->errors), "errnos", errors,
                     "total_ns", json_count(sums->total_ns), "min_ns", json_count(sums->least_ns),
                     "mean_ns", json_count(sums->total_ns / MAX(sums->timed_count, 1)), "max_ns",
                     json_count(sums->most_ns), "p50_ns", json_count(percentile_ns(sums, 0.5)),
                     "p90_ns", json_count(percentile_ns(sums, 0.9)), "p99_ns",
                     json_count(percentile_ns(sums, 0.99)), "histogram", histogram);
}

/* On one line, like those before it. */
static void print_json(FILE *out, const CallSummary *options, const Threads *threads,
                       uint64_t uncounted)
{
    json_t *all = json_array();
    vector_each(thread, threads) {
        AUTO_FREE char *name = thread_name(thread);
        json_t *calls = json_array();
        vector_each(call, &thread->calls)
            json_array_append_new(calls, call_json(options, call));
        json_array_append_new(all, json_pack("{ss so so}", "comm", name, "tid",
                                             json_count(thread->tid), "calls", calls));
    }
    json_auto_t *summary = json_pack("{so so}", "summary", all, "uncounted", json_count(uncounted));
    AUTO_FREE char *text = json_dumps(summary, JSON_COMPACT);
    fprintf(out, "%s\n", text);
}

void call_summary_print(FILE *out, const CallSummary *options, CallTotals *totals)
{
    AUTO_VECTOR Threads threads = {};
    group(totals, &threads);
    if (options->is_json)
        print_json(out, options, &threads, totals->uncounted);
    else
        print_text(out, options, &threads);
    vector_each(thread, &threads)
        vector_free(&thread->calls);
}
