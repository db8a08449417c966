/* A thread that lives in the C library: qsort, its callback, and memcpy. */
#include "spin.h"
#include <pthread.h>

FRAME static int compare(const void *left, const void *right)
{
    BURN(20);
    return *(const int *)left - *(const int *)right;
}

FRAME static void *sort_often(void *unused)
{
    static int original[20000], copy[20000];
    for (int i = 0; i < 20000; i++)
        original[i] = rand() % 100000;
    REPEAT_FOR(0.3) {
        memcpy(copy, original, sizeof copy);
        qsort(copy, 20000, sizeof *copy, compare);
    }
    return NULL;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sort_often, NULL);
    return pthread_join(thread, NULL);
}
