#include "base/memory.h"

#include <malloc.h>
#include <sys/mman.h>

void *allocated(void *allocation)
{
    if (!allocation) {
        fputs("sear: out of memory\n", stderr);
        _exit(125); /* A core dump would hold the targets' stacks. */
    }
    return allocation;
}

char *string_copy(const char *text)
{
    return allocated(strdup(text));
}

char *string_vformat(const char *format, va_list arguments)
{
    char *text;
    return allocated(vasprintf(&text, format, arguments) < 0 ? nullptr : text);
}

char *string_format(const char *format, ...)
{
    return FORMATTED(format);
}

void memory_prefer_huge_pages()
{
    enum { HUGE_PAGE = 2 << 20, HEAP_SIZE = 32 << 20 };
    mallopt(M_MMAP_THRESHOLD, HUGE_PAGE);
    mallopt(M_TOP_PAD, HEAP_SIZE);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_SIZE);
    char *start = sbrk(0);
    void *volatile grows_the_heap = malloc(HUGE_PAGE / 2);
    free(grows_the_heap);
    madvise(start, (size_t)((char *)sbrk(0) - start), MADV_HUGEPAGE);
    /* This one is never touched or freed, and moves what follows to where the huge pages start. */
    static void *volatile padding;
    padding = padding ? padding : malloc(-(uintptr_t)start % HUGE_PAGE);
}
