/* The calls by which threads block and wake each other. All of them take integers or pointers, so
 * one shape of function can pass any of them on. */
#include "runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#define PARAMETERS                                                                                 \
    long a, long b, long c, [[maybe_unused]] long d, [[maybe_unused]] long e,                      \
        [[maybe_unused]] long f
#define ARGUMENTS a, b, c, d, e, f

typedef long Function(PARAMETERS);

typedef struct Real {
    const char *name;
    Function *function;
} Real;

#define REAL(name)                                                                                 \
    static Real real_##name##_                                                                     \
        __attribute__((used, section("sear_reals"), aligned(8))) = {#name, nullptr}
extern Real __start_sear_reals[],
    __stop_sear_reals[]; /* NOLINT(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

long (*real_syscall)(long number, ...);

/* Once, as the library starts; or sooner, if another's constructor calls a wrapper first. */
void wrappers_bind()
{
    int former_errno = errno;
    real_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    for (Real *real = __start_sear_reals; real < __stop_sear_reals; real++)
        real->function = (Function *)dlsym(RTLD_NEXT, real->name);
    errno = former_errno;
}

static inline Function *bound(const Real *real)
{
    if (!real->function)
        wrappers_bind();
    return real->function;
}

/* The body that follows has the C library's function as `real`. */
#define WRAP(name, ...)                                                                            \
    REAL(name);                                                                                    \
    EXPORTED long wrap_##name(PARAMETERS) __asm__(#name);                                          \
    long wrap_##name(PARAMETERS)                                                                   \
    {                                                                                              \
        Function *real = bound(&real_##name##_);                                                   \
        __VA_ARGS__                                                                                \
    }

#define WAKES(name) WRAP(name, delays_pay(); return real(ARGUMENTS);)

static inline long resume(long result, bool was_woken)
{
    delays_resume(was_woken ? atomic_load_explicit(&board->delay_ns, memory_order_relaxed) : 0);
    delays_pay();
    return result;
}

/* Only another thread or process ends these, unless they fail with `failure`, as by a timeout. */
#define AWAITS(name, failure)                                                                      \
    WRAP(name, delays_pay(); long result = real(ARGUMENTS);                                        \
         return resume(result, (int)result != (failure));)

#define WAITS(name, kind, known_ns)                                                                \
    WRAP(name, OpenWait wait = {kind, (int)a, known_ns, (uintptr_t)__builtin_return_address(0),    \
                                (uintptr_t)__builtin_dwarf_cfa(),                                  \
                                .fp = *(uintptr_t *)__builtin_frame_address(0)};                   \
         wait_begin(&wait); long result = real(ARGUMENTS); wait_end(&wait, result);                \
         return result;)

#define SLEEPS(name, known_ns) WAITS(name, WAIT_ON_TIMER_OR_DISK, known_ns)
#define STORES(name) SLEEPS(name, 0)
#define MOVES(name) WAITS(name, WAIT_ON_DESCRIPTOR, 0)
#define POLLS(name) WAITS(name, WAIT_ON_MANY, 0)

/* A long sleep is likely to be cut short, so it is not paid for in advance. */
static uint64_t nap_ns(uint64_t ns)
{
    return ns <= NS_PER_SECOND / 4 ? ns : 1;
}

static uint64_t length_of(long time)
{
    return time ? nap_ns(timespec_ns(*(const struct timespec *)time)) : 0;
}

/* clang-format off */
WAKES(pthread_mutex_unlock) WAKES(pthread_rwlock_unlock) WAKES(pthread_spin_unlock)
WAKES(pthread_cond_signal) WAKES(pthread_cond_broadcast) WAKES(sem_post) WAKES(sched_yield)
WAKES(mtx_unlock) WAKES(cnd_signal) WAKES(cnd_broadcast) WAKES(pthread_kill) WAKES(kill)

AWAITS(pthread_mutex_lock, ETIMEDOUT) AWAITS(pthread_mutex_timedlock, ETIMEDOUT)
AWAITS(pthread_mutex_clocklock, ETIMEDOUT) AWAITS(pthread_spin_lock, ETIMEDOUT)
AWAITS(pthread_rwlock_rdlock, ETIMEDOUT) AWAITS(pthread_rwlock_wrlock, ETIMEDOUT)
AWAITS(pthread_cond_wait, ETIMEDOUT) AWAITS(pthread_cond_timedwait, ETIMEDOUT)
AWAITS(pthread_cond_clockwait, ETIMEDOUT) AWAITS(pthread_barrier_wait, ETIMEDOUT)
AWAITS(pthread_join, ETIMEDOUT) AWAITS(pthread_timedjoin_np, ETIMEDOUT)
AWAITS(mtx_lock, -1) AWAITS(cnd_wait, -1)
AWAITS(sem_wait, -1) AWAITS(sem_timedwait, -1) AWAITS(sem_clockwait, -1)
AWAITS(semop, -1) AWAITS(semtimedop, -1) AWAITS(flock, -1)
AWAITS(msgsnd, -1) AWAITS(msgrcv, -1) AWAITS(mq_send, -1) AWAITS(mq_receive, -1)
AWAITS(wait, -1) AWAITS(waitpid, 0) AWAITS(wait3, 0) AWAITS(wait4, 0) AWAITS(waitid, -1)

SLEEPS(nanosleep, length_of(a)) SLEEPS(thrd_sleep, length_of(a))
SLEEPS(clock_nanosleep, (int)b ? 0 : length_of(c))
SLEEPS(usleep, nap_ns((uint32_t)a * UINT64_C(1000))) SLEEPS(sleep, 1)
STORES(fsync) STORES(fdatasync) STORES(sync_file_range) STORES(syncfs) STORES(msync)

MOVES(read) MOVES(__read_chk) MOVES(readv) MOVES(pread) MOVES(pread64)
MOVES(__pread_chk) MOVES(__pread64_chk) MOVES(preadv) MOVES(preadv64)
MOVES(pwrite) MOVES(pwrite64) MOVES(pwritev) MOVES(pwritev64)
MOVES(accept) MOVES(accept4)
MOVES(recv) MOVES(__recv_chk) MOVES(recvfrom) MOVES(__recvfrom_chk) MOVES(recvmsg) MOVES(recvmmsg)
MOVES(write) MOVES(writev) MOVES(send) MOVES(sendto) MOVES(sendmsg) MOVES(sendmmsg)
MOVES(sendfile) MOVES(sendfile64) MOVES(splice) MOVES(connect) MOVES(shutdown)
MOVES(eventfd_read) MOVES(eventfd_write)

POLLS(poll) POLLS(__poll_chk) POLLS(ppoll) POLLS(__ppoll_chk) POLLS(select) POLLS(pselect)
POLLS(epoll_wait) POLLS(epoll_pwait) POLLS(epoll_pwait2)

WRAP(close, delays_pay_and_tell(); wait_note_timer((int)a, false); return real(ARGUMENTS);)
WRAP(timerfd_create, long timer = real(ARGUMENTS); wait_note_timer((int)timer, true); return timer;)
WRAP(_exit, delays_pay_and_tell(); return real(ARGUMENTS);)

/* The program can neither block the sampling signal nor take it over. */
static long with_signal_unblocked(Function *real, long how, long set, long former)
{
    sigset_t rest;
    if (set && (int)how != SIG_UNBLOCK) {
        rest = *(const sigset_t *)set;
        sigdelset(&rest, SAMPLE_SIGNAL);
        set = (long)&rest;
    }
    return real(how, set, former, 0, 0, 0);
}

/* Go asks for its handlers to run on another stack, since its own have no room. So must ours. */
static long with_handler_kept(Function *real, long number, long wanted, long former)
{
    struct sigaction ours;
    if (wanted && (int)number == SAMPLE_SIGNAL && board->process_count && !own.is_busy) {
        real(number, 0, (long)&ours, 0, 0, 0);
        ours.sa_flags |= ((const struct sigaction *)wanted)->sa_flags & SA_ONSTACK;
        wanted = (long)&ours;
    }
    return real(number, wanted, former, 0, 0, 0);
}

#define HANDLES(name) \
    WRAP(name, return (int)a == SAMPLE_SIGNAL && board->process_count ? 0 : real(ARGUMENTS);)

WRAP(pthread_sigmask, return with_signal_unblocked(real, a, b, c);)
WRAP(sigprocmask, return with_signal_unblocked(real, a, b, c);)
WRAP(sigaction, return with_handler_kept(real, a, b, c);)
HANDLES(signal) HANDLES(bsd_signal) HANDLES(sysv_signal) HANDLES(__sysv_signal)

/* Rust's locks, and C++'s atomic waits, call futex through this. */
EXPORTED long wrap_syscall(long number, PARAMETERS) __asm__("syscall");
/* clang-format on */
long wrap_syscall(long number, PARAMETERS)
{
    if (!real_syscall)
        wrappers_bind();
    if (number != SYS_futex)
        return real_syscall(number, ARGUMENTS);
    delays_pay();
    long result = real_syscall(number, ARGUMENTS);
    int command = (int)b & FUTEX_CMD_MASK;
    return resume(result, !result && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ||
                                      command == FUTEX_LOCK_PI));
}
