/* sear's own BPF programs, which are compiled with it and embedded in it. */
#pragma once

#include "base/cursor.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* Whether this process has the capabilities to try. */
bool bpf_is_permitted(void);

/* Not yet loaded. Null with errno set on failure. */
struct bpf_object *bpf_open_embedded(Bytes image);

/* The rest are for a loaded object. This gives a program's descriptor. */
int bpf_program_named(const struct bpf_object *object, const char *name);

/* An array's memory, or null with errno set. */
void *bpf_share_map(const struct bpf_object *object, const char *name, size_t size, int protection);
