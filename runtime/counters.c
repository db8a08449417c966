/* What include/sear.h, Coz's header and its Rust crate look up. */
#include "runtime.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
EXPORTED void *_coz_get_counter(int kind, const char *name);
EXPORTED void _coz_add_delays();
EXPORTED void _coz_pre_block();
EXPORTED void _coz_post_block(int was_woken);

/* Its index, or MOST_COUNTERS if there is no room. A beginning is paired with its end at once. */
static uint32_t claim(int kind, const char *name)
{
    bool is_new;
    uint32_t index = table_claim(&board->counters->key, sizeof(Counter), MOST_COUNTERS,
                                 text_key(name, (uint64_t)kind << 32), &is_new);
    if (!is_new)
        return index;
    Counter *counter = &board->counters[index];
    strncpy(counter->name, name, sizeof counter->name - 1);
    counter->kind = (uint32_t)kind;
    uint32_t end = kind == COUNTER_BEGIN ? claim(COUNTER_END, name) : MOST_COUNTERS;
    if (end < MOST_COUNTERS)
        board->spans[board->span_count++ % MOST_COUNTERS] = (Span){(uint16_t)index, (uint16_t)end};
    return index;
}

void *_coz_get_counter(int kind, const char *name)
{
    static size_t ignored[2];
    uint32_t index = claim(kind, name);
    return index < MOST_COUNTERS ? (void *)&board->counters[index].count : ignored;
}

void counters_note_delay(uint64_t ns)
{
    for (uint32_t i = 0; i < MIN(board->span_count, MOST_COUNTERS); i++) {
        Span span = board->spans[i];
        Counter *begin = &board->counters[span.begin % MOST_COUNTERS];
        size_t departures = board->counters[span.end % MOST_COUNTERS].count,
               arrivals = begin->count;
        begin->saved_item_ns +=
            span.begin == span.end ? 0 : ns * (arrivals - MIN(departures, arrivals));
    }
}

void _coz_add_delays()
{
    delays_pay();
}

void _coz_pre_block()
{
    delays_pay();
}

void _coz_post_block(int was_woken)
{
    delays_resume(was_woken ? board->delay_ns : 0);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
