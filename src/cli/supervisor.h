/* Watches over a command, or over running tasks, until they end or a person interrupts.
 * Signals are blocked in every thread from here on, and only ever awaited. */
#pragma once

#include "capture/target.h"
#include "cli/progress.h"
#include "kernel/child.h"

typedef struct Supervisor {
    Child child; /* its program is null if there is no command */
    Progress progress;
    sigset_t awaited, original_mask;
    struct rlimit original_limits[2];
    bool was_interrupted;
} Supervisor;

/* Call this before starting any thread. */
void supervisor_init(Supervisor *supervisor);

/* Forks the command, which may be null, to wait for child_release. It keeps the limits that it
 * would have had, while sear's own on descriptors and locked memory are raised. */
[[nodiscard]] Error *supervisor_prepare(Supervisor *supervisor, char *const *command,
                                        ChildStreams streams);

bool supervisor_is_over(Supervisor *supervisor, const Target *target);

/* Returns early when the command ends. True on an interrupt, which the command is given too. */
bool supervisor_await(Supervisor *supervisor, uint64_t most_ns);

/* Waits for the command, and gives the exit status. Beside another target it is only a timer, which
 * is ended without blame. */
int supervisor_finish(Supervisor *supervisor, bool is_timer, bool is_quiet);

/* The exit status for a start that failed. */
int supervisor_failure_status(const Supervisor *supervisor, bool has_command);
