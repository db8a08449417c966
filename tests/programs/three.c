/* Three equally hot functions. With -Dmain=NAME it makes a library. */
#include "spin.h"

FRAME static void first(void)
{
    SPIN(0.07);
}
FRAME static void second(void)
{
    SPIN(0.07);
}
FRAME static void third(void)
{
    SPIN(0.07);
}

FRAME int main(void)
{
    first();
    second();
    third();
    return 0;
}
