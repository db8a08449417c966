#include "cli/loading.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/record_options.h"
#include "format/formats.h"
#include "resolve/rename.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

constexpr int FIRST_BAR_MS = 500;
constexpr int NEXT_BAR_MS = 100;
constexpr int BAR_WIDTH = 30;

static void show_bar(void *due, uint64_t done, uint64_t size)
{
    uint64_t *due_ns = due, now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns < *due_ns || !isatty(STDERR_FILENO))
        return;
    *due_ns = now_ns + NEXT_BAR_MS * NS_PER_MS;
    int filled = (int)(BAR_WIDTH * MIN(percent(done, size), 100) / 100);
    if (size)
        fprintf(stderr, "sear: reading [%-*.*s] %.0f%%\r", BAR_WIDTH, filled,
                "##############################", percent(done, size));
    else
        fprintf(stderr, "sear: reading, %s so far  \r", figure_size(done).text);
}

static Error *read_input(const Loading *loading, Input *input, Profile *profile)
{
    if (loading->output && output_file_would_replace(loading->output, input->descriptor))
        return error_new("it is also the output, which would replace it");
    uint64_t first_due_ns = clock_ns(CLOCK_MONOTONIC) + FIRST_BAR_MS * NS_PER_MS,
             due_ns = first_due_ns;
    input->on_progress = show_bar;
    input->progress_context = &due_ns;
    Error *error = formats_read(input, &loading->options, profile);
    input->on_progress = nullptr;
    if (due_ns != first_due_ns)
        fputs("\033[K", stderr);
    const DebugSearch *search = loading->options.search;
    StringList notices = {};
    if (!error && (search->directories.count || search->uses_debuginfod))
        error = rename_modules(profile, search, &notices);
    say_all("", &notices);
    return error;
}

/* A pipe counts only if something comes through it: scripts often leave an empty one there. */
static bool has_piped_input(Input *input)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode)) && input_peek(input, 1).size;
}

static const char *newer_default()
{
    struct stat own, perfs;
    if (stat("perf.data", &perfs) != 0)
        return DEFAULT_RECORDING;
    if (stat(DEFAULT_RECORDING, &own) != 0)
        return "perf.data";
    int order = COMPARE(perfs.st_mtim.tv_sec, own.st_mtim.tv_sec);
    return (order ? order : COMPARE(perfs.st_mtim.tv_nsec, own.st_mtim.tv_nsec)) > 0
               ? "perf.data"
               : DEFAULT_RECORDING;
}

Error *loading_run(const Loading *loading, Profile *profile)
{
    memory_prefer_huge_pages();
    profile_init(profile);
    AUTO(input_deinit) Input piped = {.descriptor = STDIN_FILENO};
    if (loading->path ? string_equals(loading->path, "-")
                      : loading->prefers_pipe && has_piped_input(&piped))
        return error_prefix(read_input(loading, &piped, profile), "cannot read standard input");
    const char *path = loading->path ? loading->path : newer_default();
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        Error *error = error_system(errno, "cannot read %s", path);
        return loading->path || error->number != ENOENT
                   ? error
                   : error_advise(error, "Make one with:  sear record -- COMMAND");
    }
    if (!loading->path)
        say("reading %s", path);
    AUTO(input_deinit) Input input = {.descriptor = descriptor};
    return error_prefix(read_input(loading, &input, profile), "cannot read %s", path);
}
