#include "object/symbol_server.h"

#include "base/clock.h"
#include "base/library.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <signal.h>

enum { USUAL_PATIENCE_SECONDS = 10, MOST_SECONDS = 300 };

/* The library brings curl and TLS with it. */
#define FUNCTIONS(each)                                                                            \
    each(debuginfod_begin) each(debuginfod_end) each(debuginfod_find_debuginfo)                    \
        each(debuginfod_set_progressfn)

static struct {
    FUNCTIONS(LIBRARY_POINTER)
} library;

struct SymbolServer {
    debuginfod_client *client;
    uint64_t patience_ns, deadline_ns, last_progress_ns;
    long received;
    bool has_timed_out;
};

static SymbolServer *active; /* The library's callback has no room for it. */

/* While sear records, it holds signals back, and takes them when it has time. */
static bool is_interrupted()
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

static int watch_progress(debuginfod_client *, long received, long)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (received != active->received)
        active->last_progress_ns = now_ns;
    active->received = received;
    active->has_timed_out |=
        now_ns > active->deadline_ns || now_ns > active->last_progress_ns + active->patience_ns;
    return active->has_timed_out || is_interrupted();
}

Error *symbol_server_create(const char *urls, SymbolServer **result)
{
    if (urls)
        setenv(DEBUGINFOD_URLS_ENV_VAR, urls, true);
    urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!urls || !*urls)
        return error_advise(error_new("--debuginfod names no server"),
                            "Give --debuginfod=URL, or set DEBUGINFOD_URLS.");
    TRY(error_prefix(LIBRARY_LOAD(DEBUGINFOD_SONAME, "libdebuginfod1", FUNCTIONS, &library),
                     "--debuginfod"));
    const char *patience = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
    active = *result = NEW(SymbolServer);
    *active = (SymbolServer){
        allocated(library.debuginfod_begin()),
        NS_PER_SECOND * (patience && atoi(patience) > 0 ? atoi(patience) : USUAL_PATIENCE_SECONDS),
        .deadline_ns = clock_ns(CLOCK_MONOTONIC) + MOST_SECONDS * NS_PER_SECOND};
    library.debuginfod_set_progressfn(active->client, watch_progress);
    return nullptr;
}

void symbol_server_destroy(SymbolServer *client)
{
    if (client)
        library.debuginfod_end(client->client);
    free(client);
}

Error *symbol_server_fetch(SymbolServer *client, const char *build_id, char **path)
{
    *path = nullptr;
    client->last_progress_ns = clock_ns(CLOCK_MONOTONIC);
    int result =
        library.debuginfod_find_debuginfo(client->client, (const unsigned char *)build_id, 0, path);
    close_at_scope_exit(&result);
    if (result < 0 && is_interrupted())
        return error_new("gave up on debuginfod, as asked");
    if (result < 0 && client->has_timed_out)
        return error_new("gave up on debuginfod, which is too slow to answer");
    return result >= 0 || result == -ENOENT ? nullptr : error_system(-result, "debuginfod failed");
}
