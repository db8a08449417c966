/* A command that is started in two steps, so that it can be watched from its first instruction. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/resource.h>

typedef enum ChildStreams {
    STREAMS_AS_THEY_ARE,
    STREAMS_OUTPUT_TO_STDERR, /* what it prints stays out of sear's own standard output */
    STREAMS_OFF_THE_TERMINAL, /* each that is the terminal becomes /dev/null */
} ChildStreams;

typedef struct Child {
    const char *program;
    pid_t pid;           /* 0 before it is prepared and after it is reaped */
    int gate;            /* our end of the socket on which it waits, and reports a failed exec */
    int exit_status;     /* as a shell would give it */
    int signal;          /* what killed it, or 0 */
    struct rusage usage; /* once it is reaped */
} Child;

/* Forks. The child gets `signal_mask`, and waits. Call this before starting any thread. */
[[nodiscard]] Error *child_prepare(Child *child, char *const *command, const sigset_t *signal_mask,
                                   ChildStreams streams);

/* Lets it exec. On failure it is reaped, and `exit_status` is 126 or 127. */
[[nodiscard]] Error *child_release(Child *child);

/* Ends a child that was never released. */
void child_cancel(Child *child);

/* Reaps it if it has ended. */
bool child_has_ended(Child *child);
