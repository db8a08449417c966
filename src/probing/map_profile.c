#include "probing/map_profile.h"

#include "probing/map_text.h"
#include "probing/values.h"

static bool is_stack(const Type *type)
{
    return type->kind == TYPE_KERNEL_STACK || type->kind == TYPE_USER_STACK;
}

bool map_is_profile(const ScriptMap *map)
{
    list_each(part, map->key->fields)
        if (is_stack(part->type))
            return map->value->kind == TYPE_INTEGER;
    return false;
}

/* Gives the first reason why one of them is not whole. */
static StackEnd add_stacks(Frames *frames, const MapRows *table, size_t row, TypeKind kind,
                           IdList *ids, StackEnd end)
{
    list_each(part, table->map->key->fields) {
        StackEnd own = part->type->kind == kind
                           ? frames_of(frames, part->type,
                                       word_at(map_rows_key(table, row) + part->offset), ids)
                           : STACK_WHOLE;
        end = end == STACK_WHOLE ? own : end;
    }
    return end;
}

static ThreadId thread_of(Frames *frames, const MapRows *table, size_t row)
{
    AUTO_VECTOR Buffer name = {};
    list_each(part, table->map->key->fields) {
        if (is_stack(part->type))
            continue;
        buffer_append_string(&name, name.count ? ", " : "");
        value_append(frames, &name, part->type, map_rows_key(table, row) + part->offset, AS_KEY);
    }
    StringId id =
        profile_intern(&frames->profile, name.count ? buffer_string(&name) : table->map->name);
    return intern(&frames->profile.threads, (Thread){UNKNOWN_ID, UNKNOWN_ID, id});
}

void map_profile_add(Frames *frames, const MapRows *table)
{
    Profile *profile = &frames->profile;
    SampledEvent event = {profile_intern(profile, table->map->name), UNIT_EVENTS,
                          .flags = EVENT_IS_SUMMED};
    uint16_t index = profile_event(profile, event);
    AUTO_VECTOR IdList ids = {};
    for (size_t row = 0; row < table->is_present.count; row++) {
        Sample sample = {.period = map_rows_number(table, row), .cpu = UNKNOWN_ID, .event = index};
        if ((int64_t)sample.period <= 0)
            continue;
        ids.count = 0;
        sample.end = add_stacks(frames, table, row, TYPE_KERNEL_STACK, &ids, STACK_WHOLE);
        sample.end = add_stacks(frames, table, row, TYPE_USER_STACK, &ids, sample.end);
        while (ids.count)
            sample.stack = intern(&profile->stacks, (Stack){sample.stack, ids.items[--ids.count]});
        sample.thread = thread_of(frames, table, row);
        vector_push(&profile->samples, sample);
    }
}
