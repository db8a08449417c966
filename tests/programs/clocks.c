/* Reads the clock three calls deep, which runs in the vDSO. */
#include "spin.h"

FRAME static void inner(void)
{
    for (int i = 0; i < 5000; i++)
        wall_seconds();
}

FRAME static void middle(void)
{
    inner();
}
FRAME static void outer(void)
{
    middle();
}

FRAME int main(void)
{
    REPEAT_FOR(0.2)
        outer();
    return 0;
}
