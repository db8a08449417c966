/* Stops its parent, the recorder. Meanwhile it overflows both kinds of ring, loading a library once
 * they are full. Then it lets the recorder go on, and faults in that library.
 * Usage: flood LIBRARY FAULTS */
#include "spin.h"
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>

FRAME int main(int argc, char **argv)
{
    usleep(100000);
    kill(getppid(), SIGSTOP);
    usleep(100000);
    for (int i = 0; i < 5000; i++)
        munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    void (*fault)(int) = (void (*)(int))dlsym(dlopen(argv[1], RTLD_NOW), "fault");
    fault(atoi(argv[2]));
    kill(getppid(), SIGCONT);
    for (int i = 0; i < 20; i++) {
        usleep(20000);
        fault(1);
    }
    usleep(300000);
    return 0;
}
