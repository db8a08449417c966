#include "probing/session.h"

#include "base/clock.h"
#include "format/sear_writer.h"
#include "kernel/bpf_object.h"
#include "probing/map_profile.h"
#include "probing/values.h"

#include <errno.h>
#include <inttypes.h>

enum { MOST_GATHERED = 8 << 20, MOST_UNWRITTEN = 64 << 10 };

static int take_record(void *context, void *record, size_t size)
{
    Session *session = context;
    if (session->script->actions.items[word_at(record)].kind == ACTION_KERNEL_STACK) {
        frames_add_kernel_stack(&session->frames,
                                (Bytes){(const uint8_t *)record + WORD, size - WORD});
        return 0;
    }
    buffer_append(&session->arrived, &(uint64_t){size}, WORD);
    buffer_append(&session->arrived, record, size);
    return session->arrived.count < MOST_GATHERED ? 0
                                                  : -EAGAIN; /* A flood has no end to wait for. */
}

void session_gather(Session *session)
{
    ring_buffer__consume(session->ring);
    if (session->user_stacks)
        user_stacks_catch_up(session->user_stacks);
}

static void write_text(Session *session)
{
    FILE *out = session->options.out;
    if (session->text.count && !session->write_failure &&
        (fwrite(session->text.items, session->text.count, 1, out) != 1 || fflush(out) != 0))
        session->write_failure = errno;
    session->text.count = 0;
}

/* Gives whether there were any. */
static bool act_on_records(Session *session)
{
    ring_buffer__consume(session->ring);
    if (!session->arrived.count)
        return false;
    if (session->user_stacks)
        user_stacks_catch_up(session->user_stacks);
    Buffer records = session->arrived;
    session->arrived = (Buffer){};
    for (uint8_t *at = records.items; at < records.items + records.count;
         at += WORD + word_at(at)) {
        session_act(session, &session->script->actions.items[word_at(at + WORD)], at + 2 * WORD,
                    word_at(at) - WORD);
        if (session->text.count > MOST_UNWRITTEN)
            write_text(session);
    }
    write_text(session);
    if (session->arrived.count) { /* Printing a map has gathered more. */
        vector_free(&records);
        return true;
    }
    vector_free(&session->arrived);
    session->arrived = (Buffer){records.items, 0, records.capacity};
    if (session->user_stacks && records.count < MOST_GATHERED)
        user_stacks_forget_tickets(session->user_stacks);
    return true;
}

static Error *prepare_user_stacks(Session *session)
{
    const SessionOptions *options = &session->options;
    bool is_needed = false, are_stored = false;
    vector_each(program, &session->script->programs)
        is_needed |= program->calls_copier;
    vector_each(map, &session->script->maps)
        are_stored |= type_holds_ticket((*map)->value);
    uint32_t pid = options->pid;
    Target target = {
        pid ? 0 : options->child, {&pid, pid != 0, 1}, .is_everything = !pid && !options->child};
    return is_needed
               ? user_stacks_create(&target, options->search, are_stored, &session->user_stacks)
               : nullptr;
}

static void announce(Session *session)
{
    size_t count = session->attachments.count;
    if (session->options.is_quiet)
        return;
    if (session->options.is_json)
        buffer_format(&session->text,
                      "{\"type\": \"attached_probes\", \"data\": {\"probes\": %zu}}\n", count);
    else
        buffer_format(&session->text, "Attaching %zu probe%s...\n", count, count == 1 ? "" : "s");
}

Error *session_start(Session *session, Script *script, const SessionOptions *options)
{
    *session = (Session){script, *options, .attachments = {&session->loader, .pid = options->pid},
                         .overflow_shown = NEW_ARRAY(uint64_t, script->maps.count)};
    TRY(prepare_user_stacks(session));
    TRY(loader_init(&session->loader, script,
                    session->user_stacks ? user_stacks_copier(session->user_stacks) : nullptr));
    frames_init(&session->frames, session->user_stacks, options->search,
                options->profile != nullptr);
    map_store_init(&session->store, &session->loader, &session->frames);
    if (!(session->ring =
              ring_buffer__new(session_doorbell(session), take_record, session, nullptr)))
        return error_system(errno, "cannot map BPF's ring");
    Globals *globals = session->loader.globals;
    *globals = (Globals){.is_stopped = true, .child_pid = options->child, .most_turns = MOST_TURNS};
    TRY(attachments_add_all(&session->attachments));
    globals->started_ns = clock_ns(CLOCK_BOOTTIME);
    session->frames.profile.totals.started_unix_ns = clock_ns(CLOCK_REALTIME);
    TRY(attachments_run(&session->attachments, PROBE_BEGIN));
    announce(session);
    __atomic_store_n(&globals->is_stopped, globals->has_exited, __ATOMIC_RELEASE);
    attachments_start(&session->attachments);
    return nullptr;
}

int session_doorbell(const Session *session)
{
    return session->loader.maps.items[MAP_OF_RECORDS];
}

bool session_serve(Session *session)
{
    act_on_records(session);
    write_text(session);
    return !__atomic_load_n(&session->loader.globals->has_exited, __ATOMIC_ACQUIRE) &&
           !session->write_failure;
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(ScriptMap *const *)left)->name, (*(ScriptMap *const *)right)->name);
}

