/* From events to a .sear file, in two stages:
 *
 *     events --> unwind --sites--> name and write
 *
 * The first runs on whichever thread feeds the sink. It needs only unwind tables, which cost
 * nothing to open, and shrinks each sample a hundredfold. So the second, a thread that reads
 * symbols and DWARF and writes to the disk, can stall for seconds without a sample being lost. */
#pragma once

#include "analysis/trust.h"
#include "base/output_file.h"
#include "resolve/trace.h"

typedef struct PipelineStatus {
    Trust trust;
    Totals totals;
    uint64_t file_size;
    bool has_failed;
} PipelineStatus;

/* Takes the samples of a pipeline that has no file, on the second stage's thread. */
typedef struct Diversion {
    /* The sample is null unless it `wants_stacks`. */
    void (*accept)(void *context, const Profile *profile, const Trace *trace, const Sample *sample);
    Error *(*catch_up)(void *context, uint64_t lost); /* after each batch; an error ends the run */
    void *context;
    bool wants_stacks;
} Diversion;

typedef struct Pipeline Pipeline;
struct Interpreters;

/* Both must outlive it. With no file, its samples wait to be borrowed. */
Pipeline *pipeline_create(const DebugSearch *search, OutputFile *file);
void pipeline_destroy(Pipeline *pipeline);

/* Its tables, without the samples. For use before the start and after the stop. */
Profile *pipeline_profile(Pipeline *pipeline);

/* Before the start. The tracepoint may be null, and is borrowed. */
void pipeline_add_event(Pipeline *pipeline, SampledEvent event, const Tracepoint *tracepoint);

/* Before the start: has it store the code of each function that a sample is taken in. */
void pipeline_keep_code(Pipeline *pipeline);

/* Before the start: drops accesses of the `skipped` kind, and estimates them for timer samples. */
[[nodiscard]] Error *pipeline_keep_accesses(Pipeline *pipeline, unsigned skipped, bool estimates);

/* Before the start: has it show interpreters' frames, with or without their own native ones. */
void pipeline_show_scripts(Pipeline *pipeline, struct Interpreters *interpreters,
                           bool with_machinery);

/* Before the start. A zeroed one does nothing. */
void pipeline_divert(Pipeline *pipeline, Diversion diversion);

/* Writes the head of the file, and starts the second stage. */
[[nodiscard]] Error *pipeline_start(Pipeline *pipeline);

EventSink pipeline_sink(Pipeline *pipeline);

/* The feeding thread calls this between batches, even empty ones. */
void pipeline_hand_over(Pipeline *pipeline);

/* Once feeding has ended: waits until every sample has been named. */
void pipeline_stop(Pipeline *pipeline);

/* Writes the last chunk. Gives the first write that failed. */
[[nodiscard]] Error *pipeline_finish(Pipeline *pipeline);

/* May be called at any time. */
PipelineStatus pipeline_status(Pipeline *pipeline);

/* For one with no file: its profile, with the samples since the last time. The second stage waits
 * until it is given back. Null if that is busy, as with a large debug file. */
const Profile *pipeline_borrow(Pipeline *pipeline);
void pipeline_give_back(Pipeline *pipeline);
