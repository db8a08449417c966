/* Keeps every CPU busy, 50 frames deep, and prints the share of the time that was taken from it.
 * Timing the gaps, and not counting work, leaves out the noise of a CPU's changing speed.
 * Usage: busy [SECONDS] */
#define _GNU_SOURCE
#include "workload.h"
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static double duration;

typedef struct Worker {
    pthread_t thread;
    int cpu;
    double lost;
} Worker;

FRAME static void watch_clock(Worker *worker)
{
    double lost = 0;
    for (double last = wall_seconds(), end = last + duration; last < end;) {
        double now = wall_seconds();
        if (now - last > 1e-6)
            lost += now - last;
        last = now;
    }
    worker->lost = lost;
}

FRAME static void descend(int depth, Worker *worker)
{
    char locals[400] = {0};
    __asm__ volatile("" : : "r"(locals) : "memory");
    if (depth > 1)
        descend(depth - 1, worker);
    else
        watch_clock(worker);
}

static void *work(void *context)
{
    Worker *worker = context;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(worker->cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    descend(50, worker);
    return NULL;
}

int main(int argc, char **argv)
{
    static Worker workers[CPU_SETSIZE];
    duration = argc > 1 ? atof(argv[1]) : 5;
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    int count = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            workers[count].cpu = cpu;
            pthread_create(&workers[count].thread, NULL, work, &workers[count]);
            count++;
        }
    }
    double lost = 0;
    for (int i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        lost += workers[i].lost;
    }
    printf("lost_percent %.4f\n", 100 * lost / (duration * count));
}
