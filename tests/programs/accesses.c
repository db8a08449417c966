/* Each function uses one variable, by another way of addressing. */
#include "spin.h"

struct cell {
    char tag;
    short rows[4][1024];
};

volatile long plain, counter;
volatile struct cell cells[2];
volatile long stream[4096];
volatile int flag;

FRAME static void use_plain(void)
{
    for (int i = 0; i < 100000; i++)
        plain = plain + 1;
}

FRAME static void use_counter(void)
{
    for (int i = 0; i < 20000; i++)
        __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
}

FRAME static void use_flag(void)
{
    for (int i = 0; i < 20000; i++)
        __atomic_exchange_n(&flag, i, __ATOMIC_SEQ_CST);
}

FRAME static void use_cells(int step)
{
    for (int i = 0; i < 100000; i++)
        cells[1].rows[2][i * step & 1023] = (short)i;
}

FRAME static void use_stream(volatile long *start, volatile long *end)
{
    for (int round = 0; round < 30; round++)
        for (volatile long *at = start; at < end; at++)
            *at = *at + round;
}

int main(int argc, char **argv)
{
    REPEAT_FOR(0.25) {
        use_plain();
        use_counter();
        use_flag();
        use_cells(argc + 6);
        use_stream(stream, stream + 4096);
    }
    return !argv;
}
