/* Spins with a secret on its stack. The secret is built here, so that no file holds it. */
#include "spin.h"

FRAME int main(void)
{
    char buffer[4096];
    for (size_t at = 0; at + 32 < sizeof buffer; at += 32)
        snprintf(buffer + at, 32, "stack-%s-%d", "secret", 6 * 7);
    KEEP(buffer);
    SPIN(0.2);
    return 0;
}
