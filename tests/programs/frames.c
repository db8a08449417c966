/* One hot leaf under frames of unusual shapes. Usage: frames SHAPE [SIZE] */
#include "spin.h"

FRAME static void leaf(void)
{
    SPIN(0.1);
}

#define WITH_LOCALS(name, size, touched)                                                           \
    FRAME static void name(int unused)                                                             \
    {                                                                                              \
        char locals[size];                                                                         \
        memset(locals, 1, touched);                                                                \
        KEEP(locals);                                                                              \
        leaf();                                                                                    \
    }

WITH_LOCALS(with_31k, 31 << 10, sizeof locals)
WITH_LOCALS(with_33k, 33 << 10, sizeof locals)
WITH_LOCALS(with_70k, 70 << 10, sizeof locals)
WITH_LOCALS(with_100k, 100 << 10, sizeof locals)
WITH_LOCALS(with_500k, 500 << 10, sizeof locals)
WITH_LOCALS(with_1m, 1 << 20, sizeof locals)
WITH_LOCALS(untouched, 48 << 10, 1)

FRAME static void with_alloca(int size)
{
    KEEP(memset(__builtin_alloca(size), 1, size));
    leaf();
}

FRAME static void realigned(int size)
{
    _Alignas(64) char aligned[64];
    char variable[size + 1];
    KEEP(aligned);
    KEEP(variable);
    leaf();
}

FRAME static void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        leaf();
}

#define SHAPE(name)                                                                                \
    if (!strcmp(argv[1], #name))                                                                   \
    name(argc > 2 ? atoi(argv[2]) : 0)

FRAME int main(int argc, char **argv)
{
    SHAPE(with_31k);
    SHAPE(with_33k);
    SHAPE(with_70k);
    SHAPE(with_100k);
    SHAPE(with_500k);
    SHAPE(with_1m);
    SHAPE(untouched);
    SHAPE(with_alloca);
    SHAPE(realigned);
    SHAPE(recurse);
    return 0;
}
