#include "cli/supervisor.h"

#include "base/clock.h"
#include "cli/messages.h"

enum { TICK_MS = 100, GRACE_MS = 1000 };

static const int raised_limits[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK};

void supervisor_init(Supervisor *supervisor)
{
    static const int awaited[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCHLD};
    *supervisor = (Supervisor){};
    sigemptyset(&supervisor->awaited);
    array_each(number, awaited) {
        struct sigaction inherited;
        sigaction(*number, nullptr, &inherited);
        if (*number != SIGHUP || inherited.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&supervisor->awaited, *number);
    }
    sigset_t blocked = supervisor->awaited;
    sigaddset(&blocked, SIGPIPE); /* These two then come back as failed writes. */
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGWINCH);
    sigprocmask(SIG_BLOCK, &blocked, &supervisor->original_mask);
    for (size_t i = 0; i < LENGTH(raised_limits); i++)
        getrlimit(raised_limits[i], &supervisor->original_limits[i]);
}

static void set_limits(const Supervisor *supervisor, bool are_raised)
{
    for (size_t i = 0; i < LENGTH(raised_limits); i++) {
        struct rlimit limit = supervisor->original_limits[i];
        limit.rlim_cur = are_raised ? limit.rlim_max : limit.rlim_cur;
        setrlimit(raised_limits[i], &limit);
    }
}

Error *supervisor_prepare(Supervisor *supervisor, char *const *command, ChildStreams streams)
{
    set_limits(supervisor, false);
    supervisor->child = (Child){};
    Error *error =
        command ? child_prepare(&supervisor->child, command, &supervisor->original_mask, streams)
                : nullptr;
    set_limits(supervisor, true);
    return error;
}

bool supervisor_is_over(Supervisor *supervisor, const Target *target)
{
    return (supervisor->child.program && child_has_ended(&supervisor->child)) ||
           !target_is_running(target);
}

/* Gives a signal that asks sear to stop, or 0. */
static int await_interrupt(Supervisor *supervisor, siginfo_t *origin, uint64_t most_ns)
{
    struct timespec most = timespec_of(most_ns);
    int number = sigtimedwait(&supervisor->awaited, origin, &most);
    if (number == SIGTSTP) {
        progress_hide(&supervisor->progress);
        raise(SIGSTOP);
    }
    return number < 0 || number == SIGCHLD || number == SIGTSTP ? 0 : number;
}

/* True if the command ended in time. A second interrupt ends the wait. */
static bool await_command(Supervisor *supervisor, uint64_t most_ms)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + most_ms * NS_PER_MS;
    while (!child_has_ended(&supervisor->child))
        if (clock_ns(CLOCK_MONOTONIC) >= deadline_ns ||
            await_interrupt(supervisor, nullptr, TICK_MS * NS_PER_MS))
            return false;
    return true;
}

bool supervisor_await(Supervisor *supervisor, uint64_t most_ns)
{
    siginfo_t origin;
    if (!await_interrupt(supervisor, &origin, most_ns))
        return false;
    /* A terminal signals the command as well, and so may whoever signalled sear. */
    if (origin.si_code != SI_KERNEL && supervisor->child.pid && !await_command(supervisor, TICK_MS))
        kill(supervisor->child.pid, origin.si_signo);
    await_command(supervisor, GRACE_MS); /* Its way out is measured too, if it is quick. */
    return supervisor->was_interrupted = true;
}

/* sear never kills outright: a database that is shutting down must be left to finish. */
static void end_command(Supervisor *supervisor, bool should_terminate)
{
    Child *child = &supervisor->child;
    if (child_has_ended(child))
        return;
    if (should_terminate)
        kill(child->pid, SIGTERM);
    if (await_command(supervisor, GRACE_MS))
        return;
    say("measuring has stopped; waiting for %s (pid %d) to end, or for Ctrl-C", child->program,
        child->pid);
    if (!await_command(supervisor, UINT32_MAX))
        child->exit_status = 128 + SIGINT;
}

int supervisor_finish(Supervisor *supervisor, bool is_timer, bool is_quiet)
{
    Child *child = &supervisor->child;
    bool is_cut_short = is_timer && (supervisor->was_interrupted || !child_has_ended(child));
    end_command(supervisor, supervisor->was_interrupted || is_timer);
    if (!is_quiet && child->signal && !supervisor->was_interrupted && !is_cut_short)
        say("%s was killed by SIG%s (%s)", child->program, sigabbrev_np(child->signal),
            strsignal(child->signal));
    return is_cut_short ? 0 : child->exit_status;
}

int supervisor_failure_status(const Supervisor *supervisor, bool has_command)
{
    int status = supervisor->child.exit_status;
    return status ? status : has_command ? EXIT_OWN_FAILURE : EXIT_FAILURE;
}
