/* sear's own BPF programs, which are compiled with it and embedded in it. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* Whether this process has the capabilities to try. */
bool bpf_is_permitted();

/* Not yet loaded. Null with errno set on failure. */
struct bpf_object *bpf_open_embedded(Bytes image);

/* The rest are for a loaded object. This gives a program's descriptor. */
int bpf_program_named(const struct bpf_object *object, const char *name);

/* An array's memory, or null with errno set. */
void *bpf_share_map(const struct bpf_object *object, const char *name, size_t size, int protection);

typedef VECTOR(int) BpfLinks;

/* `tracepoint` is null for a program that was loaded for one. False with errno set. */
bool bpf_attach_raw(const struct bpf_object *object, const char *program, const char *tracepoint,
                    BpfLinks *links);
void bpf_links_close(BpfLinks *links);

/* Runs a program on some tasks, or on all. Gives its output to read, or null with errno set. */
FILE *bpf_walk_tasks(const struct bpf_object *object, const char *program, uint32_t pid,
                     uint32_t tid);

/* The same on one process or thread, for a program that writes nothing. */
bool bpf_visit_task(const struct bpf_object *object, const char *program, uint32_t id,
                    bool is_thread);
