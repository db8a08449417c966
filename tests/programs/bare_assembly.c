/* x86-64 assembly with no unwind data, under a stale frame pointer that would skip `direct_caller`.
 */
#include "spin.h"

void bare_leaf(long steps);
void bare_pushing_leaf(long steps);

__asm__(".text\n"
        ".type bare_leaf, @function\n"
        "bare_leaf: dec %rdi; jnz bare_leaf; ret\n"
        ".size bare_leaf, . - bare_leaf\n"
        ".type bare_pushing_leaf, @function\n"
        "bare_pushing_leaf: push $1; push $2\n"
        "1: dec %rdi; jnz 1b; add $16, %rsp; ret\n"
        ".size bare_pushing_leaf, . - bare_pushing_leaf\n");

FRAME void direct_caller(void)
{
    bare_leaf(1000000);
    bare_pushing_leaf(1000000);
}

FRAME void with_frame_pointer(int size)
{
    KEEP(__builtin_alloca(size));
    direct_caller();
}

FRAME int main(int argc, char **argv)
{
    REPEAT_FOR(0.3)
        with_frame_pointer(argc * 16);
    return 0;
}
