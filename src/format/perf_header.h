/* All that a perf.data file says besides its stream of events. In a file it stands in sections
 * before and after the stream, and in a pipe it comes as records within it. */
#pragma once

#include "event/perf_record.h"
#include "event/tracepoint.h"
#include "profile/profile.h"
#include "resolve/recorded_files.h"

enum {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID,
    FEATURE_HOSTNAME,
    FEATURE_OS_RELEASE,
    FEATURE_VERSION,
    FEATURE_ARCH,
    FEATURE_CPU_COUNT,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES,
    FEATURE_DIRECTORY = 24,
    FEATURE_SYMBOLS = 128,
    FEATURE_META,
    FEATURE_SYMBOLS_2 = 132, /* simpleperf's */
    FEATURE_COUNT = 256,
};

enum { RECORD_FINISHED_ROUND = 68, PADDED_BUILD_ID = 20, HAS_BUILD_ID_SIZE = 1 << 15 };

/* The topics of the notes that stand for the features from FEATURE_HOSTNAME to FEATURE_ARCH. */
extern const char *const perf_fact_topics[FEATURE_ARCH + 1];

typedef struct PerfHeader {
    Profile *profile; /* gains the notes */
    PerfLayout layout;
    StringList names; /* by attribute; null where none was given */
    Map formats;      /* of tracepoints, by id */
    Arena memory;
    RecordedFiles files;
    bool has_read[FEATURE_COUNT];
    bool is_directory;
} PerfHeader;

void perf_header_deinit(PerfHeader *header);

/* `attr` may be of any size, past or future. */
void perf_header_add_attr(PerfHeader *header, Bytes attr, Bytes ids);
void perf_header_add_feature(PerfHeader *header, uint64_t feature, Bytes contents);
void perf_header_rename(PerfHeader *header, uint64_t id, const char *name);

/* A new string: the name that the file gives an event, or else one made from its attributes. */
char *perf_header_event_name(const PerfHeader *header, size_t index);

/* Null for other events, and if the format is missing. */
const char *perf_header_format(const PerfHeader *header, size_t index);
