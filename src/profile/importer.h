/* Copies samples from one profile into another, with just the rows that they need. */
#pragma once

#include "profile/profile.h"

typedef struct Importer {
    Profile *into;
    const Profile *from;
    /* Each table's new ids by old id, or 0 until they are needed. */
    uint32_t *strings, *modules, *functions, *locations, *frames, *stacks, *threads, *labels,
        *branches, *events;
    IdList pending;
    bool repeats_chains; /* adds each without looking for its twin, which is far quicker */
} Importer;

/* The events are copied at once. Every chain of labels will be added to `origin`, which may be 0.
 */
void importer_init(Importer *importer, Profile *into, const Profile *from, LabelId origin);
void importer_add_sample(Importer *importer, const Sample *sample);

/* Copies the threads' measures, and the notes and code of whatever has been copied. */
void importer_finish(Importer *importer);

/* All three in one, for a random share of the samples. */
void importer_copy_share(Profile *into, const Profile *from, double share);
