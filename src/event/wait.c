#include "event/wait.h"

#include "base/memory.h"

#include <sys/stat.h>
#include <sys/syscall.h>

const char *const wait_class_names[WAIT_CLASS_COUNT] = {
    [WAIT_LOCK] = "[lock]",
    [WAIT_GIL] = "[GIL]",
    [WAIT_SLEEP] = "[sleep]",
    [WAIT_DISK] = "[disk]",
    [WAIT_NETWORK] = "[network]",
    [WAIT_PIPE] = "[pipe]",
    [WAIT_POLL] = "[poll]",
    [WAIT_CHILD] = "[child]",
    [WAIT_PAGE_FAULT] = "[page fault]",
    [WAIT_OTHER] = "[other]",
    [WAIT_UNSEEN] = "[blocked, cause not seen]",
    [WAIT_FOR_CPU] = "[waiting for a CPU]",
    [WAIT_PREEMPTED] = "[waiting for a CPU, after preemption]",
};

enum { BY_DESCRIPTOR = WAIT_CLASS_COUNT, BY_FIRST_COUNT, BY_SECOND_COUNT };

#define CALL(name, class) [SYS_##name] = (class) + 1

/* clang-format off */
static const uint8_t class_plus_one[] = {
    CALL(futex, WAIT_LOCK), CALL(futex_waitv, WAIT_LOCK), CALL(flock, WAIT_LOCK),
    CALL(fcntl, WAIT_LOCK), CALL(semop, WAIT_LOCK), CALL(semtimedop, WAIT_LOCK),
    CALL(nanosleep, WAIT_SLEEP), CALL(clock_nanosleep, WAIT_SLEEP),
    CALL(rt_sigsuspend, WAIT_SLEEP), CALL(rt_sigtimedwait, WAIT_SLEEP),
    CALL(fsync, WAIT_DISK), CALL(fdatasync, WAIT_DISK), CALL(sync, WAIT_DISK),
    CALL(syncfs, WAIT_DISK), CALL(sync_file_range, WAIT_DISK), CALL(msync, WAIT_DISK),
    CALL(fallocate, WAIT_DISK), CALL(ftruncate, WAIT_DISK), CALL(getdents64, WAIT_DISK),
    CALL(io_getevents, WAIT_DISK), CALL(io_pgetevents, WAIT_DISK),
    CALL(accept, WAIT_NETWORK), CALL(accept4, WAIT_NETWORK), CALL(connect, WAIT_NETWORK),
    CALL(recvfrom, WAIT_NETWORK), CALL(recvmsg, WAIT_NETWORK), CALL(recvmmsg, WAIT_NETWORK),
    CALL(sendto, WAIT_NETWORK), CALL(sendmsg, WAIT_NETWORK), CALL(sendmmsg, WAIT_NETWORK),
    CALL(read, BY_DESCRIPTOR), CALL(readv, BY_DESCRIPTOR), CALL(pread64, BY_DESCRIPTOR),
    CALL(preadv, BY_DESCRIPTOR), CALL(preadv2, BY_DESCRIPTOR), CALL(write, BY_DESCRIPTOR),
    CALL(writev, BY_DESCRIPTOR), CALL(pwrite64, BY_DESCRIPTOR), CALL(pwritev, BY_DESCRIPTOR),
    CALL(pwritev2, BY_DESCRIPTOR), CALL(sendfile, BY_DESCRIPTOR), CALL(splice, BY_DESCRIPTOR),
    CALL(copy_file_range, BY_DESCRIPTOR), CALL(tee, WAIT_PIPE), CALL(vmsplice, WAIT_PIPE),
    CALL(pselect6, BY_FIRST_COUNT), CALL(ppoll, BY_SECOND_COUNT), CALL(epoll_pwait, WAIT_POLL),
    CALL(epoll_pwait2, WAIT_POLL), CALL(io_uring_enter, WAIT_POLL),
    CALL(wait4, WAIT_CHILD), CALL(waitid, WAIT_CHILD), CALL(clone, WAIT_CHILD),
    CALL(clone3, WAIT_CHILD),
#ifdef __x86_64__
    CALL(pause, WAIT_SLEEP), CALL(select, BY_FIRST_COUNT), CALL(poll, BY_SECOND_COUNT),
    CALL(epoll_wait, WAIT_POLL), CALL(vfork, WAIT_CHILD),
#endif
};
/* clang-format on */

static WaitClass class_of_file(uint32_t mode)
{
    return S_ISFIFO(mode)                   ? WAIT_PIPE
           : S_ISSOCK(mode)                 ? WAIT_NETWORK
           : S_ISREG(mode) || S_ISBLK(mode) ? WAIT_DISK
                                            : WAIT_OTHER;
}

WaitClass wait_classify(const WaitCause *cause)
{
    if (cause->system_call < 0)
        return cause->is_uninterruptible ? WAIT_PAGE_FAULT : WAIT_OTHER;
    if (cause->awaits_device)
        return WAIT_DISK;
    /* A 32-bit program numbers its calls differently. */
    int class = !cause->is_32_bit && cause->system_call < (int64_t)LENGTH(class_plus_one)
                    ? class_plus_one[cause->system_call] - 1
                    : -1;
    if (class == BY_FIRST_COUNT || class == BY_SECOND_COUNT) /* With no descriptors, it naps. */
        return (uint32_t)cause->arguments[class == BY_SECOND_COUNT] ? WAIT_POLL : WAIT_SLEEP;
    return class == BY_DESCRIPTOR ? class_of_file(cause->file_mode)
           : class < 0            ? WAIT_OTHER
                                  : (WaitClass)class;
}
