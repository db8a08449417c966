/* A live capture, feeding a pipeline from a thread of its own. */
#pragma once

#include "capture/capture.h"
#include "recorder/pipeline.h"

#include <pthread.h>

/* Stands between the capture and the pipeline, on the feeding thread. */
typedef struct EventFilter {
    EventSink sink, next;       /* the recorder sets `next` */
    void (*end)(void *context); /* after the last event, with the sink's context */
} EventFilter;

typedef struct RecorderOptions {
    CaptureOptions capture;
    DebugSearch search;
    bool keeps_code, shows_interpreter;
    EventFilter *filter; /* may be null */
    Diversion diversion;
} RecorderOptions;

/* A zeroed one may be deinitialised. */
typedef struct Recorder {
    const RecorderOptions *options;
    Capture *capture;
    Pipeline *pipeline;
    pthread_t feeding_thread;
} Recorder;

/* Everything that can refuse, refuses here. `options` and `file` must outlive the recorder.
 * The file is null for a recording that is only watched, through recorder/window.h.
 * `subject` says what is being recorded, to be stored. */
[[nodiscard]] Error *recorder_init(Recorder *recorder, RecorderOptions *options,
                                   const char *subject, OutputFile *file, StringList *notices);
void recorder_deinit(Recorder *recorder);

[[nodiscard]] Error *recorder_start(Recorder *recorder);

/* Stops sampling, and waits until every sample has been named. */
void recorder_halt(Recorder *recorder);

/* Finishes the file. Gives the first write that failed. */
[[nodiscard]] Error *recorder_stop(Recorder *recorder, StringList *notices);
