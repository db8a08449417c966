/* A library in which two exported names come just before a hot function that has none. */
#include "spin.h"

static void hidden_work(void);

int innocent(void)
{
    return 1;
}

__asm__(".text\n.globl sizeless_label\nsizeless_label: nop\n");

FRAME static void hidden_work(void)
{
    SPIN(0.15);
}

FRAME int entry(void)
{
    hidden_work();
    return 0;
}
