/* Runs itself many times for 5 ms each, and prints the CPU time that the copies used. */
#include "spin.h"
#include <sys/resource.h>
#include <sys/wait.h>

FRAME static void brief_work(void)
{
    while (cpu_seconds() < 0.005)
        BURN(40000);
}

FRAME int main(int argc, char **argv)
{
    if (argc == 1) {
        brief_work();
        return 0;
    }
    for (int left = atoi(argv[1]); left > 0; left--) {
        if (fork() == 0)
            execl(argv[0], argv[0], NULL);
        wait(NULL);
    }
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    printf("cpu_seconds %f\n", usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
                                   (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    return 0;
}
