/* A loop of exactly two instructions a turn. Usage: known_loop TURNS */
#include <stdlib.h>

int main(int argc, char **argv)
{
    long turns = argc > 1 ? atol(argv[1]) : 1;
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
    return 0;
}
