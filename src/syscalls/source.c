#include "syscalls/source.h"

void call_totals_deinit(CallTotals *totals)
{
    vector_each(row, &totals->rows)
        free(row->sums);
    vector_free(&totals->rows);
}

Event call_event(const Catalog *catalog, const SystemCall *call, uint16_t event_index)
{
    bool is_over = !(call->flags & CALL_IS_OPEN) || call->flags & CALL_IS_LAST;
    return (Event){
        EVENT_SAMPLE, call->pid, call->tid, .time_ns = call->ended_ns,
        .sample = {.period = is_over ? call->ended_ns - call->started_ns : 0,
                   .event_index = event_index,
                   .raw = {(const uint8_t *)call, sizeof *call + call->copies_size},
                   .call_name =
                       catalog_find(catalog, call->number, call->flags & CALL_IS_32_BIT)->frame}};
}
