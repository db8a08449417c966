/* Stands for a user's program: it opens a file, computes and sleeps. Usage: app [CPU_SECONDS] */
#include "spin.h"

#include <fcntl.h>

static volatile long steps;

FRAME static void my_step(void)
{
    for (int i = 0; i < 200000; i++)
        steps++;
}

FRAME void my_func(void)
{
    close(open("/dev/null", O_RDONLY));
    my_step();
    usleep(100);
}

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    REPEAT_FOR(argc > 1 ? atof(argv[1]) : 0.25)
        my_func();
}
