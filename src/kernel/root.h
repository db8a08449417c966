/* Opening files that a target names.
 *
 * Paths in mappings and debug sections belong to the target's own root directory, and the target
 * chose them. So they are resolved inside that root, and only regular files are ever opened. */
#pragma once

#include "base/map.h"
#include "base/vector.h"

#include <fcntl.h>

/* A directory descriptor, or this for sear's own root. */
enum { OWN_ROOT = AT_FDCWD };

/* A descriptor to read from, or -1 with errno set. `flags` may hold O_NOFOLLOW. */
int root_open_file(int root, const char *path, int flags);

/* Keeps each distinct root open, so that its files can be found after its processes are gone. */
typedef struct RootSet {
    Map by_identity;
} RootSet;

/* The set owns the result. OWN_ROOT when the task shares sear's, or cannot be looked at. */
int root_set_of_task(RootSet *roots, uint32_t tid);

/* A root's /tmp, held open apart: it is often a mount of its own, which would go with its
 * namespace. OWN_ROOT for OWN_ROOT, and -1 if there is none. */
int root_set_temporary_files(RootSet *roots, int root);

/* Hands over each of its descriptors that is not a key of `needed`. */
void root_set_take_others(RootSet *roots, const Map *needed, IdList *others);

void root_set_deinit(RootSet *roots);
