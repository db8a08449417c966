/* Works in itself, in a thread and in a forked child, and then becomes the command given. */
#include "spin.h"
#include <pthread.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/wait.h>

FRAME static void in_parent(void)
{
    SPIN(0.1);
}
FRAME static void in_child(void)
{
    SPIN(0.1);
}

FRAME static void *in_thread(void *name)
{
    prctl(PR_SET_NAME, name);
    SPIN(0.1);
    return NULL;
}

FRAME int main(int argc, char **argv)
{
    in_parent();
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, getenv("THREAD_NAME") ?: "worker");
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child();
        return 0;
    }
    wait(NULL);
    return argc > 1 ? execv(argv[1], argv + 1) : 0;
}
