/* A script's maps and programs, in the kernel. */
#pragma once

#include "lang/script.h"

struct bpf_object;

typedef struct Loader {
    Script *script;
    const struct bpf_object *copier; /* for programs that take user stacks */
    VECTOR(int) maps;                /* by id; -1 for one that is not needed */
    Globals *globals;                /* shared with the programs */
    size_t globals_size;
    struct btf *function_types;
} Loader;

/* Makes the maps. On failure it must still be deinitialised. */
[[nodiscard]] Error *loader_init(Loader *loader, Script *script, const struct bpf_object *copier);
void loader_deinit(Loader *loader);

/* What the kernel must be told of where a program will be attached. */
typedef struct Purpose {
    enum bpf_prog_type type;
    uint32_t attach_type, btf_id;
} Purpose;

[[nodiscard]] Error *loader_load(Loader *loader, Program *program, Purpose purpose,
                                 int *descriptor);

/* For a program of sear's own making. A descriptor, or -1 with errno set. */
int loader_load_plain(enum bpf_prog_type type, const struct bpf_insn *code, size_t count);
