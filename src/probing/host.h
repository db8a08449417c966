/* The machine that sear runs on, as the compiler asks about it. Nothing is read until it is asked
 * for: most one-liners need neither the kernel's types nor its symbols. */
#pragma once

#include "lang/world.h"
#include "object/binary.h"

#include <fnmatch.h>

/* A program or library that has probes in it. */
typedef struct ProbedFile {
    Binary *binary;
    const char *stable_path; /* leads to this very file, whatever becomes of its name */
    int descriptor;
    struct ProgramTypes *types;
} ProbedFile;

typedef struct Host {
    World world;
    uint32_t pid;        /* of -p, or 0 */
    const char *command; /* the program of -c, or null */
    const DebugSearch *search;
    bool is_listing; /* aliases are wanted, and a probe's parts may be left out */

    VECTOR(struct btf *) kernel_types;
    bool has_tried_kernel, has_tried_modules;
    VECTOR(ProbedFile *) files;
    size_t call_points[2]; /* so far, on entry and on exit */
    Map kernel_addresses;  /* by a hash of the name */
} Host;

/* Set the fields above `kernel_types` first, and zero the rest. */
void host_init(Host *host);
void host_deinit(Host *host);

/* The whole path of a program, as a new string; or null. */
char *host_find_program(const char *name);

/* The rest is for the files that find points. */

typedef struct Search {
    Host *host;
    Source *source;
    const ProbeName *name;
    unsigned uses;
    Point **last;
    size_t count;
    Spelling spelling; /* for when nothing is found */
} Search;

/* Its name is the provider's, a colon, and then what is formatted. */
PRINTF_LIKE(3) Point *search_add(Search *search, Hook hook, const char *format, ...);
void search_add_argument(Search *search, Point *point, Argument argument);

/* A part of the probe's name, counted from its end; "*" for one that was left out or is empty. */
const char *search_part(const Search *search, size_t from_end);

static inline bool has_wildcard(const char *pattern)
{
    return strpbrk(pattern, "*?");
}

static inline bool matches(const char *pattern, const char *name)
{
    return has_wildcard(pattern) ? fnmatch(pattern, name, 0) == 0 : string_equals(pattern, name);
}

[[nodiscard]] Error *find_tracepoints(Search *search);
[[nodiscard]] Error *find_raw_tracepoints(Search *search);
[[nodiscard]] Error *find_kprobes(Search *search);
[[nodiscard]] Error *find_trampolines(Search *search);
[[nodiscard]] Error *find_timers(Search *search);
[[nodiscard]] Error *find_counters(Search *search);
[[nodiscard]] Error *find_uprobes(Search *search);
[[nodiscard]] Error *find_usdt(Search *search);

/* Calls `visit` with each file that a probe's path means. */
[[nodiscard]] Error *search_files(Search *search, const char *path,
                                  Error *(*visit)(Search *search, ProbedFile *file,
                                                  const char *shown));
[[nodiscard]] Error *probed_file_symbol(ProbedFile *file, const char *name, uint64_t *address,
                                        uint64_t *size);

/* False if no code or data of the file is loaded there. */
bool probed_file_offset(const ProbedFile *file, uint64_t elf_address, uint64_t *offset);
