/* Two steady workers, a stream of short threads and a child process, until standard input ends.
 * Each line of input makes it print its workers' CPU time. Usage: server [IDLE_THREADS [orphaned]]
 */
#include "spin.h"
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

static pthread_t workers[2];

FRAME static void *steady_work(void *unused)
{
    for (;;) {
        SPIN(0.005);
        usleep(10000);
    }
}

FRAME static void *short_work(void *unused)
{
    BURN(100000);
    return NULL;
}

FRAME static void *churn(void *unused)
{
    for (pthread_t thread;; usleep(500)) {
        pthread_create(&thread, NULL, short_work, NULL);
        pthread_join(thread, NULL);
    }
}

FRAME static void *idle(void *unused)
{
    pause();
    return NULL;
}

FRAME static void child_work(void)
{
    steady_work(NULL);
}

static void *answer(void *unused)
{
    do {
        clockid_t clocks[2];
        pthread_getcpuclockid(workers[0], &clocks[0]);
        pthread_getcpuclockid(workers[1], &clocks[1]);
        printf("%f\n", seconds(clocks[0]) + seconds(clocks[1]));
        fflush(stdout);
    } while (getchar() != EOF);
    exit(0);
}

FRAME int main(int argc, char **argv)
{
    if (argc == 1 && fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "helper");
        child_work();
    }
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    for (int left = argc > 1 ? atoi(argv[1]) : 0; left > 0; left--)
        pthread_create(&thread, &small, idle, NULL);
    for (int i = 0; i < 2; i++)
        pthread_create(&workers[i], NULL, steady_work, NULL);
    pthread_create(&thread, NULL, churn, NULL);
    if (argc <= 2)
        answer(NULL);
    pthread_create(&thread, NULL, answer, NULL);
    pthread_exit(NULL);
}
