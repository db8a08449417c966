#include "export/pusher.h"

#include "base/clock.h"
#include "base/library.h"
#include "base/thread.h"
#include "export/export.h"

#include <inttypes.h>
#include <stdatomic.h>

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#undef curl_easy_setopt
#undef curl_easy_getinfo

#define FUNCTIONS(each)                                                                            \
    each(curl_easy_init) each(curl_easy_setopt) each(curl_easy_perform) each(curl_easy_getinfo)    \
        each(curl_easy_cleanup) each(curl_easy_escape) each(curl_free) each(curl_easy_strerror)    \
            each(curl_slist_append) each(curl_slist_free_all)

#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

enum {
    MOST_SPOOLED = 30,
    LARGEST_SPOOL = 32 << 20,
    MOST_TRIES = 5,
    REQUEST_SECONDS = 10,
    PARTING_SECONDS = 3
};

typedef struct Parcel {
    char *url, *body;
    size_t size;
} Parcel;

struct Pusher {
    struct {
        FUNCTIONS(LIBRARY_POINTER)
    } curl;
    CURL *handle;
    struct curl_slist *headers;
    char *address; /* up to the times */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    VECTOR(Parcel) spool;
    size_t spool_size;
    StringList notices;
    _Atomic uint64_t deadline_ns; /* 0 until it is to finish */
};

static Error *name_series(const StringList *labels, const char *service, Buffer *name)
{
    AUTO_VECTOR Buffer rest = {};
    vector_each(label, labels) {
        const char *value = strchr(*label, '=');
        if (!value || !strspn(*label, NAME_START) ||
            *label + strspn(*label, NAME_START "0123456789.") != value || !value[1] ||
            strpbrk(value + 1, ",{}="))
            return error_new(
                "--label takes NAME=VALUE, with none of , { } = in the value, not '%s'", *label);
        if (string_starts_with(*label, "service_name="))
            service = value + 1;
        else
            BUFFER_PUT(&rest, rest.count ? "," : "", *label);
    }
    for (; *service; service++)
        vector_push(name, strchr(NAME_START "0123456789.-", *service) ? (uint8_t)*service : '_');
    BUFFER_PUT(name, "{", buffer_string(&rest), "}");
    return nullptr;
}

static size_t discard(char *, size_t size, size_t count, void *)
{
    return size * count;
}

static bool is_out_of_time(const Pusher *pusher)
{
    return pusher->deadline_ns && clock_ns(CLOCK_REALTIME) >= pusher->deadline_ns;
}

static int watch_progress(void *pusher, curl_off_t, curl_off_t, curl_off_t, curl_off_t)
{
    return is_out_of_time(pusher);
}

