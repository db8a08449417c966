/* Each of some threads faults in some pages. Prints what getrusage says, once standard input ends.
 * Usage: touch_pages THREADS PAGES */
#include "spin.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

static size_t size;

static void *touch(void *unused)
{
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += (size_t)getpagesize())
        pages[at] = 1;
    SPIN(0.05);
    return unused;
}

int main(int argc, char **argv)
{
    size = (size_t)atol(argv[argc - 1]) * (size_t)getpagesize();
    while (getchar() != EOF) {
    }
    for (int i = 0; i < atoi(argv[1]); i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, touch, NULL);
        pthread_join(thread, NULL);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("faults %ld cpu_ms %f peak %ld\n", usage.ru_minflt + usage.ru_majflt,
           (double)clock() * 1e3 / CLOCKS_PER_SEC, usage.ru_maxrss * 1024);
    return 0;
}
