#include "resolve/trace.h"

size_t trace_move_to(Trace *trace, Arena *arena)
{
    size_t sites_size = trace->depth * sizeof *trace->sites;
    size_t branches_size = trace->branch_count * sizeof *trace->branches;
    size_t size = trace->field_count * sizeof *trace->fields;
    trace->sites = arena_copy(arena, trace->sites, sites_size);
    trace->branches = arena_copy(arena, trace->branches, branches_size);
    FieldValue *fields = arena_copy(arena, trace->fields, size);
    for (size_t i = 0; i < trace->field_count; i++) {
        size_t length = fields[i].text ? strlen(fields[i].text) + 1 : 0;
        fields[i].text = arena_copy(arena, fields[i].text, length);
        size += length;
    }
    trace->fields = fields;
    trace->call.data = arena_copy(arena, trace->call.data, trace->call.size);
    size += trace->call.size;
    if (trace->wait)
        trace->wait = arena_copy(arena, trace->wait, sizeof *trace->wait);
    if (trace->times)
        trace->times = arena_copy(arena, trace->times, sizeof *trace->times);
    return sizeof *trace + sites_size + branches_size + size;
}
