/* Waits without privilege. Switch records time them exactly, and a thread of sear's own looks at
 * whichever threads are blocked, at random moments. A long wait is sure to be seen, and a short one
 * in proportion to its length. A wait that was seen also stands for the thread's unseen ones of
 * about its length; where none of that length is ever seen, their time is shown with no stack. */
#pragma once

#include "capture/rings.h"
#include "capture/side_source.h"

/* It reads the rings of switches, which must outlive it. */
[[nodiscard]] Error *wait_poller_create(Rings *rings, uint64_t period_ns,
                                        Interpreters *interpreters, SideSource **source);
