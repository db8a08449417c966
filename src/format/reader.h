/* What every format's reader is given. */
#pragma once

#include "format/input.h"
#include "profile/profile.h"

typedef struct ReadOptions {
    const DebugSearch *search;
    bool is_differential; /* folded lines end in two weights: before and after */
} ReadOptions;

#define DIRECTORY_ADVICE "To read one that perf made:  perf script -i DIRECTORY | sear report -"

/* From about here on, times are made up: so perf puts the sums of --off-cpu last. */
constexpr uint64_t AFTER_ALL_NS = UINT64_MAX << 33;

/* `profile` is newly initialised. */
typedef Error *FormatReader(Input *input, const ReadOptions *options, Profile *profile);

/* Each is shown the start of the input. */
typedef bool FormatRecogniser(Bytes start);

FormatRecogniser sear_recognise, perf_data_recognise, pprof_recognise, script_recognise,
    folded_recognise, tracer_recognise;
FormatReader sear_read, perf_data_read, pprof_read, script_read, folded_read, tracer_read;
