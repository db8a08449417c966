#include "kernel/child.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

[[noreturn]] static void become_command(int gate, char *const *command)
{
    char go;
    if (read(gate, &go, 1) != 1)
        _exit(0);
    execvp(command[0], command);
    int number = errno;
    send(gate, &number, sizeof number, MSG_NOSIGNAL);
    _exit(number == ENOENT ? 127 : 126);
}

static void redirect(ChildStreams streams)
{
    if (streams == STREAMS_OUTPUT_TO_STDERR)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    for (int stream = 0; stream <= STDERR_FILENO && streams == STREAMS_OFF_THE_TERMINAL; stream++)
        if (isatty(stream))
            dup2(open("/dev/null", O_RDWR | O_CLOEXEC), stream);
}

Error *child_prepare(Child *child, char *const *command, const sigset_t *signal_mask,
                     ChildStreams streams)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(errno, "cannot start %s", command[0]);
    AUTO_CLOSE int far_end = ends[1];
    /* Were SIGCHLD ignored, the kernel would discard the exit status. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        signal(SIGCHLD, inherited);
        sigprocmask(SIG_SETMASK, signal_mask, nullptr);
        redirect(streams);
        become_command(far_end, command);
    }
    if (pid < 0) {
        Error *error = error_system(errno, "cannot start %s", command[0]);
        close(ends[0]);
        return error;
    }
    *child = (Child){.program = command[0], .pid = pid, .gate = ends[0]};
    return nullptr;
}

static bool reap(Child *child, int options)
{
    int status;
    if (child->pid &&
        TEMP_FAILURE_RETRY(wait4(child->pid, &status, options, &child->usage)) == child->pid) {
        child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        child->exit_status = child->signal ? 128 + child->signal : WEXITSTATUS(status);
        child->pid = 0;
    }
    return !child->pid;
}

Error *child_release(Child *child)
{
    AUTO_CLOSE int gate = child->gate;
    child->gate = -1;
    int number;
    send(gate, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(gate, &number, sizeof number)) != sizeof number)
        return nullptr; /* The exec closed the far end. */
    reap(child, 0);
    if (number != ENOENT || strchr(child->program, '/'))
        return error_system(number, "cannot run %s", child->program);
    Error *error = error_new("cannot run %s: command not found", child->program);
    if (access(child->program, X_OK) == 0)
        return error_advise(error, "For the one in this directory, write ./%s.", child->program);
    return error;
}

void child_cancel(Child *child)
{
    if (!child->pid || child->gate < 0)
        return;
    close(child->gate);
    child->gate = -1;
    reap(child, 0);
}

bool child_has_ended(Child *child)
{
    return reap(child, WNOHANG);
}
