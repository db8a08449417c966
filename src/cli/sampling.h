/* A recorder and the command that it watches, from their start to their end.
 * What is done with the samples is up to cli/recording.h, cli/series.h and cli/live.h. */
#pragma once

#include "cli/record_options.h"
#include "cli/supervisor.h"

/* Set `options`, and zero the rest. */
typedef struct Sampling {
    RecordOptions *options;
    Supervisor supervisor;
    Recorder recorder;
    StringList notices; /* those that have not been said */
    uint64_t started_ns;
    bool is_cut_short; /* sear ends the command, and does not blame it */
} Sampling;

/* Forks the command, so call it before starting any thread. The file may be null. */
[[nodiscard]] Error *sampling_prepare(Sampling *sampling, OutputFile *file, ChildStreams streams);

/* Starts the recorder, and then lets the command run. */
[[nodiscard]] Error *sampling_start(Sampling *sampling);

uint64_t sampling_elapsed_ns(const Sampling *sampling);

/* Whether the command or the target has ended, or --duration has passed. */
bool sampling_is_over(Sampling *sampling);

/* Tends the capture, and waits for no longer than that and --duration allow. True on an interrupt.
 */
bool sampling_await(Sampling *sampling, uint64_t most_ns);

/* Waits for the command, and gives the exit status. */
int sampling_finish(Sampling *sampling, bool is_quiet);

/* The exit status for a start that failed. */
int sampling_start_failure_status(const Sampling *sampling);

void sampling_deinit(Sampling *sampling);