static void print_maps(Session *session, bool is_last)
{
    AUTO_VECTOR VECTOR(ScriptMap *) maps = {};
    vector_each(map, &session->script->maps)
        vector_push(&maps, *map);
    vector_sort(&maps, by_name);
    vector_each(map, &maps) {
        bool is_for_profile = is_last && session->options.profile && map_is_profile(*map);
        if (!is_last || is_for_profile || !session->script->options.settings.hides_maps_at_exit)
            session_print_map(session, *map, is_for_profile, 0, 0);
    }
}

void session_print_maps(Session *session)
{
    print_maps(session, false);
    write_text(session);
}

static uint64_t count_of(const Session *session, const Loss *loss)
{
    return __atomic_load_n(&session->loader.globals->losses[loss - session->script->losses.items],
                           __ATOMIC_RELAXED);
}

uint64_t session_updates_lost(const Session *session, const ScriptMap *map)
{
    uint64_t count = map ? map_store_state(&session->store, map)->refused : 0;
    vector_each(loss, &session->script->losses)
        if (loss->map == map && loss->kind <= LOSS_KEY)
            count += count_of(session, loss);
    return count;
}

static Error *write_profile(Session *session)
{
    Profile *profile = &session->frames.profile;
    profile->totals.duration_ns = clock_ns(CLOCK_BOOTTIME) - session->loader.globals->started_ns;
    profile->totals.is_finished = true;
    vector_each(map, &session->script->maps)
        profile->totals.lost += map_is_profile(*map) ? session_updates_lost(session, *map) : 0;
    profile_add_note(profile, 0, "recorder", "sear " SEAR_RELEASE ", from the maps of a script");
    AUTO(sear_writer_deinit) SearWriter writer;
    sear_writer_init(&writer, session->options.profile);
    return sear_writer_append(&writer, profile);
}

Error *session_finish(Session *session)
{
    __atomic_store_n(&session->loader.globals->is_stopped, true, __ATOMIC_SEQ_CST);
    while (act_on_records(session)) {
    }
    TRY(attachments_run(&session->attachments, PROBE_END));
    while (act_on_records(session)) {
    }
    uint64_t lost = session_updates_lost(session, nullptr);
    if (!session->options.is_json)
        buffer_append_string(&session->text, "\n\n");
    else if (lost)
        buffer_format(&session->text,
                      "{\"type\": \"lost_events\", \"data\": {\"events\": %" PRIu64 "}}\n", lost);
    print_maps(session, true);
    write_text(session);
    if (session->options.profile)
        TRY(write_profile(session));
    return session->write_failure ? error_system(session->write_failure, "cannot write the output")
                                  : nullptr;
}

static Figure counted(uint64_t count, const char *noun)
{
    Figure figure = figure_count(count);
    size_t length = strlen(figure.text);
    snprintf(figure.text + length, sizeof figure.text - length, " %s%s", noun,
             count == 1 ? "" : "s");
    return figure;
}

static char *describe_lost_updates(const ScriptMap *map, uint64_t count)
{
    if (!map->spills)
        return string_format(
            "lost %s of %s, which was full at %s; raise config = { max_map_keys = N }",
            counted(count, "update").text, map->name, counted(map->most_keys, "key").text);
    return string_format(
        "lost %s of %s, which came faster than sear could take them; raise config = { %s = N }",
        counted(count, "update").text, map->name,
        map->storage == STORAGE_USER_SPACE ? "perf_rb_pages" : "max_map_keys");
}

static char *describe_loss(const Session *session, const Loss *loss, uint64_t count)
{
    Source *source = &session->script->source;
    switch (loss->kind) {
    case LOSS_RECORD:
        return string_format("lost %s, which came faster than they could be printed; aggregate "
                             "them, or raise config = { perf_rb_pages = N }",
                             counted(count, "event").text);
    case LOSS_SCRATCH:
        return string_format("lost %s, with too many probes in progress on one CPU",
                             counted(count, "event").text);
    case LOSS_STRING:
        return string_format(
            "%s: %s could not be read, and came out empty: the address was wrong, or "
            "its page was not in memory yet",
            source_place(source, loss->span), counted(count, "string").text);
    default:
        return string_format("%s: this loop was stopped early %s, since it ran for longer than "
                             "the kernel could check; bound it with a constant",
                             source_place(source, loss->span), counted(count, "time").text);
    }
}

void session_losses(const Session *session, StringList *lines)
{
    vector_each(loss, &session->script->losses) {
        uint64_t count =
            loss->map ? session_updates_lost(session, loss->map) : count_of(session, loss);
        if (count)
            vector_push(lines, loss->map ? describe_lost_updates(loss->map, count)
                                         : describe_loss(session, loss, count));
    }
    uint64_t stacks = session->user_stacks ? user_stacks_lost(session->user_stacks) : 0;
    if (stacks)
        vector_push(lines,
                    string_format("lost %s, which came faster than they could be unwound, and are "
                                  "counted under [lost]",
                                  counted(stacks, "user stack").text));
    uint64_t missed = attachments_missed(&session->attachments);
    if (missed)
        vector_push(lines,
                    string_format("lost %s, which fired while their CPU was in a probe already",
                                  counted(missed, "event").text));
}

void session_deinit(Session *session)
{
    if (!session->script)
        return;
    attachments_deinit(&session->attachments);
    ring_buffer__free(session->ring);
    map_store_deinit(&session->store);
    frames_deinit(&session->frames);
    loader_deinit(&session->loader);
    user_stacks_destroy(session->user_stacks);
    vector_free(&session->arrived);
    vector_free(&session->text);
    free(session->overflow_shown);
}
