/* Control groups, and the containers that are built from them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* The directory, as a new string, of a cgroup given by its path in the hierarchy or on disk. */
[[nodiscard]] Error *cgroup_find(const char *name, char **directory);

/* The other way round, as a new string. */
char *cgroup_name(const char *directory);

/* The directory of the one that a process is in, as a new string; or null. */
char *cgroup_of_process(uint32_t pid);

/* For how long its limit on CPU time, or an ancestor's, has held it back so far. */
uint64_t cgroup_throttled_ns(const char *directory);

/* The path of the version 2 cgroup with that id, as a new string; or null. */
char *cgroup_with_id(uint64_t id);

/* Appends the processes in it and below it. */
void cgroup_processes(const char *directory, IdList *pids);

/* Finds a container by a prefix of its id, or by any process in it. Appends its cgroup's directory;
 * or its processes, if it has namespaces but no cgroup of its own. */
[[nodiscard]] Error *container_find(const char *id_or_pid, StringList *directories, IdList *pids);
