/* A runtime that runs routine A for 0.3 s, overwrites it with B, and runs that for 0.1 s. Each
 * calls back into C. Usage: toy_jit none|map|late|dump|cycles|cut|long [SECONDS_TO_WAIT_FIRST]
 * "toy_jit loop" runs a loop of x86-64 code instead, and writes a jitdump. */
#include "spin.h"
#include <stdint.h>
#include <sys/mman.h>

#ifdef __x86_64__ /* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const char routine[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
#else /* stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret */
static const char routine[] =
    "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6";
#endif

static FILE *map, *dump;

FRAME static void for_a(void)
{
    SPIN(0.3);
}
FRAME static void for_b(void)
{
    SPIN(0.1);
}

static void open_dump(int uses_cycles)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    uint32_t header[10] = {0x4a695444, 1, sizeof header, 0, 0, getpid(), 0, 0, uses_cycles};
    fwrite(header, sizeof header, 1, dump);
    fflush(dump);
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
}

static void announce(char *code, const char *name, size_t length)
{
    if (map)
        fprintf(map, "%lx %zx %s\n", (unsigned long)code, length, name);
    if (dump) {
        uint64_t size = 56 + strlen(name) + 1 + length;
        uint64_t load[] = {
            size << 32, wall_seconds() * 1e9, 0, (uintptr_t)code, (uintptr_t)code, length, 0};
        fwrite(load, sizeof load, 1, dump);
        fwrite(name, strlen(name) + 1, 1, dump);
        fwrite(code, length, 1, dump);
    }
    fflush(NULL);
}

/* mov $0x100000,%ecx; 1: dec %ecx; jnz 1b; ret */
static void run_loop(char *code)
{
    memcpy(code, "\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\xc3", 10);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    open_dump(0);
    announce(code, "spinning", 10);
    REPEAT_FOR(0.1)
        ((void (*)(void))code)();
    exit(0);
}

static void open_map(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    map = fopen(path, "w");
}

FRAME int main(int argc, char **argv)
{
    printf("%d\n", getpid());
    if (!strcmp(argv[1], "map"))
        open_map();
    if (!strcmp(argv[1], "dump") || !strcmp(argv[1], "cycles") || !strcmp(argv[1], "cut") ||
        !strcmp(argv[1], "long"))
        open_dump(!strcmp(argv[1], "cycles"));
    char *code =
        mmap((void *)0x10000000, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!strcmp(argv[1], "loop"))
        run_loop(code);
    memcpy(code, routine, sizeof routine);
    __builtin___clear_cache(code, code + sizeof routine);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    void (*run)(void (*)(void)) = (void (*)(void (*)(void)))code;

    announce(code, "stage 1; a", sizeof routine);
    run(for_a);
    mprotect(code + 4096, 4096, PROT_READ | PROT_EXEC); /* The kernel reports both pages anew. */
    usleep(argc > 2 ? atof(argv[2]) * 1e6 : 0);
    static char long_name[5001];
    announce(code, strcmp(argv[1], "long") ? "stage 2" : memset(long_name, 'x', 5000),
             sizeof routine);
    run(for_b);

    if (!strcmp(argv[1], "late")) {
        open_map();
        announce(code, "at exit", sizeof routine);
    }
    if (map)
        fprintf(map, "%lx 8 half-writ", (unsigned long)code);
    if (!strcmp(argv[1], "cut"))
        fwrite((uint32_t[]){0, 500, 1, 2, 3, 4}, 24, 1, dump);
    return 0;
}
