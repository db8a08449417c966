/* Sends profiles to a Grafana Pyroscope server, from a thread of its own. A server that is slow or
 * dead costs some profiles and a bounded amount of memory, and holds nothing else up. */
#pragma once

#include "profile/profile.h"

typedef struct Pusher Pusher;

/* `labels` are NAME=VALUE. It takes the credentials out of the environment, so call it before any
 * command is forked. */
[[nodiscard]] Error *pusher_create(const char *url, const StringList *labels, const char *service,
                                   Pusher **pusher);
[[nodiscard]] Error *pusher_start(Pusher *pusher);

/* Queues its CPU time, for which it changes the profile. */
void pusher_send(Pusher *pusher, Profile *profile);

/* Appends what has gone wrong since the last call. */
void pusher_take_notices(Pusher *pusher, StringList *notices);

/* Gives what is queued a few seconds more. It may be null. */
void pusher_finish(Pusher *pusher, StringList *notices);
