/* What include/sear.h, Coz's header and its Rust crate look up. */
#include "runtime.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
EXPORTED void *_coz_get_counter(int kind, const char *name);
EXPORTED void _coz_add_delays(void);
EXPORTED void _coz_pre_block(void);
EXPORTED void _coz_post_block(int was_woken);

void *_coz_get_counter(int kind, const char *name)
{
    static size_t ignored[2];
    bool is_new;
    uint32_t index = table_claim(&board->counters->key, sizeof(Counter), MOST_COUNTERS,
                                 text_key(name, (uint64_t)kind << 32), &is_new);
    if (index == MOST_COUNTERS)
        return ignored;
    Counter *counter = &board->counters[index];
    if (is_new) {
        strncpy(counter->name, name, sizeof counter->name - 1);
        counter->kind = (uint32_t)kind;
    }
    return &counter->count;
}

void counters_note_delay(uint64_t ns)
{
    array_each(begin, board->counters) {
        if (begin->kind != COUNTER_BEGIN)
            continue;
        array_each(end, board->counters) {
            if (end->kind != COUNTER_END || strncmp(begin->name, end->name, sizeof end->name) != 0)
                continue;
            size_t departures = end->count, arrivals = begin->count;
            begin->saved_item_ns += ns * (arrivals - MIN(departures, arrivals));
        }
    }
}

void _coz_add_delays(void)
{
    delays_pay();
}

void _coz_pre_block(void)
{
    delays_pay();
}

void _coz_post_block(int was_woken)
{
    delays_resume(was_woken ? board->delay_ns : 0);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
