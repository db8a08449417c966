/* More shapes for a causal profile. Progress is one call of item_done.
 *
 *   lock     two threads think, and then do the work under one mutex
 *   stages   three processes joined by pipes, of which the middle one does the work
 *   epoll    one thread works and then another thinks, taking turns over a socket
 *   stdio    the same over pipes, through the C library's own reads, which no wrapper sees
 *   timerfd  one thread works, while another waits for a timer that takes longer
 *   nap      one thread thinks beside another that sleeps for longer; that sleep is the work
 *
 * Usage: workers SHAPE SECONDS [FRACTION]. The fraction of the work is really removed. */
#include "workload.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *shape;
static double kept = 1, end;
static atomic_long items;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];

FRAME static void work(void)
{
    BURN(2e6 * kept);
}
FRAME static void think(void)
{
    BURN(7e5);
}
FRAME static void nap(void)
{
    usleep(2000 * kept);
}
FRAME void item_done(void)
{
    items++;
}

static int is(const char *name)
{
    return !strcmp(shape, name);
}

static void *share_lock(void *unused)
{
    while (wall_seconds() < end) {
        think();
        pthread_mutex_lock(&lock);
        work();
        pthread_mutex_unlock(&lock);
        item_done();
    }
    return unused;
}

static void run_stages(void)
{
    char item[16384] = {0};
    if (pipe(there) || pipe(back))
        exit(1);
    if (!fork()) {
        while (wall_seconds() < end && write(there[1], item, sizeof item) > 0)
            think();
        _exit(0);
    }
    close(there[1]);
    if (!fork()) {
        while (read(there[0], item, sizeof item) > 0 && (work(), write(back[1], item, 1) > 0)) {
        }
        _exit(0);
    }
    close(back[1]);
    while (read(back[0], item, 1) > 0)
        item_done();
    while (wait(NULL) > 0) {
    }
}

typedef struct End {
    int input, output, poller;
    FILE *stream;
} End;

static End open_end(int input, int output)
{
    End own = {input, output, epoll_create1(0), fdopen(input, "r")};
    epoll_ctl(own.poller, EPOLL_CTL_ADD, input, &(struct epoll_event){EPOLLIN});
    return own;
}

static void pass(const End *own)
{
    if (write(own->output, "x", 1) != 1)
        exit(1);
}

static void take(const End *own)
{
    char byte;
    if (is("stdio") ? fgetc(own->stream) < 0
                    : epoll_wait(own->poller, &(struct epoll_event){0}, 1, -1) < 0 ||
                          read(own->input, &byte, 1) != 1)
        exit(1);
}

static void *answer(void *unused)
{
    End own = open_end(there[0], back[1]);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    for (long ticks;; pass(&own)) {
        take(&own);
        if (!is("timerfd"))
            think();
        else if (timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 5000000},
                                 NULL) ||
                 read(timer, &ticks, sizeof ticks) < 0)
            return unused;
    }
}

static void ask(void)
{
    if (is("stdio") ? pipe(there) || pipe(back)
                    : socketpair(AF_UNIX, SOCK_STREAM, 0, there) ||
                          socketpair(AF_UNIX, SOCK_STREAM, 0, back))
        exit(1);
    End own = open_end(back[0], there[1]);
    pthread_create(&(pthread_t){0}, NULL, answer, NULL);
    int takes_turns = is("epoll") || is("stdio");
    for (; wall_seconds() < end; item_done()) {
        if (takes_turns)
            work();
        pass(&own);
        if (!takes_turns)
            (is("nap") ? nap : work)();
        take(&own);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return fputs("usage: workers SHAPE SECONDS [FRACTION]\n", stderr), 2;
    shape = argv[1];
    kept -= argc > 3 ? atof(argv[3]) : 0;
    double start = wall_seconds();
    end = start + atof(argv[2]);
    pthread_t other;
    if (is("lock"))
        pthread_create(&other, NULL, share_lock, NULL), share_lock(NULL), pthread_join(other, NULL);
    else if (is("stages"))
        run_stages();
    else
        ask();
    printf("round_ms %.4f\n", (wall_seconds() - start) * 1e3 / (double)items);
    fflush(stdout);
    _exit(0); /* A thread may hold the lock of a stream. */
}
