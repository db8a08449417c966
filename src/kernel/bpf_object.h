/* sear's own BPF programs, which are compiled with it and embedded in it. */
#pragma once

#include "base/cursor.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* Whether this process has the capabilities to try. */
bool bpf_is_permitted(void);

/* Not yet loaded. Null with errno set on failure. */
struct bpf_object *bpf_open_embedded(Bytes image);
