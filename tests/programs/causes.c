/* Slow for the reason that its argument names, for a second. Two helper threads always idle. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static volatile uint64_t sink;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static double deadline;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline, artificial)) void multiply(long rounds)
{
    uint64_t state = 1;
    for (long i = 0; i < rounds; i++)
        state = state * 6364136223846793005U + (state >> 7);
    sink = state;
}

APART static void compute(void)
{
    multiply(1000000);
}

APART static void read_bytes(void)
{
    static char bytes[1 << 12];
    int fd = open("/dev/urandom", O_RDONLY);
    for (int i = 0; i < 100; i++)
        sink = (uint64_t)read(fd, bytes, sizeof bytes);
    close(fd);
}

APART static void touch_pages(void)
{
    enum { SIZE = 1 << 20 };
    volatile char *pages = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long at = 0; at < SIZE; at += 4096)
        pages[at] = 1;
    munmap((void *)pages, SIZE);
}

APART static void rebuild_table(void)
{
    multiply(3000000);
}

APART static void update_table(void)
{
    pthread_mutex_lock(&table_lock);
    rebuild_table();
    pthread_mutex_unlock(&table_lock);
    usleep(1);
}

APART static void back_off(void)
{
    usleep(5000);
    sink = 0;
}

APART static void commit(void)
{
    static const char block[1 << 12];
    int fd = open("journal", O_WRONLY | O_CREAT | O_APPEND, 0600);
    sink = (uint64_t)write(fd, block, sizeof block);
    fsync(fd);
    close(fd);
}

APART static void chase_pointers(void)
{
    enum { COUNT = 1 << 26 };
    static uint32_t *next, at;
    if (!next) {
        next = malloc(COUNT * sizeof *next);
        for (uint32_t i = 0; i < COUNT; i++)
            next[i] = (i * 1664525U + 1013904223U) % COUNT;
        deadline = now() + 1.5;
    }
    for (int i = 0; i < 10000; i++)
        at = next[at];
    sink = at;
}

APART static void compute_and_back_off(void)
{
    for (double until = now() + 0.007; now() < until;)
        compute();
    back_off();
}

static void *repeat(void *step)
{
    while (now() < deadline)
        ((void (*)(void))step)();
    return NULL;
}

APART static void run_child(void)
{
    if (fork() == 0) {
        repeat(compute);
        _exit(0);
    }
    wait(NULL);
}

APART static void run_sleeper(void)
{
    sink = (uint64_t)system("exec sleep 1");
}

static void *await_work(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_cond_wait(&has_work, &lock);
    return unused;
}

static void *tick(void *unused)
{
    while (usleep(100000) == 0)
        ;
    return unused;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*step)(void);
        int threads;
    } causes[] = {
        {"computing", compute, 0},     {"calls", read_bytes, 0},        {"faults", touch_pages, 0},
        {"lock", update_table, 4},     {"sleep", back_off, 0},          {"fsync", commit, 0},
        {"child", run_child, 0},       {"sleeper", run_sleeper, 0},     {"crowd", compute, 4},
        {"misses", chase_pointers, 0}, {"mix", compute_and_back_off, 0}};
    pthread_t threads[4];
    pthread_create(threads, NULL, await_work, NULL);
    pthread_create(threads, NULL, tick, NULL);
    deadline = now() + (argc > 2 ? strtod(argv[2], NULL) : 1);
    for (size_t i = 0; argc > 1 && i < sizeof causes / sizeof *causes; i++) {
        if (strcmp(argv[1], causes[i].name) != 0)
            continue;
        for (int each = 0; each < causes[i].threads; each++)
            pthread_create(&threads[each], NULL, repeat, causes[i].step);
        for (int each = 0; each < causes[i].threads; each++)
            pthread_join(threads[each], NULL);
        if (!causes[i].threads)
            repeat(causes[i].step);
        return 0;
    }
    return 2;
}
