/* Makes up a recording of a large service: 2,000 threads in 50 processes, which wander through the
 * 50,000 C++ functions of 500 libraries, so that about one sample in two has a stack of its own.
 * It is written as the recorder writes, a chunk at a time. With `waits`, a quarter are waits.
 * Usage: large OUTPUT SAMPLES [waits] */
#include "base/clock.h"
#include "format/sear_writer.h"
#include "profile/waits.h"

#include <sys/utsname.h>

enum { MODULES = 500, FUNCTIONS = 50000, THREADS = 2000, PROCESSES = 50, POOLS = 20, CPUS = 64 };
enum { SITES = 4, TRUNK = 10, DEEPEST = 28, CHUNK_SAMPLES = CPUS * 1000, CHAINS_HELD = 1 << 18 };

/* A thread's stack: each function, and the place in it that is running or calling. */
typedef struct Path {
    uint32_t functions[DEEPEST], sites[DEEPEST];
    StackId stacks[DEEPEST];
    size_t depth, interned_depth;
} Path;

static uint32_t random_below(uint32_t limit)
{
    static uint64_t turn;
    turn++;
    return (uint32_t)(XXH3_64bits(&turn, sizeof turn) % limit);
}

/* Three times as likely to be 0 as to be anything else, and so on. */
static uint32_t random_site()
{
    uint32_t site = 0;
    while (site < SITES - 1 && !random_below(4))
        site++;
    return site;
}

/* Low numbers are called from many places, as the C library is. */
static uint32_t callee_of(uint32_t function, uint32_t site)
{
    uint64_t call = function * SITES + site, hash = XXH3_64bits(&call, sizeof call);
    return (uint32_t)(hash % FUNCTIONS >> (hash >> 62) * 2);
}

static FunctionId add_function(Profile *profile, const char *kind, uint32_t number, uint64_t start)
{
    AUTO_FREE char *symbol =
        string_format("_ZN7service6%sINSt6vectorIiSaIiEEEE9step%05uEPKcm", kind, number);
    return intern(&profile->functions,
                  (Function){start, profile_intern(profile, symbol), 1 + number % MODULES});
}

/* The frame of a site is 1 + function * SITES + site. One site in four is in inlined code. */
static void add_code(Profile *profile)
{
    for (uint32_t number = 0; number < MODULES; number++) {
        AUTO_FREE char *path = string_format("/opt/service/lib%u.so", number);
        vector_push(&profile->modules, (Module){profile_intern(profile, path), 0, BINARY_FILE,
                                                .flags = MODULE_HAS_SYMBOLS | MODULE_HAS_LINES});
    }
    for (uint32_t number = 0; number < FUNCTIONS; number++) {
        uint64_t start = 4096 * (1 + number / MODULES);
        FunctionId function = add_function(profile, "Worker", number, start);
        AUTO_FREE char *path = string_format("/src/service/part%u.cc", number % (10 * MODULES));
        StringId file = profile_intern(profile, path);
        for (uint32_t site = 0; site < SITES; site++) {
            LocationId place = intern(&profile->locations, (Location){function, file, 1 + site, 0});
            if ((number + site) % SITES == 0)
                place = intern(&profile->locations,
                               (Location){add_function(profile, "Inline", number % MODULES, 0),
                                          file, 9, place});
            vector_push(&profile->frames, (Frame){start + 16 * site, place, 0});
        }
        profile_keep_code(profile, function, start, (Bytes){(uint8_t[16 * SITES]){}, 16 * SITES});
    }
}

static void add_threads(Profile *profile, bool has_waits, uint64_t life_ns)
{
    for (uint32_t number = 0; number < THREADS; number++) {
        AUTO_FREE char *name = string_format("pool-%u", number % POOLS);
        vector_push(&profile->threads, (Thread){1000 + number % PROCESSES, 1000 + number,
                                                profile_intern(profile, name)});
        ThreadClock clock = {.total_ns[THREAD_RUNNING] = life_ns * CPUS / THREADS};
        clock.total_ns[THREAD_BLOCKED] = life_ns - clock.total_ns[THREAD_RUNNING];
        if (has_waits)
            profile_add_thread_times(profile, 1 + number, &clock);
    }
}

