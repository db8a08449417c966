/* Threads that wait in awkward ways. Usage: waiting SCENE */
#define _GNU_SOURCE
#include "spin.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

typedef void *Body(void *);

static volatile int is_told;

static pthread_t start(Body *body, const char *name)
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

FRAME static void *for_ever(void *unused)
{
    pause();
    return unused;
}

FRAME static void *spinner(void *unused)
{
    while (!unused)
        BURN(100000);
    return unused;
}

FRAME static void *wakes(void *unused)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    sigwaitinfo(&awaited, NULL);
    is_told = 1;
    return spinner(unused);
}

FRAME static void *blocks(void *unused)
{
    while (!is_told)
        BURN(100000);
    return for_ever(unused);
}

/* On SIGUSR1 one thread wakes and another blocks. A third spins, and main stays blocked. */
FRAME static void four(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    start(wakes, "wakes");
    start(blocks, "blocks");
    start(spinner, "spins");
    puts("ready");
    fflush(stdout);
    for_ever(NULL);
}

FRAME static double short_sleep(void)
{
    double began = wall_seconds();
    usleep(10000);
    return wall_seconds() - began;
}

FRAME static double long_sleep(void)
{
    double began = wall_seconds();
    usleep(30000);
    return wall_seconds() - began;
}

static void *brief(void *unused)
{
    usleep(100);
    return unused;
}

static void *churn(void *unused)
{
    while (!is_told)
        pthread_join(start(brief, "brief"), NULL);
    return unused;
}

/* Sleeps of two lengths, each on another CPU, while short threads come and go. */
FRAME static void rhythm(void)
{
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    pthread_t churner = start(churn, "churn");
    double totals[2] = {0};
    for (int turn = 0, cpu = 0; turn < 40; turn++) {
        while (!CPU_ISSET(++cpu % CPU_SETSIZE, &allowed)) {
        }
        CPU_ZERO(&one);
        CPU_SET(cpu % CPU_SETSIZE, &one);
        sched_setaffinity(0, sizeof one, &one);
        totals[turn % 2] += turn % 2 ? long_sleep() : short_sleep();
    }
    is_told = 1;
    pthread_join(churner, NULL);
    printf("short_sleep %f\nlong_sleep %f\n", totals[0], totals[1]);
}

static double scheduled[2][2];

static void *contestant(void *unused)
{
    static int count;
    double *times = scheduled[__sync_fetch_and_add(&count, 1)];
    int file = open("/proc/thread-self/schedstat", O_RDONLY);
    char text[100] = {0};
    SPIN(0.4);
    if (read(file, text, sizeof text - 1) > 0)
        sscanf(text, "%lf %lf", &times[0], &times[1]);
    return unused;
}

/* Two spinners and a sleeper, for one CPU. Prints what the scheduler says of the spinners. */
static void contest(void)
{
    pthread_t spinners[] = {start(contestant, "spinner"), start(contestant, "spinner")};
    for (int i = 0; i < 2; i++)
        while (pthread_tryjoin_np(spinners[i], NULL) != 0)
            usleep(5000);
    printf("running_ns %f runnable_ns %f\n", scheduled[0][0] + scheduled[1][0],
           scheduled[0][1] + scheduled[1][1]);
}

FRAME static void spawn(int size)
{
    KEEP(memset(__builtin_alloca(size), 0, size));
    if (vfork() == 0) { /* NOLINT: it is what is tested. */
        usleep(100000); /* NOLINT */
        _exit(0);
    }
    wait(NULL);
}

static int ends[2];

static void *answer(void *unused)
{
    usleep(100000);
    return write(ends[1], "x", 1) == 1 ? unused : ends;
}

static void await_answer(void)
{
    pthread_detach(start(answer, "answer"));
    char byte;
    if (read(ends[0], &byte, 1) != 1)
        abort();
}

FRAME static void on_network(void)
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    await_answer();
}

FRAME static void on_pipe(void)
{
    if (pipe(ends) == 0)
        await_answer();
}

FRAME static void on_poll(void)
{
    poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 100);
}

FRAME static void on_sleep(void)
{
    poll(NULL, 0, 100);
}

FRAME static void on_lock(void)
{
    pthread_join(start(answer, "answer"), NULL);
}

FRAME static void on_child(void)
{
    if (fork() == 0)
        _exit(usleep(100000));
    wait(NULL);
}

FRAME static void on_other(void)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000000}, NULL);
    if (read(timer, &(long){0}, sizeof(long)) < 0)
        abort();
}

static void *worker(void *unused)
{
    for (int i = 0; i < 400; i++)
        usleep(1500);
    return unused;
}

/* Many threads whose every wait is long enough to be recorded by itself. */
static void crowd(void)
{
    pthread_t threads[200];
    for (int i = 0; i < 200; i++)
        threads[i] = start(worker, "worker");
    for (int i = 0; i < 200; i++)
        pthread_join(threads[i], NULL);
}

static void *execs(void *unused)
{
    execlp("sleep", "sleep", "0.3", NULL);
    return unused;
}

FRAME int main(int argc, char **argv)
{
    const char *scene = argv[argc - 1];
    if (!strcmp(scene, "four"))
        four();
    else if (!strcmp(scene, "rhythm"))
        rhythm();
    else if (!strcmp(scene, "contest"))
        contest();
    else if (!strcmp(scene, "vfork"))
        spawn(argc * 256);
    else if (!strcmp(scene, "crowd"))
        crowd();
    else if (!strcmp(scene, "exec"))
        pthread_join(start(execs, "execs"), NULL);
    else
        on_network(), on_pipe(), on_poll(), on_sleep(), on_lock(), on_child(), on_other();
    return 0;
}
