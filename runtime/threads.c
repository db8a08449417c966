/* Starts sampling in each process and thread, and takes their samples. */
#include "runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <threads.h>

enum {
    MOST_STARTING = 256,
    GREETING_PAUSE_NS = 100000,
    USUAL_STACK_SIZE = 2 << 20,
    LARGEST_STACK = 1 << 30
};

thread_local OwnThread own __attribute__((tls_model("initial-exec")));

static Board no_board;
Board *board = &no_board;

static uint32_t no_process;
uint32_t *process_id = &no_process;

static pthread_key_t exit_key;
static size_t main_stack_size;

/* Ends its event. The code that was interrupted may be about to read it, so zeros stay there. */
static void blank_ring(void *ring, size_t pages)
{
    if (ring)
        real_syscall(SYS_mmap, ring, pages * (size_t)getpagesize(), (long)PROT_READ,
                     (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED), -1L, 0L);
}

static void take_sample(int, siginfo_t *info, void *context)
{
    if (own.is_busy || !own.sampler || own.pid != *process_id)
        return;
    own.is_busy = true;
    int former_errno = errno;
    if (!board_is_tended(board)) {
        blank_ring(own.sampler, 1);
        blank_ring(own.switches, 2);
        errno = former_errno;
        own.is_busy = false;
        return;
    }
    const Arch *arch = arch_native();
    const char *frame = arch->has_link_register ? (void *)info : context;
    Registers registers;
    registers.known = 0;
    for (unsigned i = 0; i < REGISTER_COUNT && arch->signal_offsets[i]; i++) {
        memcpy(&registers.value[i], frame + arch->signal_offsets[i], sizeof *registers.value);
        registers.known |= register_bit(i);
    }
    int32_t site = site_of(&registers, true);
    uint64_t ns = SAMPLE_PERIOD_NS - own.spent_ns % SAMPLE_PERIOD_NS;
    board->sampled_ns += ns;
    *(site < 0 ? &board->unplaced_ns : &board->site_ns[site]) += ns;
    delays_earn(delays_saving(site, ns));
    errno = former_errno;
    own.is_busy = false;
    own.spun_ns = 0;
    delays_pay();
    own.spent_ns = own.spun_ns;
}

/* The mapping keeps the event alive, so the program is left with no descriptor of ours. A sample
 * comes only in user space, so its signal never interrupts a system call. */
static void *open_event(struct perf_event_attr attr, size_t pages)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.size = sizeof attr;
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.exclude_kernel = attr.exclude_hv = attr.use_clockid = true;
    attr.clockid = CLOCK_MONOTONIC;
    int event = (int)real_syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    void *memory =
        event < 0 ? MAP_FAILED
                  : mmap(nullptr, pages * (size_t)getpagesize(), PROT_READ, MAP_SHARED, event, 0);
    if (memory == MAP_FAILED) {
        board->unsampled_errno = (uint32_t)errno;
    } else if (attr.sample_period) {
        fcntl(event, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, gettid()});
        fcntl(event, F_SETSIG, SAMPLE_SIGNAL);
        fcntl(event, F_SETFL, O_ASYNC);
    }
    if (event >= 0)
        real_syscall(SYS_close, event);
    return memory == MAP_FAILED ? nullptr : memory;
}

/* In a pid namespace of its own it has another id, but /proc is sear's, or it would not be here. */
static void note_process_id()
{
    char name[16] = "";
    if (!*process_id)
        *process_id = readlink("/proc/self", name, sizeof name - 1) > 0
                          ? (uint32_t)strtoul(name, nullptr, 10)
                          : (uint32_t)getpid();
}

/* Switches have an event of their own, since a signal for one would wake the thread again. */
static void start_sampling()
{
    if (!board_is_tended(board))
        return;
    int former_errno = errno;
    note_process_id();
    own.switches = own.sampler = nullptr;
    own.pid = *process_id;
    own.seen_head = 0;
    own.switches = open_event((struct perf_event_attr){.sample_type = PERF_SAMPLE_TIME,
                                                       .sample_id_all = true,
                                                       .context_switch = true},
                              2);
    own.sampler = open_event((struct perf_event_attr){.sample_period = SAMPLE_PERIOD_NS}, 1);
    board->unsampled_threads += !own.switches || !own.sampler;
    uint64_t set = UINT64_C(1) << (SAMPLE_SIGNAL - 1);
    real_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &set, nullptr, sizeof set);
    pthread_setspecific(exit_key, &own);
    errno = former_errno;
}

