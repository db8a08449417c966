#include "capture/glimpse.h"

#include "base/clock.h"
#include "kernel/perf_event.h"
#include "kernel/procfs.h"

#include <errno.h>
#include <sys/stat.h>

enum { ARGUMENT_COUNT = 6 };

static void set_registers(Glimpse *glimpse, const Registers *known)
{
    const Arch *arch = arch_native();
    size_t count = 0;
    for (uint64_t left = arch->perf_mask; left; left &= left - 1) {
        unsigned index = (unsigned)__builtin_ctzll(left);
        if (!registers_have(known, arch->from_perf[index]))
            continue;
        glimpse->register_mask |= UINT64_C(1) << index;
        glimpse->registers[count++] = known->value[arch->from_perf[index]];
    }
}

static WaitClass classify(uint32_t tid, int64_t call, const uint64_t *arguments)
{
    WaitCause cause = {call,
                       {arguments[0], arguments[1]},
                       .is_uninterruptible = call < 0 && procfs_state(tid) == 'D'};
    if (call < 0 || wait_classify(&cause) != WAIT_OTHER)
        return wait_classify(&cause);
    AUTO_FREE char *path = string_format("/proc/%u/fd/%u", tid, (uint32_t)arguments[0]);
    struct stat status;
    cause.file_mode = stat(path, &status) == 0 ? status.st_mode : 0;
    return wait_classify(&cause);
}

/* The file holds the call's number and arguments, or -1; and then the stack pointer and the pc. */
bool glimpse_take(Glimpse *glimpse, SideSource *source, uint32_t pid, uint32_t tid)
{
    errno = 0;
    AUTO_FREE char *text = procfs_read("/proc/%u/syscall", tid);
    *glimpse = (Glimpse){.class = WAIT_UNSEEN, .is_refused = !text && perf_event_is_refusal(errno)};
    char *at = text;
    int64_t call = text ? strtoll(text, &at, 10) : 0;
    if (at == text)
        return glimpse->is_refused;
    const Arch *arch = arch_native();
    Registers known = {.known = register_bit(arch->sp) | register_bit(arch->pc)};
    uint64_t arguments[ARGUMENT_COUNT] = {};
    for (size_t i = 0; i < ARGUMENT_COUNT && call >= 0; i++) {
        known.value[arch->call_arguments[i]] = arguments[i] = strtoull(at, &at, 16);
        known.known |= register_bit(arch->call_arguments[i]);
    }
    uint64_t sp = known.value[arch->sp] = strtoull(at, &at, 16);
    known.value[arch->pc] = strtoull(at, &at, 16);
    set_registers(glimpse, &known);
    glimpse->class = classify(tid, call, arguments);
    glimpse->is_refused = still_copy_read(&glimpse->stack, source, pid, tid, sp, 0) == EPERM;
    glimpse->ended_ns = clock_ns(CLOCK_MONOTONIC);
    return true;
}

void glimpse_deinit(Glimpse *glimpse)
{
    still_copy_deinit(&glimpse->stack);
    *glimpse = (Glimpse){};
}

void glimpse_lend(const Glimpse *glimpse, SampleEvent *sample)
{
    sample->register_mask = glimpse->register_mask;
    sample->registers =
        (Bytes){(const uint8_t *)glimpse->registers,
                (size_t)__builtin_popcountll(glimpse->register_mask) * sizeof(uint64_t)};
    sample->stack = still_copy_lend(&glimpse->stack);
}
