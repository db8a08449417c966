#include "resolve/rename.h"

#include "kernel/root.h"
#include "object/symbol_server.h"
#include "resolve/namer.h"

typedef struct Renaming {
    Profile *profile;
    const DebugSearch *search;
    SymbolServer *server;
    StringList *notices;
} Renaming;

static const Function *real_function(const Profile *profile, FrameId frame)
{
    return profile_function_at(profile,
                               profile_outermost(profile, profile->frames.items[frame].location));
}

static ElfFile *download(Renaming *renaming, const DebugQuery *query, const char *build_id)
{
    AUTO_FREE char *path = nullptr;
    Error *error = symbol_server_fetch(renaming->server, build_id, &path);
    if (error) {
        vector_push(renaming->notices, string_copy(error->message));
        error_destroy(error);
        symbol_server_destroy(renaming->server);
        renaming->server = nullptr;
    }
    ElfFile *file = path ? debug_file_check(query, path, build_id) : nullptr;
    if (path && !file) {
        vector_push(renaming->notices,
                    string_format("debuginfod sent the wrong file for %s", query->path));
        unlink(path); /* Or the cache would give it again. */
    }
    return file;
}

static void rename_frames(Profile *profile, const IdList *frames, Binary *binary)
{
    AUTO(namer_deinit) Namer namer;
    namer_init(&namer, profile);
    vector_each(frame, frames) {
        Function old = *real_function(profile, *frame);
        /* A debug file has no code, so it cannot say where a stub leads. */
        if (string_ends_with(profile_string(profile, old.symbol), "@plt"))
            continue;
        Site site = {.binary = binary,
                     .address = profile->frames.items[*frame].address,
                     .function_start = old.start};
        LocationId location = namer_location(&namer, &site);
        if (!old.symbol ||
            profile_function_at(profile, profile_outermost(profile, location))->symbol)
            profile_rename(profile, *frame, location);
    }
}

static void rename_module(Renaming *renaming, Module module, const IdList *frames)
{
    const char *build_id = profile_string(renaming->profile, module.build_id);
    AUTO(string_list_deinit) StringList log = {};
    DebugQuery query = {renaming->search, OWN_ROOT, profile_string(renaming->profile, module.path),
                        &log};
    ElfFile *file = debug_file_find_by_id(&query, build_id);
    if (!file && renaming->server)
        file = download(renaming, &query, build_id);
    if (!file)
        return;
    Binary *binary =
        binary_create(BINARY_FILE, query.path, OWN_ROOT, renaming->search, file, nullptr);
    rename_frames(renaming->profile, frames, binary);
    binary_destroy(binary);
}

Error *rename_modules(Profile *profile, const DebugSearch *search, StringList *notices)
{
    Renaming renaming = {profile, search, nullptr, notices};
    if (search->uses_debuginfod)
        TRY(symbol_server_create(search->debuginfod_urls, &renaming.server));
    size_t count = profile->modules.count;
    AUTO_FREE IdList *frames = NEW_ARRAY(IdList, count);
    for (FrameId frame = 1; frame < profile->frames.count; frame++)
        vector_push(&frames[real_function(profile, frame)->module], frame);
    for (ModuleId id = 0; id < count; id++) {
        Module module = profile->modules.items[id];
        if (frames[id].count && module.build_id && module.kind != BINARY_KERNEL &&
            !(module.flags & (MODULE_HAS_LINES | MODULE_HAS_FILE_OFFSETS)))
            rename_module(&renaming, module, &frames[id]);
        vector_free(&frames[id]);
    }
    symbol_server_destroy(renaming.server);
    return nullptr;
}
