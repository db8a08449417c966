#include "causal/launch.h"

#include "kernel/perf_event.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>

static const uint8_t runtime_image[] = {
#embed "runtime.elf"
};

/* A sear that was given capabilities would not let its children at its files. It needs none. */
static void become_ordinary()
{
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
    if (geteuid() != 0)
        syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0},
                none);
    prctl(PR_SET_DUMPABLE, 1);
}

/* The path stays in the environment of a program that outlives sear, and anybody's process may
 * then get sear's pid. Only root could follow a link of theirs, so root's cannot be guessed. */
static char *path_to_preload(int file)
{
    uint16_t chance = 0;
    TEMP_FAILURE_RETRY(getrandom(&chance, sizeof chance, 0));
    size_t size = (size_t)getpagesize() * (1 + chance % 4096U);
    uintptr_t start = (uintptr_t)mmap(nullptr, size, PROT_NONE, MAP_SHARED, file, 0);
    char *path = string_format("/proc/%d/map_files/%lx-%lx", getpid(), start, start + size);
    AUTO_CLOSE int same = open(path, O_RDONLY | O_CLOEXEC);
    if (same >= 0)
        return path;
    free(path);
    return string_format("/proc/%d/fd/%d", getpid(), file);
}

Error *launch_prepare(Board **board)
{
    become_ordinary();
    struct perf_event_attr idle = perf_event_idle();
    int refusal = perf_event_try(&idle);
    if (refusal)
        return perf_event_error(refusal, "cpu-clock", PERF_SCOPE_USER);
    Bytes image = ARRAY_BYTES(runtime_image);
    int runtime = memfd_create("sear-runtime", MFD_CLOEXEC),
        shared = memfd_create("sear-board", MFD_CLOEXEC);
    if (runtime < 0 || shared < 0 ||
        write(runtime, image.data, image.size) != (ssize_t)image.size ||
        ftruncate(shared, sizeof **board) != 0 ||
        (*board = mmap(nullptr, sizeof **board, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0)) ==
            MAP_FAILED)
        return error_system(errno, "cannot set up the memory that is shared with the program");
    const char *others = getenv("LD_PRELOAD");
    AUTO_FREE char *own = path_to_preload(runtime);
    AUTO_FREE char *preload = string_format("%s%s%s", own, others ? ":" : "", others ? others : "");
    AUTO_FREE char *path = string_format("/proc/%d/fd/%d", getpid(), shared);
    setenv("LD_PRELOAD", preload, true);
    setenv(BOARD_VARIABLE, path, true);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* Workers that outlive their parent stay in the run. */
    return nullptr;
}
