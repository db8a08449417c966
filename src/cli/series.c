#include "cli/series.h"

#include "base/clock.h"
#include "cli/messages.h"
#include "cli/sampling.h"
#include "export/pusher.h"
#include "format/sear_writer.h"
#include "kernel/procfs.h"
#include "profile/importer.h"
#include "view/trust_text.h"

#include <sys/utsname.h>

#define DIGITS "[0-9][0-9][0-9]"

enum { RETRY_MS = 50 };

typedef struct Series {
    Sampling sampling;
    const SeriesOptions *options;
    Pusher *pusher;
    char *stem;
    uint64_t cut_unix_ns, cut_ns; /* when the last piece ended */
    Totals before;
    bool has_failed;
} Series;

static char *path_at(const Series *series, uint64_t unix_ns)
{
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%S",
             gmtime(&(time_t){(time_t)(unix_ns / NS_PER_SECOND)}));
    return string_format("%s-%s.%03uZ.sear", series->stem, stamp,
                         (unsigned)(unix_ns / NS_PER_MS % 1000));
}

/* Those of an earlier run count too, so that a service that restarts does not fill the disk.
 * Those with later names do not: after a clock is set back, they would push out each new one. */
static void remove_old_pieces(const Series *series, const char *newest)
{
    AUTO_VECTOR Buffer literal = {};
    for (const char *at = series->stem; *at; at++)
        buffer_format(&literal, "%s%c", strchr("*?[\\{~", *at) ? "\\" : "", *at);
    AUTO(string_list_deinit) StringList paths = {};
    procfs_list(&paths, "%s-[0-9][0-9]" DIGITS DIGITS "T" DIGITS DIGITS "." DIGITS "Z.sear",
                buffer_string(&literal));
    size_t count = 0;
    vector_each(path, &paths)
        count += strcmp(basename(*path), basename(newest)) <= 0;
    for (size_t i = 0; i + series->options->kept_count < count; i++)
        unlink(paths.items[i]);
}

static Error *write_piece(const Series *series, const Profile *piece)
{
    AUTO_FREE char *path = path_at(series, piece->totals.started_unix_ns);
    TRY(sear_write_file(path, piece));
    if (series->options->kept_count)
        remove_old_pieces(series, path);
    Trust trust = {};
    trust_add_all(&trust, piece);
    AUTO_FREE char *summary = trust_summary(&trust, &piece->totals);
    if (!series->sampling.options->is_quiet)
        say("wrote %s: %s", path, summary);
    return nullptr;
}

/* False if the recorder is busy, as with a large debug file. A failed write costs only its piece.
 */
static bool cut(Series *series)
{
    const Profile *latest = pipeline_borrow(series->sampling.recorder.pipeline);
    if (!latest)
        return false;
    AUTO(profile_deinit) Profile piece;
    profile_init(&piece);
    importer_copy_share(&piece, latest, 1);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    piece.totals = (Totals){
        series->cut_unix_ns, now_ns - series->cut_ns, latest->totals.lost - series->before.lost,
        latest->totals.throttles - series->before.throttles, .is_finished = true};
    series->before = latest->totals;
    pipeline_give_back(series->sampling.recorder.pipeline);
    series->cut_ns = now_ns;
    series->cut_unix_ns = MAX(clock_ns(CLOCK_REALTIME), series->cut_unix_ns + NS_PER_MS);
    series->has_failed |= say_error(write_piece(series, &piece), 1);
    if (series->pusher)
        pusher_send(series->pusher, &piece);
    return true;
}

static Error *start(Series *series)
{
    const RecordOptions *record = series->sampling.options;
    AUTO_FREE char *first = path_at(series, 0);
    AUTO(output_file_close) OutputFile trial;
    TRY(output_file_open(&trial, first, 0600));
    struct utsname machine;
    uname(&machine);
    bool is_command = !record_options_have_target(record);
    if (series->options->server)
        TRY(pusher_create(series->options->server, &series->options->labels,
                          is_command ? basename(record->command[0]) : machine.nodename,
                          &series->pusher));
    TRY(sampling_prepare(&series->sampling, nullptr, STREAMS_AS_THEY_ARE));
    if (series->pusher)
        TRY(pusher_start(series->pusher));
    series->cut_ns = clock_ns(CLOCK_MONOTONIC);
    series->cut_unix_ns = clock_ns(CLOCK_REALTIME);
    return sampling_start(&series->sampling);
}

static int watch(Series *series)
{
    Sampling *sampling = &series->sampling;
    uint64_t period_ns = series->options->period_ns, due_ns = period_ns;
    while (!sampling_is_over(sampling)) {
        uint64_t now_ns = sampling_elapsed_ns(sampling);
        if (now_ns >= due_ns && cut(series))
            due_ns = (now_ns / period_ns + 1) * period_ns;
        StringList notices = {};
        if (series->pusher)
            pusher_take_notices(series->pusher, &notices);
        say_all("warning: ", &notices);
        if (sampling_await(sampling, due_ns > now_ns ? due_ns - now_ns : RETRY_MS * NS_PER_MS))
            break;
    }
    recorder_halt(&sampling->recorder);
    cut(series);
    int status = sampling_finish(sampling, sampling->options->is_quiet);
    return series->has_failed ? record_options_failure_status(sampling->options) : status;
}

int series_run(RecordOptions *record, const SeriesOptions *options)
{
    size_t length =
        strlen(record->output) - (string_ends_with(record->output, ".sear") ? strlen(".sear") : 0);
    AUTO_FREE char *stem = allocated(strndup(record->output, length));
    Series series = {{.options = record}, options, .stem = stem};
    Error *error = start(&series);
    int status =
        error ? say_error(error, sampling_start_failure_status(&series.sampling)) : watch(&series);
    sampling_deinit(&series.sampling);
    StringList notices = {};
    pusher_finish(series.pusher, &notices);
    say_all("warning: ", &notices);
    return status;
}
