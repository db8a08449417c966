#include "resolve/generated.h"

#include "kernel/procfs.h"

typedef struct Nameless {
    FrameId frame;
    uint64_t time_ns;
} Nameless;

typedef struct Runtime {
    const JitSource *source;
    ModuleId module;
    JitNames names;
    uint64_t epoch;
    Map locations;       /* by the address of a name */
    Map kept;            /* by entry of the jitdump: its code is in the profile */
    Map nameless_frames; /* by address */
    VECTOR(Nameless) nameless;
    size_t entries_tried;
    const char *noted_problem;
    bool has_ended;
} Runtime;

static void leave_profile(Runtime *runtime)
{
    map_deinit(&runtime->locations);
    map_deinit(&runtime->kept);
    map_deinit(&runtime->nameless_frames);
    vector_free(&runtime->nameless);
    *runtime = (Runtime){runtime->source, .names = runtime->names};
}

static void destroy_runtime(Runtime *runtime)
{
    leave_profile(runtime);
    jit_names_deinit(&runtime->names);
    free(runtime);
}

void generated_leave_profile(Generated *generated)
{
    map_each(entry, &generated->runtimes)
        leave_profile(entry->pointer);
}

void generated_deinit(Generated *generated)
{
    map_each(entry, &generated->runtimes)
        destroy_runtime(entry->pointer);
    map_deinit(&generated->runtimes);
}

static void refresh(Runtime *runtime, Profile *profile)
{
    jit_names_refresh(&runtime->names, runtime->source);
    if (runtime->names.problem != runtime->noted_problem)
        profile_add_note(profile, runtime->module, NOTE_PROBLEM, runtime->names.problem);
    runtime->noted_problem = runtime->names.problem;
}

static Runtime *runtime_of(Generated *generated, Profile *profile, const Binary *binary)
{
    Runtime *runtime = map_get_pointer(&generated->runtimes, (uintptr_t)binary);
    if (!runtime) {
        map_put_pointer(&generated->runtimes, (uintptr_t)binary, runtime = NEW(Runtime));
        runtime->source = &binary->jit;
    }
    if (!runtime->module)
        runtime->module = intern(&profile->modules, (Module){profile_intern(profile, binary->path),
                                                             .kind = binary->kind});
    if (runtime->epoch <= generated->epoch)
        refresh(runtime, profile);
    runtime->epoch = generated->epoch + 1;
    return runtime;
}

/* With no start, so that a function is one row however often it is compiled. */
static LocationId location_of(Runtime *runtime, Profile *profile, const char *name)
{
    LocationId location = (LocationId)map_get(&runtime->locations, (uintptr_t)name);
    if (location)
        return location;
    FunctionId function =
        intern(&profile->functions, (Function){0, profile_intern(profile, name), runtime->module});
    location = intern(&profile->locations, (Location){.function = function});
    map_put(&runtime->locations, (uintptr_t)name, location);
    return location;
}

FrameId generated_frame(Generated *generated, Profile *profile, const Site *site, Sample *sample)
{
    Runtime *runtime = runtime_of(generated, profile, site->binary);
    bool is_ambiguous = false;
    const char *name =
        jit_names_find(&runtime->names, site->address, sample->time_ns, &is_ambiguous);
    sample->flags |= is_ambiguous ? SAMPLE_AMBIGUOUS : 0;
    Frame frame = {site->address, location_of(runtime, profile, name), 0};
    if (name)
        return intern(&profile->frames, frame);
    if (!map_get(&runtime->nameless_frames, site->address)) {
        map_put(&runtime->nameless_frames, site->address, profile->frames.count);
        vector_push(&runtime->nameless,
                    (Nameless){(FrameId)profile->frames.count, sample->time_ns});
        vector_push(&profile->frames, frame);
    }
    return (FrameId)map_get(&runtime->nameless_frames, site->address);
}

void generated_keep_code(Generated *generated, Profile *profile, const Site *site, uint64_t time_ns,
                         FunctionId function)
{
    Runtime *runtime = runtime_of(generated, profile, site->binary);
    const JitEntry *entry = jit_names_find_dumped(&runtime->names, site->address, time_ns);
    uint64_t key = entry ? (uint64_t)(entry - runtime->names.dump.entries.items) : 0;
    if (!entry || map_get(&runtime->kept, key))
        return;
    map_put(&runtime->kept, key, true);
    AUTO_VECTOR Buffer code = {};
    profile_keep_code(profile, function, entry->start,
                      jit_entry_code(entry, runtime->source, &code));
}

static void rename_nameless(Runtime *runtime, Profile *profile)
{
    size_t kept = 0;
    vector_each(nameless, &runtime->nameless) {
        uint64_t address = profile->frames.items[nameless->frame].address;
        const char *name = jit_names_find(&runtime->names, address, nameless->time_ns, &(bool){});
        if (name)
            profile_rename(profile, nameless->frame, location_of(runtime, profile, name));
        else
            runtime->nameless.items[kept++] = *nameless;
    }
    runtime->nameless.count = kept;
}

static void catch_up(Runtime *runtime, Profile *profile)
{
    if (!runtime->nameless.count || runtime->has_ended)
        return;
    runtime->has_ended = !procfs_is_running(runtime->source->pid);
    refresh(runtime, profile);
    size_t entries = runtime->names.map.entries.count + runtime->names.dump.entries.count;
    if (entries > runtime->entries_tried)
        rename_nameless(runtime, profile);
    runtime->entries_tried = entries;
}

void generated_catch_up(Generated *generated, Profile *profile)
{
    map_each(entry, &generated->runtimes)
        catch_up(entry->pointer, profile);
}

void generated_forget(Generated *generated, Profile *profile, const Binary *binary)
{
    Runtime *runtime = map_get_pointer(&generated->runtimes, (uintptr_t)binary);
    if (!runtime)
        return;
    catch_up(runtime, profile);
    destroy_runtime(runtime);
    map_remove(&generated->runtimes, (uintptr_t)binary);
}