/* It returns from some calls, goes on at another place, and makes new calls from there. */
static StackId wander(Profile *profile, Path *path, uint32_t pool)
{
    size_t kept = path->depth ? TRUNK + random_below((uint32_t)path->depth - TRUNK) : 0;
    for (path->depth = kept;
         path->depth <= MAX(kept, TRUNK) || (path->depth < DEEPEST && random_below(8));
         path->depth++) {
        size_t at = path->depth;
        path->functions[at] = at ? callee_of(path->functions[at - 1], path->sites[at - 1]) : pool;
        path->sites[at] = at < TRUNK ? 0 : random_site();
    }
    for (size_t at = MIN(path->interned_depth, kept); at < path->depth; at++)
        path->stacks[at] =
            intern(&profile->stacks, (Stack){at ? path->stacks[at - 1] : 0,
                                             1 + path->functions[at] * SITES + path->sites[at]});
    path->interned_depth = path->depth;
    return path->stacks[path->depth - 1];
}

static void add_sample(Profile *profile, Path *paths, uint64_t number, bool is_wait)
{
    uint32_t thread = random_below(THREADS);
    Sample sample = {NS_PER_SECOND + number * NS_PER_MS / CPUS + random_below(1000), NS_PER_MS,
                     wander(profile, &paths[thread], thread % POOLS), 1 + thread,
                     .cpu = number % CPUS};
    if (is_wait) {
        FrameId class = wait_frame(profile, wait_class_names[random_below(WAIT_OTHER)]);
        sample.stack = intern(&profile->stacks, (Stack){sample.stack, class});
        sample.period = random_below(20 * NS_PER_MS);
        sample.event = 1;
    }
    vector_push(&profile->samples, sample);
}

static Error *write_recording(const char *path, uint64_t count, bool has_waits)
{
    AUTO(output_file_close) OutputFile file;
    TRY(output_file_open(&file, path, 0600));
    AUTO(sear_writer_deinit) SearWriter writer;
    sear_writer_init(&writer, &file);
    AUTO(profile_deinit) Profile profile;
    profile_init(&profile);
    struct utsname system;
    uname(&system);
    profile_add_note(&profile, 0, "machine", system.machine);
    profile.totals = (Totals){.duration_ns = count * NS_PER_MS / CPUS, .is_finished = true};
    profile_event(&profile, (SampledEvent){profile_intern(&profile, "cpu-clock"), UNIT_NANOSECONDS,
                                           EVENT_FOLLOWS_CPU_TIME, .frequency_hz = 1000});
    if (has_waits)
        profile_event(&profile, (SampledEvent){profile_intern(&profile, WAITS_EVENT),
                                               UNIT_NANOSECONDS, .flags = EVENT_HOLDS_WAITS});
    add_code(&profile);
    add_threads(&profile, has_waits, profile.totals.duration_ns);
    AUTO_FREE Path *paths = NEW_ARRAY(Path, THREADS);
    for (uint64_t number = 1; number <= count; number++) {
        add_sample(&profile, paths, number, has_waits && number % 4 == 0);
        if (number % CHUNK_SAMPLES && number < count)
            continue;
        TRY(sear_writer_append(&writer, &profile));
        profile.samples.count = profile.measures.count = 0;
        sear_writer_forget_samples(&writer);
        if (profile.stacks.count <= CHAINS_HELD)
            continue;
        profile_clear_chains(&profile);
        sear_writer_forget_chains(&writer);
        for (size_t thread = 0; thread < THREADS; thread++)
            paths[thread].interned_depth = 0;
    }
    return output_file_publish(&file, false);
}

int main(int argc, char **argv)
{
    uint64_t count;
    Error *error = argc > 2 && text_parse_number(argv[2], &count)
                       ? write_recording(argv[1], count, argc > 3)
                       : error_new("usage: large OUTPUT SAMPLES [waits]");
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error != nullptr;
}
