/* Turns the frames of `perf script` text into a profile's, with names as FlameGraph gives them. */
#pragma once

#include "format/script_syntax.h"

/* `source` is "FILE:LINE", or null. */
FrameId script_frame(Profile *profile, const ScriptFrame *frame, const char *source);

/* One frame for both, where `inner` was inlined into `outer`. */
FrameId script_frame_inlined(Profile *profile, FrameId inner, FrameId outer);

/* Once all are known: drops lists of parameters. */
void script_frames_tidy(Profile *profile);
