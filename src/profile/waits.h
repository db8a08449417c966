/* How waits stand in a profile: as samples of one event, stamped with their end. Each stack ends
 * with a frame for its class, and may go on with a mark and its waker. See resolve/wait_stacks.h.
 */
#pragma once

#include "event/thread_clock.h"
#include "event/wait.h"
#include "profile/profile.h"

#define WAITS_EVENT "off-cpu"
#define WAKER_MARK "--"
#define INTERRUPT_MARK "[interrupt]"

#define LABEL_LENGTH "length_ns" /* where a short wait stands for others too */
#define LABEL_CLIPPED "clipped"
#define LABEL_CPU_HOLDER "cpu_holder"

/* A frame that is no code: a class, a mark or a waker's name. */
FrameId wait_frame(Profile *profile, const char *name);

/* The name of such a frame, or null for code. */
const char *wait_frame_name(const Profile *profile, FrameId frame);

/* WAIT_CLASS_COUNT if that is not the name of one. */
WaitClass wait_class_named(const char *name);

/* The event that holds waits as they were recorded, or -1. */
int profile_wait_event(const Profile *profile);

void profile_add_thread_times(Profile *profile, ThreadId thread, const ThreadClock *clock);
