/* The recent past of a live recording, as a small profile of its own.
 *
 * Older samples fade by being thinned at random. So those that remain are real samples with their
 * real periods, which any view can show and a file can hold, and memory stays level. */
#pragma once

#include "recorder/pipeline.h"

/* Replaces `window` with some of its samples and the pipeline's new ones. `kept_share` is the
 * chance for each old one. False, with nothing changed, while the pipeline is busy. */
bool window_advance(Profile *window, Pipeline *pipeline, double kept_share);
