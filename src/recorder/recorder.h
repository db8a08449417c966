/* From a live target to a .sear file, in three threads that never hold up the one before:
 *
 *     drain  --stack copies-->  unwind  --sites-->  write
 *
 * The first copies records out of the kernel's rings. The second needs only unwind tables, which
 * cost nothing to open, and shrinks each sample a hundredfold. So the third, which reads symbols
 * and DWARF and writes to the disk, can stall for seconds without a sample being lost. */
#pragma once

#include "analysis/trust.h"
#include "base/output_file.h"
#include "capture/options.h"

typedef struct RecorderOptions {
    CaptureOptions capture;
    DebugSearch search;
    const char *command_line; /* to store; may be null */
} RecorderOptions;

typedef struct RecorderStatus {
    Trust trust;
    Totals totals;
    uint64_t file_size;
    bool has_failed;
} RecorderStatus;

typedef struct Recorder Recorder;

/* Everything that can refuse, refuses here. `options` and `file` must outlive the recorder. */
MUST_USE Error *recorder_create(const RecorderOptions *options, OutputFile *file,
                                StringList *notices, Recorder **recorder);
void recorder_destroy(Recorder *recorder);

/* Writes the head of the file, and starts the threads. */
MUST_USE Error *recorder_start(Recorder *recorder);

/* May be called at any time. */
RecorderStatus recorder_status(Recorder *recorder);

/* Finishes the file. Gives the first write that failed. */
MUST_USE Error *recorder_stop(Recorder *recorder);

/* After the stop: the recording's tables, without its samples. */
const Profile *recorder_profile(const Recorder *recorder);
