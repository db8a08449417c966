/* Burns CPU in a signal handler, or in a call that ends its caller.
 * Usage: signals handler|altstack|noreturn */
#include "spin.h"
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t is_done;

FRAME static void in_handler(void)
{
    SPIN(0.2);
}

FRAME static void handler(int number)
{
    in_handler();
    is_done = 1;
}

FRAME static void interrupted(void)
{
    while (!is_done) {
    }
}

FRAME _Noreturn static void never_returns(void)
{
    SPIN(0.2);
    exit(0);
}

FRAME static void ends_with_call(void)
{
    never_returns();
}
FRAME void next_function(void)
{
    is_done = 2;
}

FRAME int main(int argc, char **argv)
{
    static char other_stack[1 << 16];
    if (!strcmp(argv[1], "noreturn"))
        ends_with_call();
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    int flags = strcmp(argv[1], "altstack") ? 0 : SA_ONSTACK;
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    interrupted();
    return 0;
}
