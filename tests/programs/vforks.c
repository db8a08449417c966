/* vfork keeps its return address in a register, and its caller here needs its frame pointer. */
#include "spin.h"
#include <sys/wait.h>

FRAME static void spawn(int size)
{
    KEEP(__builtin_alloca(size));
    if (vfork() == 0)
        _exit(0);
    wait(NULL);
}

FRAME int main(int argc, char **argv)
{
    for (int i = 0; i < 200; i++)
        spawn(argc * 64);
    return 0;
}
