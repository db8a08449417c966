/* Spans of time as --time spells them:
 *
 *     1450.5,1451    timestamps, as `script` prints them; either may be left out
 *     +1.5,+3        seconds after the first sample
 *     0%-10%         shares of the recording
 *     10%/2          the second tenth
 *
 * Several are separated by spaces; the last two kinds by commas too. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

typedef struct TimeSpan {
    uint64_t start_ns, end_ns; /* both included */
} TimeSpan;

typedef VECTOR(TimeSpan) TimeSpans;

[[nodiscard]] Error *time_spans_parse(TimeSpans *spans, const char *text, TimeSpan recording);

static inline bool time_spans_hold(const TimeSpans *spans, uint64_t time_ns)
{
    vector_each(span, spans)
        if (span->start_ns <= time_ns && time_ns <= span->end_ns)
            return true;
    return false;
}
