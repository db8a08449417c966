/* Runs itself many times. Each copy works until it has used 5 ms, and prints how much of that was
 * work: the rest went to starting it. */
#include "spin.h"
#include <sys/wait.h>

FRAME static void brief_work(void)
{
    while (cpu_seconds() < 0.005)
        BURN(40000);
}

FRAME int main(int argc, char **argv)
{
    if (argc == 1) {
        double started = cpu_seconds();
        brief_work();
        printf("%f\n", cpu_seconds() - started);
        return 0;
    }
    for (int left = atoi(argv[1]); left > 0; left--) {
        if (fork() == 0)
            execl(argv[0], argv[0], NULL);
        wait(NULL);
    }
    return 0;
}
