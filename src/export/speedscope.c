/* speedscope's own format: one sampled profile for each thread, over a shared list of frames. */
#include "base/text.h"
#include "export/export.h"
#include "export/tracks.h"

typedef struct Writer {
    FILE *out;
    size_t track_count;
    IdList index_of_name; /* plus one; speedscope merges frames by index, so lines must not split
                             them */
    IdList labels;        /* by index */
} Writer;

static uint32_t index_of(Writer *writer, const Selection *selection, uint32_t label)
{
    size_t name =
        label
            ? 1 + selection->names->of_function[selection->profile->locations.items[label].function]
            : 0;
    vector_cover(&writer->index_of_name, name);
    if (!writer->index_of_name.items[name]) {
        vector_push(&writer->labels, label);
        writer->index_of_name.items[name] = (uint32_t)writer->labels.count;
    }
    return writer->index_of_name.items[name] - 1;
}

static void write_track(void *context, const Track *track)
{
    Writer *writer = context;
    FILE *out = writer->out;
    const SampledEvent *event = selection_event(&track->selection);
    AUTO_FREE char *name = track->thread->tid == UNKNOWN_ID || !track->thread->name
                               ? string_copy(track->name)
                               : string_format("%s (%u)", track->name, track->thread->tid);
    fprintf(out, "%s\n{\"type\":\"sampled\",\"name\":", writer->track_count++ ? "," : "");
    json_print_string(out, name);
    fprintf(out, ",\"unit\":\"%s\",\"samples\":[",
            event->unit == UNIT_NANOSECONDS ? "nanoseconds"
            : event->unit == UNIT_BYTES     ? "bytes"
                                            : "none");
    AUTO_VECTOR IdList path = {};
    AUTO_VECTOR Buffer text = {};
    size_t count = track->selection.samples.count;
    for (size_t i = 0; i < count; i++) {
        track_path(track, track_sample(track, i), &path);
        text.count = 0;
        vector_each(label, &path) {
            buffer_append(&text, ",", label > path.items);
            buffer_append_decimal(&text, index_of(writer, &track->selection, *label));
        }
        fprintf(out, "%s[%s]", i ? "," : "", buffer_string(&text));
    }
    fputs("],\"weights\":[", out);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += track_sample(track, i)->period;
        fprintf(out, "%s%s", i ? "," : "",
                figure_decimal(track_sample(track, i)->period, event->decimal_places).text);
    }
    fprintf(out, "],\"startValue\":0,\"endValue\":%s}",
            figure_decimal(total, event->decimal_places).text);
}

void export_speedscope(FILE *out, const Selection *selection)
{
    Writer writer = {.out = out};
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
          "\"exporter\":\"sear " SEAR_RELEASE "\",\"name\":",
          out);
    json_print_string(
        out, names_text(selection->names,
                        names_add(selection->names, profile_note(selection->profile, "command"))));
    fputs(",\"profiles\":[", out);
    tracks_each(selection, write_track, &writer);
    fputs("],\n\"shared\":{\"frames\":[", out);
    vector_each(label, &writer.labels) {
        fputs(label > writer.labels.items ? ",\n{\"name\":" : "{\"name\":", out);
        json_print_string(out, track_label_name(selection, *label));
        StringId file = selection->profile->locations.items[*label].file;
        if (file) {
            fputs(",\"file\":", out);
            json_print_string(out, names_string(selection->names, file));
        }
        fputc('}', out);
    }
    fputs("]}}\n", out);
    vector_free(&writer.index_of_name);
    vector_free(&writer.labels);
}
