/* Chrome's trace events, which Perfetto opens. A frame that stays on the stack from one sample to
 * the next becomes one slice. Where weights are not times, each unit is drawn as a microsecond. */
#include "base/text.h"
#include "export/export.h"
#include "export/tracks.h"

typedef struct Writer {
    FILE *out;
    uint32_t pid, tid, track_count;
    VECTOR(const char *) open; /* the names of the slices that have begun */
} Writer;

static void close_slices(Writer *writer, size_t kept, uint64_t end_ns)
{
    for (; writer->open.count > kept; writer->open.count--)
        fprintf(writer->out, ",\n{\"ph\":\"E\",\"pid\":%u,\"tid\":%u,\"ts\":%s}", writer->pid,
                writer->tid, figure_decimal(end_ns, 3).text);
}

static void open_slice(Writer *writer, const char *name, uint64_t start_ns)
{
    vector_push(&writer->open, name);
    fprintf(writer->out, ",\n{\"ph\":\"B\",\"pid\":%u,\"tid\":%u,\"ts\":%s,\"name\":", writer->pid,
            writer->tid, figure_decimal(start_ns, 3).text);
    json_print_string(writer->out, name);
    fputc('}', writer->out);
}

static void name_track(Writer *writer, const Track *track)
{
    writer->pid = track->pid;
    writer->tid = track->tid;
    fprintf(writer->out,
            "%s\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":",
            writer->track_count++ ? "," : "", writer->pid, writer->tid);
    json_print_string(writer->out, track->name);
    fputs("}}", writer->out);
}

/* How long a sample stands for: its period if that is a time, else the usual distance between two.
 */
static uint64_t length_ns(const SampledEvent *event, const Sample *sample)
{
    if (event->unit == UNIT_NANOSECONDS)
        return sample->period;
    if (event->flags & EVENT_IS_SUMMED)
        return rounded_count(event_value(event, sample->period) * 1000);
    return event->frequency_hz ? 1000000000 / event->frequency_hz : 1000;
}

static void write_track(void *context, const Track *track)
{
    Writer *writer = context;
    name_track(writer, track);
    const SampledEvent *event = selection_event(&track->selection);
    AUTO_VECTOR IdList path = {};
    uint64_t end_ns = 0;
    size_t count = track->selection.samples.count;
    for (size_t i = 0; i < count; i++) {
        const Sample *sample = track_sample(track, i);
        uint64_t start_ns = sample->time_ns ? sample->time_ns : end_ns,
                 length = length_ns(event, sample);
        bool is_continuous = start_ns <= end_ns + length / 2;
        track_path(track, sample, &path);
        size_t shared = 0;
        while (is_continuous && shared < MIN(path.count, writer->open.count) &&
               writer->open.items[shared] ==
                   track_label_name(&track->selection, path.items[shared]))
            shared++;
        close_slices(writer, shared, is_continuous ? start_ns : end_ns);
        for (; shared < path.count; shared++)
            open_slice(writer, track_label_name(&track->selection, path.items[shared]), start_ns);
        end_ns = start_ns + length;
    }
    close_slices(writer, 0, end_ns);
}

void export_chrome_trace(FILE *out, const Selection *selection)
{
    Writer writer = {.out = out};
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    tracks_each(selection, write_track, &writer);
    fputs("\n]}\n", out);
    vector_free(&writer.open);
}
