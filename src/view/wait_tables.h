/* What a report says of waits beyond its usual table: each thread's times, and who kept whom
 * waiting. */
#pragma once

#include "analysis/blame.h"
#include "analysis/thread_times.h"

#include <jansson.h>

typedef struct WaitTables {
    Names *names;
    ThreadTimesList threads;
    Blame wakers, cpu_holders;
} WaitTables;

/* Who held the CPU comes from the off-cpu view, and who woke whom from the waker view. */
[[nodiscard]] Error *wait_tables_init(WaitTables *tables, Names *names, const Filter *filter,
                                      bool hides_idle);
void wait_tables_deinit(WaitTables *tables);

/* Each line starts with `lead`. */
void wait_tables_print(FILE *out, const WaitTables *tables, const char *lead, size_t most_rows);

/* An object with "threads", "wakers" and "cpu_holders". */
json_t *wait_tables_json(const WaitTables *tables);
