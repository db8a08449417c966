/* Two fibers take turns, on stacks that were first filled with stale return addresses. */
#include "spin.h"
#include <ucontext.h>

static ucontext_t contexts[3];

FRAME static void *stale_address(void)
{
    return __builtin_return_address(0);
}
FRAME static void work(void)
{
    BURN(2000000);
}

FRAME static void fiber(int index)
{
    for (;;) {
        work();
        swapcontext(&contexts[index], &contexts[0]);
    }
}

FRAME int main(void)
{
    enum { WORDS = 16384 };
    for (int index = 1; index < 3; index++) {
        void **stack = malloc(2 * WORDS * sizeof *stack);
        for (int i = 0; i < 2 * WORDS; i++)
            stack[i] = stale_address();
        getcontext(&contexts[index]);
        contexts[index].uc_stack = (stack_t){.ss_sp = stack, .ss_size = WORDS * sizeof *stack};
        makecontext(&contexts[index], (void (*)(void))fiber, 1, index);
    }
    REPEAT_FOR(0.2) {
        swapcontext(&contexts[0], &contexts[1]);
        swapcontext(&contexts[0], &contexts[2]);
    }
    return 0;
}
