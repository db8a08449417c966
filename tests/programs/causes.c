/* Slow for the reason that its argument names, for a second. Two helper threads always idle. */
#define _GNU_SOURCE
#include "spin.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>

static volatile uint64_t sink;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static double deadline;

FRAME static void compute(void){BURN(1000000)}

FRAME static void read_bytes(void)
{
    static char bytes[1 << 12];
    int fd = open("/dev/urandom", O_RDONLY);
    for (int i = 0; i < 100; i++)
        sink = (uint64_t)read(fd, bytes, sizeof bytes);
    close(fd);
}

FRAME static void touch_pages(void)
{
    enum { SIZE = 1 << 20 };
    volatile char *pages = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long at = 0; at < SIZE; at += 4096)
        pages[at] = 1;
    munmap((void *)pages, SIZE);
}

FRAME static void rebuild_table(void){BURN(3000000)}

FRAME static void update_table(void)
{
    pthread_mutex_lock(&table_lock);
    rebuild_table();
    pthread_mutex_unlock(&table_lock);
    usleep(1);
}

FRAME static void back_off(void)
{
    usleep(5000);
}

FRAME static void commit(void)
{
    static const char block[1 << 12];
    int fd = open("journal", O_WRONLY | O_CREAT | O_APPEND, 0600);
    sink = (uint64_t)write(fd, block, sizeof block);
    fsync(fd);
    close(fd);
}

FRAME static void compute_and_back_off(void)
{
    for (double until = wall_seconds() + 0.007; wall_seconds() < until;)
        compute();
    back_off();
}

static void *repeat(void *step)
{
    while (wall_seconds() < deadline)
        ((void (*)(void))step)();
    return NULL;
}

FRAME static void run_child(void)
{
    if (fork() == 0) {
        repeat(compute);
        _exit(0);
    }
    wait(NULL);
}

FRAME static void run_sleeper(void)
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
    } causes[] = {{"computing", compute, 0},  {"calls", read_bytes, 0},
                  {"faults", touch_pages, 0}, {"lock", update_table, 4},
                  {"sleep", back_off, 0},     {"fsync", commit, 0},
                  {"child", run_child, 0},    {"sleeper", run_sleeper, 0},
                  {"crowd", compute, 4},      {"mix", compute_and_back_off, 0}};
    pthread_t threads[4];
    pthread_create(threads, NULL, await_work, NULL);
    pthread_create(threads, NULL, tick, NULL);
    deadline = wall_seconds() + (argc > 2 ? strtod(argv[2], NULL) : 1);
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
