/* All that the compiler may ask about a machine. Tests answer for one that they make up. */
#pragma once

#include "arch/arch.h"
#include "lang/types.h"

struct btf;

typedef enum ProbeKind {
    PROBE_BEGIN,
    PROBE_END,
    PROBE_TRACEPOINT,
    PROBE_RAW_TRACEPOINT,
    PROBE_KPROBE,
    PROBE_KRETPROBE,
    PROBE_FENTRY,
    PROBE_FEXIT,
    PROBE_UPROBE,
    PROBE_URETPROBE,
    PROBE_USDT,
    PROBE_PROFILE,
    PROBE_INTERVAL,
    PROBE_SOFTWARE,
    PROBE_HARDWARE,
    PROBE_KIND_COUNT,
} ProbeKind;

/* What a probe's code mentions. That decides how cheaply it can be attached. */
enum {
    USES_ARGS = 1,
    USES_NAMES = 2, /* probe or func */
    USES_KERNEL_STACK = 4,
    USES_USER_STACK = 8,
    USES_ADDRESSES = 16, /* of a program's symbols */
    USES_CALLBACKS = 32,
    USES_FUNCTION = 64,
    USES_ARGUMENT_ARRAY = 128, /* a field called args, as raw_syscalls has */
};

enum { MOST_PROBE_PARTS = 3 };

/* A probe as it was written, perhaps with wildcards. */
typedef struct ProbeName {
    ProbeKind kind;
    const char *provider; /* in full, but in the spelling that was used: kfunc or fentry */
    const char *parts[MOST_PROBE_PARTS];
    size_t part_count;
    Span span;
    struct ProbeName *next;
} ProbeName;

typedef enum ArgumentKind {
    ARGUMENT_IN_CONTEXT,
    ARGUMENT_TYPED_BY_KERNEL, /* there too, but the verifier would allow no arithmetic on it */
    ARGUMENT_POINTED_AT,      /* at `number` past a pointer in the context */
    ARGUMENT_OF_CALL,         /* in the thread's saved register of that `number` */
    ARGUMENT_CONSTANT,
    ARGUMENT_DYNAMIC_STRING, /* a tracepoint's __data_loc */
    ARGUMENT_UNREADABLE,
} ArgumentKind;

typedef struct Argument {
    const char *name;
    ArgumentKind kind;
    uint32_t offset; /* in the program's context */
    int64_t number;
    uint32_t index_offset, index_scale; /* a register that adds to the address, unless 0 */
    uint32_t size;
    bool is_signed;
    /* Its type is the first of these that it has. Finding one can be slow, and is put off. */
    Type *type;
    uint32_t btf_id;
    const char *declaration; /* in C, without the name */
    struct Argument *next;
} Argument;

/* How the kernel calls a program. */
typedef enum Hook {
    HOOK_NONE, /* sear runs it */
    HOOK_TRACEPOINT,
    HOOK_RAW_TRACEPOINT,
    HOOK_CALL_ENTRY, /* one system call, picked out of the raw tracepoint for all */
    HOOK_CALL_EXIT,
    HOOK_KPROBE,
    HOOK_TRAMPOLINE,
    HOOK_UPROBE,
    HOOK_COUNTER,
} Hook;

/* One place to attach to. */
typedef struct Point {
    const ProbeName *origin;
    const char *name;     /* what `probe` gives */
    const char *function; /* what `func` gives; or a tracepoint's own name */
    const char *remark;   /* a warning to give, or null */
    Hook hook;
    bool is_dispatched; /* a system call's program is run only for it, and need not check */
    Argument *arguments, *result;
    uint64_t id;     /* of a tracepoint, a system call, a function in BTF, or a counter's event */
    uint64_t offset; /* into a kernel function, or into a file */
    const char *path;
    uint64_t elf_address, semaphore_offset;
    uint32_t counter_type;
    uint64_t period;
    struct Point *next;
} Point;

typedef struct World World;

struct World {
    const Arch *arch;
    bool has_cookies;        /* so one program can tell its points apart */
    bool has_task_registers; /* which a program can load from, with no helper for each */
    uint32_t cpu_count;
    uint64_t pid_space_inode; /* 0 in the machine's first pid namespace */

    /* Gives a list, in the source's arena. Finding nothing is an error whose number is ENOENT. */
    Error *(*find_points)(World *world, Source *source, const ProbeName *name, unsigned uses,
                          Point **points);
    /* The kernel's types and then its modules', or null past the last. */
    const struct btf *(*kernel_types)(World *world, size_t index);
    /* A struct or union that a probed program describes, or null. */
    Type *(*program_type)(World *world, Source *source, const char *name, bool is_union);
    Error *(*kernel_address)(World *world, const char *symbol, uint64_t *address);
    Error *(*elf_address)(World *world, const char *path, const char *symbol, uint64_t *address,
                          uint64_t *size);
    Error *(*cgroup_id)(World *world, const char *path, uint64_t *id);
};

/* Splits a probe's name, and knows the short forms. With `is_partial`, parts may be missing. */
[[nodiscard]] Error *probe_name_parse(Source *source, const char *text, bool is_partial,
                                      ProbeName *name);
const char *probe_kind_name(ProbeKind kind);

static inline bool probe_is_on_return(ProbeKind kind)
{
    return kind == PROBE_KRETPROBE || kind == PROBE_FEXIT || kind == PROBE_URETPROBE;
}
