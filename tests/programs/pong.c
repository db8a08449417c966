#include "spin.h"

void ping(int depth);

static inline __attribute__((always_inline)) void pong_inner(void)
{
    BURN(400000);
}

FRAME void pong(int depth)
{
    if (depth)
        ping(depth - 1);
    else
        pong_inner();
}
