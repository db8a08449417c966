/* Threads with names, so that sear is easy to profile with sear. */
#pragma once

#include "base/error.h"

#include <pthread.h>

[[nodiscard]] static inline Error *thread_start(pthread_t *thread, const char *name,
                                                void *(*run)(void *), void *context)
{
    int number = pthread_create(thread, nullptr, run, context);
    if (number) {
        *thread = 0;
        return error_system(number, "cannot start the thread %s", name);
    }
    pthread_setname_np(*thread, name);
    return nullptr;
}

/* Does nothing for a thread that was never started, or has been joined. */
static inline void thread_join(pthread_t *thread)
{
    if (*thread)
        pthread_join(*thread, nullptr);
    *thread = 0;
}

/* A short time slice lets this thread run as soon as it wakes, though every CPU is busy. That
 * needs no privilege, and is ignored before Linux 6.12. */
void thread_ask_for_prompt_wakeups();

/* Where it is permitted, gives this thread the share of a hundred others, so that a target with
 * thousands of busy threads cannot starve it. A sear that was started with nice stays as it is. */
void thread_ask_for_priority();
