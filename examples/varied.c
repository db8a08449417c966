/* Two functions of equal work, of which the argument scales one, in percent. For sear diff. */
#include <stdlib.h>

static volatile unsigned long state;

#define WORK(steps)                                                                                \
    unsigned long value = state;                                                                   \
    for (long i = 0; i < (steps); i++)                                                             \
        value = (value ^ value >> 7) * 0x9e3779b97f4a7c15 + 1;                                     \
    state = value

__attribute__((noinline)) static void steady(void)
{
    WORK(1000000);
}

__attribute__((noinline)) static void varied(long percent)
{
    WORK(10000 * percent);
}

int main(int argc, char **argv)
{
    long percent = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    for (int round = 0; round < 1000; round++) {
        steady();
        varied(percent);
    }
    return 0;
}