static void set_options(Pusher *pusher)
{
    static const struct {
        const char *variable;
        CURLoption option;
    } secrets[] = {{"PYROSCOPE_BASIC_AUTH_USER", CURLOPT_USERNAME},
                   {"PYROSCOPE_BASIC_AUTH_PASSWORD", CURLOPT_PASSWORD},
                   {"PYROSCOPE_AUTH_TOKEN", CURLOPT_XOAUTH2_BEARER}};
    typeof(curl_easy_setopt) *set = pusher->curl.curl_easy_setopt;
    CURL *handle = pusher->handle;
    set(handle, CURLOPT_HTTPAUTH,
        getenv("PYROSCOPE_AUTH_TOKEN") ? CURLAUTH_BEARER : CURLAUTH_BASIC);
    array_each(secret, secrets) {
        set(handle, secret->option, getenv(secret->variable));
        unsetenv(secret->variable);
    }
    AUTO_FREE char *name =
        getenv("PYROSCOPE_TENANT_ID") ? text_printable(getenv("PYROSCOPE_TENANT_ID")) : nullptr;
    AUTO_FREE char *tenant = string_format("X-Scope-OrgID:%s%s", name ? " " : "", name ? name : "");
    const char *const headers[] = {"Content-Type: application/octet-stream", "Expect:", tenant};
    array_each(header, headers)
        pusher->headers = pusher->curl.curl_slist_append(pusher->headers, *header);
    set(handle, CURLOPT_HTTPHEADER, pusher->headers);
    set(handle, CURLOPT_USERAGENT, "sear/" SEAR_RELEASE);
    set(handle, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
    set(handle, CURLOPT_NOSIGNAL, 1L);
    set(handle, CURLOPT_WRITEFUNCTION, discard);
    set(handle, CURLOPT_XFERINFOFUNCTION, watch_progress);
    set(handle, CURLOPT_XFERINFODATA, pusher);
    set(handle, CURLOPT_NOPROGRESS, 0L);
}

Error *pusher_create(const char *url, const StringList *labels, const char *service,
                     Pusher **result)
{
    if (!string_starts_with(url, "http://") && !string_starts_with(url, "https://"))
        return error_new("--push takes a server's address, such as http://localhost:4040");
    if (strpbrk(url, "@?#"))
        return error_advise(error_new("--push takes an address with no credentials and no query"),
                            "Set PYROSCOPE_BASIC_AUTH_USER and PYROSCOPE_BASIC_AUTH_PASSWORD, or "
                            "PYROSCOPE_AUTH_TOKEN.");
    AUTO_VECTOR Buffer name = {};
    TRY(name_series(labels, service, &name));
    Pusher pusher = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    TRY(LIBRARY_LOAD("libcurl.so.4", "libcurl4", FUNCTIONS, &pusher.curl));
    pusher.handle = allocated(pusher.curl.curl_easy_init());
    char *escaped = allocated(pusher.curl.curl_easy_escape(pusher.handle, buffer_string(&name), 0));
    pusher.address = string_format("%s%s?name=%s&format=pprof&spyName=sear", url,
                                   string_ends_with(url, "/ingest") ? ""
                                   : string_ends_with(url, "/")     ? "ingest"
                                                                    : "/ingest",
                                   escaped);
    pusher.curl.curl_free(escaped);
    set_options(*result = memcpy(NEW(Pusher), &pusher, sizeof pusher));
    return nullptr;
}

/* Why it failed, as a new string; or null. */
static char *post(Pusher *pusher, const Parcel *parcel, bool *is_hopeless)
{
    pusher->curl.curl_easy_setopt(pusher->handle, CURLOPT_URL, parcel->url);
    pusher->curl.curl_easy_setopt(pusher->handle, CURLOPT_POSTFIELDSIZE_LARGE,
                                  (curl_off_t)parcel->size);
    pusher->curl.curl_easy_setopt(pusher->handle, CURLOPT_POSTFIELDS, parcel->body);
    CURLcode code = pusher->curl.curl_easy_perform(pusher->handle);
    long status = 0;
    pusher->curl.curl_easy_getinfo(pusher->handle, CURLINFO_RESPONSE_CODE, &status);
    *is_hopeless = !code && status < 500 && status != 408 && status != 429;
    return code == CURLE_ABORTED_BY_CALLBACK ? string_copy("the server did not answer in time")
           : code                            ? string_copy(pusher->curl.curl_easy_strerror(code))
           : status / 100 != 2               ? string_format("the server answered %ld", status)
                                             : nullptr;
}

/* These are called with the lock held. */
static Parcel take_oldest(Pusher *pusher)
{
    Parcel oldest = pusher->spool.items[0];
    memmove(pusher->spool.items, pusher->spool.items + 1, --pusher->spool.count * sizeof oldest);
    pusher->spool_size -= oldest.size;
    return oldest;
}

static void let_go(Pusher *pusher, Parcel parcel, const char *failure)
{
    if (failure)
        vector_push(&pusher->notices, string_format("a profile was not pushed: %s", failure));
    free(parcel.url);
    free(parcel.body);
}

static void deliver(Pusher *pusher, Parcel parcel)
{
    for (int tries = 1;; tries++) {
        bool is_hopeless;
        pthread_mutex_unlock(&pusher->lock);
        AUTO_FREE char *failure = post(pusher, &parcel, &is_hopeless);
        pthread_mutex_lock(&pusher->lock);
        if (!failure || is_hopeless || tries == MOST_TRIES || is_out_of_time(pusher)) {
            let_go(pusher, parcel, failure);
            return;
        }
        struct timespec retry =
            timespec_of(clock_ns(CLOCK_REALTIME) + (NS_PER_SECOND / 4 << tries));
        while (!pusher->deadline_ns &&
               pthread_cond_timedwait(&pusher->changed, &pusher->lock, &retry) == 0) {
        }
    }
}

static void *run(void *context)
{
    Pusher *pusher = context;
    pthread_mutex_lock(&pusher->lock);
    while (pusher->spool.count || !pusher->deadline_ns) {
        if (!pusher->spool.count)
            pthread_cond_wait(&pusher->changed, &pusher->lock);
        else if (is_out_of_time(pusher))
            let_go(pusher, take_oldest(pusher), "the recording ended first");
        else
            deliver(pusher, take_oldest(pusher));
    }
    pthread_mutex_unlock(&pusher->lock);
    return nullptr;
}

Error *pusher_start(Pusher *pusher)
{
    return thread_start(&pusher->thread, "sear-push", run, pusher);
}

/* The server knows a profile by the name of its type, and this one as "cpu" in nanoseconds. */
static bool pack(Profile *profile, Parcel *parcel)
{
    const SampledEvent *timing = trust_timing_event(profile);
    if (!timing)
        return false;
    int event = (int)(timing - profile->events.items);
    vector_each(sample, &profile->samples)
        sample->period = trust_running_ns(profile, sample);
    profile->events.items[event].name = profile_intern(profile, "cpu");
    profile->events.items[event].unit = UNIT_NANOSECONDS;
    AUTO(names_deinit) Names names;
    names_init(&names, profile);
    const Filter everything = {};
    AUTO(selection_deinit) Selection selection = {};
    const ExportFormat *format;
    error_destroy(selection_init(&selection, &names, &everything, event, MATCH_NO_FRAME));
    error_destroy(export_find("pprof", nullptr, &format));
    if (!selection.samples.count)
        return false;
    AUTO_FCLOSE FILE *body = allocated(open_memstream(&parcel->body, &parcel->size));
    export_write(format, body, &selection);
    return true;
}

void pusher_send(Pusher *pusher, Profile *profile)
{
    Parcel parcel = {};
    if (!pack(profile, &parcel))
        return;
    const Totals *totals = &profile->totals;
    parcel.url = string_format("%s&from=%" PRIu64 "&until=%" PRIu64, pusher->address,
                               totals->started_unix_ns / NS_PER_SECOND,
                               (totals->started_unix_ns + totals->duration_ns) / NS_PER_SECOND);
    pthread_mutex_lock(&pusher->lock);
    while (pusher->spool.count && (pusher->spool.count == MOST_SPOOLED ||
                                   pusher->spool_size + parcel.size > LARGEST_SPOOL))
        let_go(pusher, take_oldest(pusher), "too many are waiting");
    vector_push(&pusher->spool, parcel);
    pusher->spool_size += parcel.size;
    pthread_cond_signal(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
}

void pusher_take_notices(Pusher *pusher, StringList *notices)
{
    pthread_mutex_lock(&pusher->lock);
    vector_each(notice, &pusher->notices)
        vector_push(notices, *notice);
    vector_free(&pusher->notices);
    pthread_mutex_unlock(&pusher->lock);
}

void pusher_finish(Pusher *pusher, StringList *notices)
{
    if (!pusher)
        return;
    pthread_mutex_lock(&pusher->lock);
    pusher->deadline_ns = clock_ns(CLOCK_REALTIME) + PARTING_SECONDS * NS_PER_SECOND;
    pthread_cond_signal(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
    thread_join(&pusher->thread);
    pusher_take_notices(pusher, notices);
    pusher->curl.curl_easy_cleanup(pusher->handle);
    pusher->curl.curl_slist_free_all(pusher->headers);
    vector_free(&pusher->spool);
    free(pusher->address);
    free(pusher);
}
