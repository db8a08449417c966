#include "event/event.h"

static void move_bytes(Bytes *bytes, Arena *arena)
{
    bytes->data = arena_copy(arena, bytes->data, bytes->size);
}

Event *event_copy(const Event *event, Arena *arena)
{
    Event *copy = arena_copy(arena, event, sizeof *event);
    if (event->kind == EVENT_MAPPING || event->kind == EVENT_DATA_MAPPING ||
        event->kind == EVENT_KERNEL_CODE || event->kind == EVENT_KERNEL_MAPPING) {
        copy->mapping.path = arena_string(arena, event->mapping.path, strlen(event->mapping.path));
        move_bytes(&copy->mapping.build_id, arena);
    }
    if (event->kind == EVENT_THREAD_TIMES)
        copy->times = arena_copy(arena, event->times, sizeof *event->times);
    if (event->kind != EVENT_SAMPLE && event->kind != EVENT_USER_FRAMES &&
        event->kind != EVENT_SCRIPT_FRAMES)
        return copy;
    SampleEvent *sample = &copy->sample;
    if (sample->wait)
        sample->wait = arena_copy(arena, sample->wait, sizeof *sample->wait);
    move_bytes(&sample->callchain, arena);
    move_bytes(&sample->branches, arena);
    move_bytes(&sample->counts, arena);
    move_bytes(&sample->raw, arena);
    move_bytes(&sample->registers, arena);
    StackPiece *pieces =
        arena_copy(arena, sample->stack.pieces, sample->stack.count * sizeof *pieces);
    for (uint32_t i = 0; i < sample->stack.count; i++)
        move_bytes(&pieces[i].bytes, arena);
    sample->stack.pieces = pieces;
    return copy;
}
