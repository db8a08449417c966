#include "base/channel.h"

void channel_init(Channel *channel)
{
    *channel = (Channel){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

void channel_deinit(Channel *channel)
{
    vector_free(&channel->queue);
}

void channel_send(Channel *channel, void *message)
{
    pthread_mutex_lock(&channel->lock);
    vector_push(&channel->queue, message);
    pthread_mutex_unlock(&channel->lock);
    pthread_cond_signal(&channel->changed);
}

void channel_close(Channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    channel->closed = true;
    pthread_mutex_unlock(&channel->lock);
    pthread_cond_broadcast(&channel->changed);
}

size_t channel_length(Channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    size_t length = channel->queue.count - channel->received;
    pthread_mutex_unlock(&channel->lock);
    return length;
}

static void *take(Channel *channel, bool wait)
{
    pthread_mutex_lock(&channel->lock);
    while (wait && !channel->queue.count && !channel->closed)
        pthread_cond_wait(&channel->changed, &channel->lock);
    void *message = channel->queue.count ? channel->queue.items[channel->received++] : nullptr;
    if (message && channel->received * 2 >= channel->queue.count) {
        channel->queue.count -= channel->received;
        memmove(channel->queue.items, channel->queue.items + channel->received,
                channel->queue.count * sizeof(void *));
        channel->received = 0;
    }
    pthread_mutex_unlock(&channel->lock);
    return message;
}

void *channel_receive(Channel *channel)
{
    return take(channel, true);
}

void *channel_try_receive(Channel *channel)
{
    return take(channel, false);
}