static void end_thread(void *)
{
    delays_pay_and_tell();
    if (own.pid != *process_id)
        return;
    void *switches = own.switches, *sampler = own.sampler;
    own.switches = own.sampler = nullptr;
    if (sampler)
        munmap(sampler, (size_t)getpagesize());
    if (switches)
        munmap(switches, 2 * (size_t)getpagesize());
}

typedef struct Starting {
    _Atomic bool is_taken;
    void *(*function)(void *), *argument;
    uint64_t paid_ns;
    size_t stack_size;
} Starting;

static void *run_thread(void *context)
{
    Starting *slot = context, start = *slot;
    slot->is_taken = false;
    own.paid_ns = start.paid_ns;
    own.stack_top = (uintptr_t)__builtin_dwarf_cfa();
    own.stack_bottom = own.stack_top - MIN(start.stack_size, own.stack_top);
    start_sampling();
    return start.function(start.argument);
}

static typeof(pthread_create) *real_create;

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*function)(void *), void *argument)
{
    static Starting slots[MOST_STARTING];
    real_create =
        real_create ? real_create : (typeof(real_create))dlsym(RTLD_NEXT, "pthread_create");
    if (!board_is_tended(board))
        return real_create(thread, attributes, function, argument);
    delays_pay();
    Starting *slot = slots;
    for (; atomic_exchange(&slot->is_taken, true);
         slot = slot + 1 < slots + MOST_STARTING ? slot + 1 : slots)
        real_syscall(SYS_sched_yield);
    slot->function = function;
    slot->argument = argument;
    slot->paid_ns = own.paid_ns;
    slot->stack_size = main_stack_size == LARGEST_STACK ? USUAL_STACK_SIZE : main_stack_size;
    if (attributes)
        pthread_attr_getstacksize(attributes, &slot->stack_size);
    int failure = real_create(thread, attributes, run_thread, slot);
    if (failure)
        slot->is_taken = false;
    return failure;
}

/* The C library's own would not come through pthread_create. It takes the result as this leaves it.
 */
EXPORTED int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    int failure =
        pthread_create(thread, nullptr, (void *(*)(void *))(void (*)())function, argument);
    return !failure ? thrd_success : failure == ENOMEM ? thrd_nomem : thrd_error;
}

/* sear sets its breakpoints meanwhile. */
static void greet()
{
    uint32_t pid = *process_id;
    _Atomic uint32_t *slot = &board->greetings[pid % MOST_GREETINGS];
    bool has_asked = false;
    while (board->wants_greetings && board_is_tended(board) &&
           clock_ns(CLOCK_MONOTONIC) < board->lease_ns + 10 * NS_PER_SECOND &&
           (!has_asked || *slot == pid)) {
        has_asked = has_asked || atomic_compare_exchange_strong(slot, &(uint32_t){}, pid);
        real_syscall(SYS_nanosleep, &(struct timespec){0, GREETING_PAUSE_NS}, nullptr);
    }
}

static const char *find_board(char **environment)
{
    while (*environment && !string_starts_with(*environment, BOARD_VARIABLE "="))
        environment++;
    return *environment ? *environment + sizeof BOARD_VARIABLE : "";
}

static Board *map_board(const char *path)
{
    int file = *path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return &no_board;
    void *memory = mmap(nullptr, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    real_syscall(SYS_close, file);
    return memory == MAP_FAILED ? &no_board : memory;
}

[[gnu::constructor]] static void start_process(int, char **argv, char **environment)
{
    int former_errno = errno;
    wrappers_bind();
    real_create = (typeof(real_create))dlsym(RTLD_NEXT, "pthread_create");
    board = map_board(find_board(environment));
    void *page = board_is_tended(board) ? mmap(nullptr, sizeof *process_id, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                        : MAP_FAILED;
    if (page == MAP_FAILED || madvise(page, sizeof *process_id, MADV_WIPEONFORK) != 0) {
        board = &no_board;
    } else {
        process_id = page;
        note_process_id();
        sites_init();
        struct rlimit stack;
        getrlimit(RLIMIT_STACK, &stack);
        main_stack_size = MIN(stack.rlim_cur, LARGEST_STACK);
        own = (OwnThread){board->delay_ns, .stack_bottom = (uintptr_t)argv - main_stack_size,
                          .stack_top = (uintptr_t)argv, .is_busy = true};
        sigaction(SAMPLE_SIGNAL,
                  &(struct sigaction){.sa_sigaction = take_sample,
                                      .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER},
                  nullptr);
        pthread_key_create(&exit_key, end_thread);
        pthread_atfork(delays_pay, nullptr, start_sampling);
        board->process_count++;
        greet();
        start_sampling();
        own.is_busy = false;
    }
    errno = former_errno;
}

[[gnu::destructor]] static void end_process()
{
    delays_pay_and_tell();
}
