/* Puts probes on a target, in whichever way is permitted and affordable.
 *
 * Threads get a probe each, on each CPU, which the kernel passes on to whatever they start. That
 * needs no privilege and disturbs nobody else, but costs descriptors. Past a limit, and with the
 * privilege, whole CPUs are sampled and the other processes' samples are thrown away. */
#pragma once

#include "capture/probes.h"

typedef struct Attachment {
    VECTOR(int) cgroups; /* their descriptors */
    bool may_have_twins; /* a thread that appeared meanwhile may be both probed and inheriting */
    bool sees_strangers; /* whole CPUs are sampled for a target that is less than that */
} Attachment;

/* On failure it must still be deinitialised. */
[[nodiscard]] Error *attachment_init(Attachment *attachment, const Target *target, Probes *probes,
                                     StringList *notices);
void attachment_deinit(Attachment *attachment);
