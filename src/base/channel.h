/* An unbounded queue of pointers between threads. Sending never waits for the receiver. */
#pragma once

#include "base/vector.h"

#include <pthread.h>

typedef struct Channel {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    VECTOR(void *) queue;
    size_t received;
    bool closed;
} Channel;

void channel_init(Channel *channel);
void channel_deinit(Channel *channel);
void channel_send(Channel *channel, void *message);
void channel_close(Channel *channel);
size_t channel_length(Channel *channel);

/* Waits for a message. Null once the channel is closed and empty. */
void *channel_receive(Channel *channel);

/* Null if no message is waiting. */
void *channel_try_receive(Channel *channel);
