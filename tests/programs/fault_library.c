/* Takes exactly as many page faults as it is asked to. */
#include "spin.h"
#include <sys/mman.h>

FRAME void fault(int count)
{
    size_t page = getpagesize();
    volatile char *memory = mmap(NULL, page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < count; i++) {
        *memory = 1;
        madvise((void *)memory, page, MADV_DONTNEED);
    }
}
