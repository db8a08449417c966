/* What a recording says about itself: its events, its command and its machine. */
#pragma once

#include "kernel/event_spec.h"
#include "profile/profile.h"

void describe_recording(Profile *profile, const EventSpecList *events, const char *command_line);
