/* Progress points for `sear causal`, for C and C++. There is nothing to link with, and outside a
 * causal run each costs one test.
 *
 *     SEAR_PROGRESS("request");    a unit of work is done
 *     SEAR_BEGIN("query");         these two measure the latency between them,
 *     SEAR_END("query");           and may be in different threads
 */
#ifndef SEAR_H
#define SEAR_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

/* `*known` is null at first, and points to itself if there is no profiler. */
static inline void sear_count(void **known, int kind, const char *name)
{
    void *counter = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (!counter) {
        void *symbol = dlsym(NULL, "_coz_get_counter");
        void *(*find)(int, const char *);
        memcpy(&find, &symbol, sizeof find);
        counter = find ? find(kind, name) : NULL;
        counter = counter ? counter : (void *)known;
        __atomic_store_n(known, counter, __ATOMIC_RELAXED);
    }
    if (counter != (void *)known)
        __atomic_fetch_add((size_t *)counter, 1, __ATOMIC_RELAXED);
}

#define SEAR_COUNT(kind, name)                                                                     \
    do {                                                                                           \
        static void *sear_known;                                                                   \
        sear_count(&sear_known, kind, name);                                                       \
    } while (0)

#define SEAR_PROGRESS(name) SEAR_COUNT(1, name)
#define SEAR_BEGIN(name) SEAR_COUNT(2, name)
#define SEAR_END(name) SEAR_COUNT(3, name)

#endif
