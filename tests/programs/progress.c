/* Programs with progress points in their source, which behave in the way that is named. */
#define _GNU_SOURCE
#include "spin.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sear.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>

static double end;

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

FRAME static void in_library(void)
{
    static char source[1 << 20], copy[1 << 20];
    for (int i = 0; i < 10; i++) {
        memcpy(copy, source, sizeof copy);
        KEEP(copy);
        KEEP(source);
    }
    char text[64];
    for (int i = 0; i < 5000; i++)
        snprintf(text, sizeof text, "%d %g", i, (double)compare(&i, &i));
}

FRAME static void serve(void)
{
    BURN(1000000);
}

FRAME static void tidy(void)
{
    BURN(1000000);
}

static void *work(void *unused)
{
    while (wall_seconds() < end) {
        serve();
        SEAR_PROGRESS("item");
    }
    return unused;
}

static int work_in_c11(void *unused)
{
    work(unused);
    return -3;
}

FRAME static void begin_request(void)
{
    KEEP("begin");
}

FRAME static void end_request(void)
{
    KEEP("end");
}

/* It prints whatever differs from a run without a profiler. */
static void look_for_traces(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (int number = 1; number < 32; number++)
        signal(number, SIG_DFL), sysv_signal(number, SIG_DFL);
    int status;
    if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) /* No handler of a fork runs. */
        _exit(usleep(1));
    if (wait(&status) < 0 || status)
        printf("child %d\n", status);
    printf("descriptor %d\n", open("/dev/null", O_RDONLY));
    closefrom(3);
    while (wall_seconds() < end) {
        errno = EDOM;
        serve();
        if (usleep(100) || poll(NULL, 0, 1) || errno != EDOM)
            printf("errno %d\n", errno);
        SEAR_PROGRESS("item");
    }
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];
    end = wall_seconds() + atof(argv[2]);
    pthread_t thread;
    if (!strcmp(mode, "plain"))
        work(NULL);
    if (!strcmp(mode, "thread_exit"))
        pthread_create(&thread, NULL, work, NULL), pthread_exit(NULL);
    int result = 0;
    if (!strcmp(mode, "c11"))
        return thrd_create(&thread, work_in_c11, NULL) || thrd_join(thread, &result) ||
               result != -3;
    if (!strcmp(mode, "traces"))
        pthread_create(&thread, NULL, work, NULL), look_for_traces();
    for (int i = 0; i < 2 && (!strcmp(mode, "fork") || !strcmp(mode, "exec")); i++)
        if (!fork())
            return *mode == 'f' ? work(NULL) != NULL
                                : execl(argv[0], argv[0], "plain", argv[2], NULL);
    for (; !strcmp(mode, "library") && wall_seconds() < end; in_library())
        SEAR_PROGRESS("item");
    for (; !strcmp(mode, "latency") && wall_seconds() < end; tidy()) {
        SEAR_BEGIN("request");
        serve();
        SEAR_END("request");
    }
    for (; !strcmp(mode, "requests") && wall_seconds() < end; tidy())
        begin_request(), serve(), end_request();
    while (!strcmp(mode, "idle") && wall_seconds() < end)
        serve();
    for (int i = 0; !strcmp(mode, "once") && i < 20; i++)
        serve(), tidy();
    return argc > 3 ? atoi(argv[3]) : 0;
}
