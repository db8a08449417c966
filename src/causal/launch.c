#include "causal/launch.h"

#include "kernel/perf_event.h"

#include "sear_runtime.so.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* A sear that was given capabilities would not let its children at its files. It needs none. */
static void become_ordinary(void)
{
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (geteuid() != 0)
        syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0},
                none);
    prctl(PR_SET_DUMPABLE, 1);
}

Error *launch_prepare(Board **board)
{
    become_ordinary();
    struct perf_event_attr idle = perf_event_idle();
    int refusal = perf_event_try(&idle);
    if (refusal)
        return perf_event_error(refusal, "cpu-clock", PERF_SCOPE_USER);
    Bytes image = BYTES(sear_runtime_so);
    int runtime = memfd_create("sear-runtime", MFD_CLOEXEC),
        shared = memfd_create("sear-board", MFD_CLOEXEC);
    if (runtime < 0 || shared < 0 ||
        write(runtime, image.data, image.size) != (ssize_t)image.size ||
        ftruncate(shared, sizeof **board) != 0 ||
        (*board = mmap(NULL, sizeof **board, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0)) ==
            MAP_FAILED)
        return error_system(errno, "cannot set up the memory that is shared with the program");
    const char *others = getenv("LD_PRELOAD");
    AUTO_FREE char *preload = string_format("/proc/%d/fd/%d%s%s", getpid(), runtime,
                                            others ? ":" : "", others ? others : "");
    AUTO_FREE char *path = string_format("/proc/%d/fd/%d", getpid(), shared);
    setenv("LD_PRELOAD", preload, true);
    setenv(BOARD_VARIABLE, path, true);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* Workers that outlive their parent stay in the run. */
    return NULL;
}
