/* Calls a library's `entry`: once, or with an argument in a tight loop. */
#include "spin.h"

int entry(void);

FRAME static void call_often(void)
{
    REPEAT_FOR(0.3)
        for (int i = 0; i < 2000; i++)
            entry();
}

FRAME int main(int argc, char **argv)
{
    if (argc > 1)
        call_often();
    else
        entry();
    return 0;
}
