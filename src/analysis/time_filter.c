#include "analysis/time_filter.h"

#include "base/clock.h"

/* An empty text leaves `time_ns` as it is. */
static bool parse_moment(const char *text, uint64_t first_ns, uint64_t *time_ns)
{
    if (!*text)
        return true;
    char *end;
    long double seconds = strtold(text, &end); /* A double would lose the nanoseconds. */
    if (*end || !(seconds >= 0 && seconds < 1e10L))
        return false;
    *time_ns = (uint64_t)(seconds * NS_PER_SECOND + 0.5L) + (*text == '+' ? first_ns : 0);
    return true;
}

static bool parse_moments(char *text, TimeSpan recording, TimeSpan *span)
{
    *span = (TimeSpan){0, UINT64_MAX};
    const char *start = strsep(&text, ",");
    return parse_moment(start, recording.start_ns, &span->start_ns) &&
           parse_moment(text ? text : "", recording.start_ns, &span->end_ns) &&
           span->start_ns <= span->end_ns;
}

static bool parse_shares(const char *text, TimeSpan recording, TimeSpan *span)
{
    char *rest;
    double first = strtod(text, &rest), from = 0, to = first;
    if (string_starts_with(rest, "%-")) {
        from = first;
        to = strtod(rest + 2, &rest);
    } else if (string_starts_with(rest, "%/")) {
        to = first * (double)strtoul(rest + 2, &rest, 10);
        from = to - first;
    }
    if (!(from >= 0 && from <= to && to <= 100) || rest[*rest == '%'])
        return false;
    double length = (double)(recording.end_ns - recording.start_ns);
    /* Neighbouring slices share no sample. */
    span->start_ns = recording.start_ns + (uint64_t)(length * (from / 100)) + (from > 0);
    span->end_ns = to == 100 ? UINT64_MAX : recording.start_ns + (uint64_t)(length * (to / 100));
    return true;
}

Error *time_spans_parse(TimeSpans *spans, const char *text, TimeSpan recording)
{
    AUTO_FREE char *copy = string_copy(text);
    bool in_shares = strchr(text, '%');
    char *rest = copy;
    for (char *part; (part = strsep(&rest, in_shares ? ", " : " "));) {
        TimeSpan span;
        if (!(in_shares ? parse_shares(part, recording, &span)
                        : parse_moments(part, recording, &span)))
            return error_advise(error_new("cannot read --time '%s'", text),
                                "Write START,END in timestamps, +1.5,+3 for seconds after the "
                                "first sample, or 0%%-10%%.");
        vector_push(spans, span);
    }
    return nullptr;
}
