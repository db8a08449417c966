#include "causal/results.h"

#include "base/clock.h"
#include "base/text.h"
#include "format/lines.h"

#include <jansson.h>
#include <math.h>

enum { FIRST_LINES = 20, LONGEST_RECORD = 1 << 20 };

const char *const run_figure_names[RUN_FIGURES] = {"time", "sampled", "unplaced", "delay",
                                                   "excused"};

/* A record is a JSON object either way. */
static json_t *parse_record(char *line)
{
    if (*line == '{')
        return json_loads(line, 0, nullptr);
    json_t *record = json_object();
    AUTO_FREE char *type = text_printable(strsep(&line, "\t"));
    for (char *field; (field = strsep(&line, "\t"));) {
        AUTO_FREE char *name = text_printable(strsep(&field, "="));
        AUTO_FREE char *value = text_printable(field ? field : "");
        json_object_set_new(record, name, json_string(value));
    }
    json_object_set_new(record, "type", json_string(type));
    return record;
}

static const char *text_of(const json_t *record, const char *name)
{
    const char *text = json_string_value(json_object_get(record, name));
    return text ? text : "";
}

/* Negative if it is missing, or is no count or time. */
static double number_of(const json_t *record, const char *name)
{
    const json_t *value = json_object_get(record, name);
    char *end = nullptr;
    double number =
        json_is_number(value) ? json_number_value(value) : strtod(text_of(record, name), &end);
    return (end && (*end || end == text_of(record, name))) || !(number <= 0x1p64) ? -1 : number;
}

static const char *kept(Results *results, const char *raw)
{
    AUTO_FREE char *text = text_printable(raw);
    StringId id = string_pool_intern(&results->text, text);
    return results->text.items[id];
}

uint32_t results_site(Results *results, const char *function, const char *line,
                      bool is_whole_function, bool is_wait)
{
    /* A function is the same one after lines have been added above it. */
    const char *colon = is_whole_function ? strrchr(line, ':') : nullptr;
    AUTO_FREE char *identity =
        string_format("%d%s\n%.*s", is_wait, is_whole_function ? function : "",
                      colon ? (int)(colon - line) : INT_MAX, line);
    uint64_t key = XXH3_64bits(identity, strlen(identity));
    if (!map_get(&results->site_by_key, key)) {
        vector_push(&results->sites,
                    (ResultSite){kept(results, function),
                                 kept(results, string_equals(line, function) ? "" : line),
                                 .is_wait = is_wait});
        map_put(&results->site_by_key, key, results->sites.count);
    }
    return (uint32_t)map_get(&results->site_by_key, key) - 1;
}

static uint32_t site_of(Results *results, const json_t *record, const char *line_field)
{
    return results_site(results, text_of(record, "function"), text_of(record, line_field),
                        string_equals(text_of(record, "extent"), "function"),
                        string_equals(text_of(record, "kind"), "wait"));
}

static bool add_experiment(Results *results, const json_t *record)
{
    double speedup = number_of(record, "speedup"), duration = number_of(record, "duration");
    double samples =
        fmax(fmax(number_of(record, "selected-samples"), number_of(record, "selected_samples")), 0);
    results->has_open_experiment =
        speedup >= 0 && speedup <= 1 && duration >= 0 && *text_of(record, "selected");
    if (results->has_open_experiment)
        vector_push(&results->experiments,
                    (Experiment){site_of(results, record, "selected"),
                                 (uint32_t)lround(100 * speedup),
                                 duration < 0x1p63 ? duration : 0 /* Coz's can wrap round. */,
                                 samples * NS_PER_MS});
    return results->has_open_experiment;
}

static bool add_outcome(Results *results, const json_t *record, bool is_latency)
{
    double visits = number_of(record, is_latency ? "arrivals" : "delta"),
           items = is_latency ? number_of(record, "difference") : 1;
    if (!results->has_open_experiment || visits < 0 || items < 0)
        return false;
    const char *name = kept(results, text_of(record, "name"));
    uint64_t key = (uintptr_t)name << 1 | is_latency;
    if (!map_get(&results->point_by_key, key)) {
        vector_push(&results->points, (ResultPoint){name, is_latency});
        map_put(&results->point_by_key, key, results->points.count);
    }
    vector_push(&results->outcomes,
                (Outcome){(uint32_t)results->experiments.count - 1,
                          (uint32_t)map_get(&results->point_by_key, key) - 1, visits,
                          items * vector_last(&results->experiments).duration_ns});
    return true;
}

/* Within a run, times and counts are cumulative. */
static void begin_run(Results *results)
{
    vector_each(index, &results->sites_of_run) {
        results->sites.items[*index].ns += results->sites.items[*index].this_run_ns;
        results->sites.items[*index].this_run_ns = 0;
    }
    results->sites_of_run.count = 0;
    for (RunFigure figure = 0; figure < RUN_FIGURES; figure++) {
        results->ns[figure] += results->this_run_ns[figure];
        results->this_run_ns[figure] = 0;
    }
    results->run_count++;
    results->has_open_experiment = false;
}

bool results_add_line(Results *results, char *line)
{
    json_auto_t *record = strlen(line) <= LONGEST_RECORD ? parse_record(line) : nullptr;
    const char *type = text_of(record, "type");
    bool is_point = string_ends_with(type, "point");
    if (string_equals(type, "experiment"))
        return add_experiment(results, record);
    if (is_point)
        return add_outcome(results, record, string_starts_with(type, "latency"));
    if (string_equals(type, "startup")) {
        begin_run(results);
    } else if (string_equals(type, "runtime")) {
        for (RunFigure figure = 0; figure < RUN_FIGURES; figure++)
            results->this_run_ns[figure] = fmax(number_of(record, run_figure_names[figure]), 0);
        results->binaries = kept(results, text_of(record, "binaries"));
        results->builds = kept(results, text_of(record, "builds"));
    } else if (string_equals(type, "samples") && number_of(record, "count") >= 0) {
        vector_push(&results->sites_of_run, site_of(results, record, "location"));
        results->sites.items[vector_last(&results->sites_of_run)].this_run_ns =
            number_of(record, "count") * NS_PER_MS;
    } else {
        return string_equals(type, "shutdown");
    }
    return true;
}

Error *results_read(Results *results, Input *input, Buffer *copy)
{
    input_skip_byte_order_mark(input);
    AUTO(lines_deinit) Lines lines = {.input = input};
    uint64_t taken_count = 0;
    for (char *line; (line = lines_next(&lines));) {
        if (copy)
            BUFFER_PUT(copy, line, "\n");
        if (*line && !line_is_comment(line))
            ++*(results_add_line(results, line) ? &taken_count : &results->refused_count);
        if (!taken_count && results->refused_count > FIRST_LINES)
            break;
    }
    if (input->failure || lines.is_too_long)
        return error_new("%s",
                         input->failure ? input->failure : "it has a line that is far too long");
    return taken_count || !results->refused_count
               ? nullptr
               : error_new("it holds no causal experiments, of sear's or of Coz's");
}

void results_deinit(Results *results)
{
    string_pool_deinit(&results->text);
    vector_free(&results->sites);
    vector_free(&results->sites_of_run);
    vector_free(&results->points);
    vector_free(&results->experiments);
    vector_free(&results->outcomes);
    map_deinit(&results->site_by_key);
    map_deinit(&results->point_by_key);
}
