/* A library whose one function is named by -DWORK_NAME=. */
#include "spin.h"

FRAME static void WORK_NAME(double duration)
{
    SPIN(duration);
}
FRAME void run(double duration)
{
    WORK_NAME(duration);
}
