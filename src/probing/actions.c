/* What a record asks for. */
#include "probing/map_profile.h"
#include "probing/map_text.h"
#include "probing/session.h"
#include "probing/values.h"

#include <fcntl.h>

enum { USUAL_CAT_SIZE = 10240 };

void session_print_map(Session *session, const ScriptMap *map, bool clears, uint64_t top,
                       uint64_t divisor)
{
    AUTO(map_rows_deinit) MapRows table = map_store_read(&session->store, map, clears);
    session_gather(session); /* The table may hold stacks that are newer than this record. */
    MapLayout layout = {session->options.is_json, top, divisor, 0};
    uint64_t *shown = &session->overflow_shown[map->id - FIRST_SCRIPT_MAP];
    if (map->aggregate == AGGREGATE_COUNT)
        layout.overflow = session_updates_lost(session, map) - *shown;
    *shown += clears ? layout.overflow : 0;
    bool is_for_profile = session->options.profile && map_is_profile(map);
    if (!is_for_profile)
        map_text_append(&session->frames, &table, layout, &session->text);
    else if (clears)
        map_profile_add(&session->frames, &table);
}

static void print_map(Session *session, const Action *action, const uint8_t *payload)
{
    uint32_t count = action->payload->count;
    session_print_map(session, action->map, action->kind == ACTION_TAKE_MAP,
                      count ? word_at(payload) : 0, count > 1 ? word_at(payload + WORD) : 0);
}

static void append_joined(Buffer *text, const char *separator, const uint8_t *strings, size_t size)
{
    for (size_t at = 0; at < size; at += JOINED_SIZE) {
        size_t length =
            size - at < JOINED_SIZE ? 0 : strnlen((const char *)strings + at, JOINED_SIZE);
        buffer_append_string(text, at ? separator : "");
        value_append_untrusted(text, strings + at, length);
        if (size - at < JOINED_SIZE || length == JOINED_SIZE - 1)
            buffer_append_string(text, "..");
    }
}

/* A pipe or a device must not hold up everything else. */
static void append_file(Session *session, const Action *action, const uint8_t *payload)
{
    AUTO_VECTOR Buffer path = {}, contents = {};
    value_append_formatted(&session->frames, &path, action->format, action->payload, payload);
    AUTO_CLOSE int file = open(buffer_string(&path), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0)
        fprintf(session->options.errors, "sear: cat cannot open %s: %m\n", buffer_string(&path));
    uint64_t chosen = session->script->options.settings.max_cat_bytes,
             most = chosen ? chosen : USUAL_CAT_SIZE;
    for (ssize_t size = 1; file >= 0 && size > 0 && contents.count < most;
         contents.count += (size_t)MAX(size, 0)) {
        size_t wanted = MIN(most - contents.count, USUAL_CAT_SIZE);
        size = read(file, vector_reserve(&contents, wanted), wanted);
    }
    vector_each(byte, &contents) /* as between the words of /proc/PID/cmdline */
        *byte = *byte ? *byte : ' ';
    value_append_untrusted(&session->text, contents.items, contents.count);
}

/* Replaces the text from `start` on with a line of JSON that holds it. */
static void wrap(Buffer *text, size_t start, const char *type, bool is_string)
{
    AUTO_VECTOR Buffer data = {};
    buffer_append(&data, text->items + start, text->count - start);
    text->count = start;
    BUFFER_PUT(text, "{\"type\": \"", type, "\", \"data\": ");
    if (is_string)
        value_append_json_string(text, buffer_bytes(&data));
    else
        buffer_append(text, data.items, data.count);
    buffer_append_string(text, "}\n");
}

static void print(Session *session, const Action *action, const uint8_t *payload, size_t size)
{
    static const char *const json_types[] = {[ACTION_PRINTF] = "printf", [ACTION_ERRORF] = "errorf",
                                             [ACTION_CAT] = "cat",       [ACTION_PRINT] = "value",
                                             [ACTION_TIME] = "time",     [ACTION_JOIN] = "join"};
    Buffer *text = &session->text;
    buffer_string(text);
    size_t start = text->count;
    bool is_json = session->options.is_json;
    if (action->kind == ACTION_PRINT)
        value_append(&session->frames, text, action->payload->fields->type, payload,
                     is_json              ? AS_JSON
                     : action->is_trusted ? AS_WRITTEN
                                          : AS_VALUE);
    else if (action->kind == ACTION_TIME)
        value_append_time(text, action->text, word_at(payload));
    else if (action->kind == ACTION_JOIN)
        append_joined(text, action->text, payload, size);
    else if (action->kind == ACTION_CAT)
        append_file(session, action, payload);
    else
        value_append_formatted(&session->frames, text, action->format, action->payload, payload);
    if (is_json) {
        wrap(text, start, json_types[action->kind], action->kind != ACTION_PRINT);
    } else if (action->kind == ACTION_ERRORF) {
        fprintf(session->options.errors, "%s%s", buffer_string(text) + start,
                text->count > start && vector_last(text) == '\n' ? "" : "\n");
        text->count = start;
    } else if (action->kind == ACTION_PRINT || action->kind == ACTION_JOIN) {
        vector_push(text, '\n');
    }
}

void session_act(Session *session, const Action *action, uint8_t *payload, size_t size)
{
    switch (action->kind) {
    case ACTION_EXIT: /* It only wakes sear. */
    case ACTION_KERNEL_STACK:
        break;
    case ACTION_PRINT_MAP:
    case ACTION_TAKE_MAP:
        print_map(session, action, payload);
        break;
    case ACTION_CLEAR:
    case ACTION_ZERO:
        (action->kind == ACTION_CLEAR ? map_store_clear : map_store_zero)(&session->store,
                                                                          action->map);
        session->overflow_shown[action->map->id - FIRST_SCRIPT_MAP] =
            session_updates_lost(session, action->map);
        break;
    case ACTION_SET:
    case ACTION_ADD:
    case ACTION_DELETE:
        map_store_update(&session->store, action, payload);
        break;
    default:
        print(session, action, payload, size);
    }
}
