/* With pong.c: two objects, built in different ways, that call each other. */
#include "spin.h"

void pong(int depth);

static inline __attribute__((always_inline)) void ping_inner(void)
{
    BURN(300000);
}

static inline __attribute__((always_inline)) void ping_outer(void)
{
    ping_inner();
    BURN(100000);
}

FRAME void ping(int depth)
{
    if (depth)
        pong(depth - 1);
    else
        ping_outer();
}

FRAME int main(void)
{
    REPEAT_FOR(0.25) {
        ping(4);
        ping(3);
    }
    return 0;
}
