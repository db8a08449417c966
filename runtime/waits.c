/* Calls that wait for a timer, a disk or a peer. The first two are sites, and must pay for the
 * delays that they sleep through. A peer in the run has paid before it wrote. */
#include "runtime.h"

#include <errno.h>
#include <sys/stat.h>

enum { SHORT_CALL_NS = 10000, PLACED_FROM_NS = 200000, MOST_DESCRIPTORS = 1 << 16 };

static _Atomic bool timers[MOST_DESCRIPTORS];

void wait_note_timer(int descriptor, bool is_timer)
{
    if ((unsigned)descriptor < MOST_DESCRIPTORS && timers[descriptor] != is_timer)
        timers[descriptor] = is_timer;
}

static bool is_on_peer(const OpenWait *wait, long result)
{
    if (wait->kind != WAIT_ON_DESCRIPTOR)
        return wait->kind == WAIT_ON_MANY && (int)result != 0;
    int former_errno = errno;
    struct stat status;
    bool is_file = fstat(wait->descriptor, &status) == 0 &&
                   (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
    errno = former_errno;
    return !is_file && !((unsigned)wait->descriptor < MOST_DESCRIPTORS && timers[wait->descriptor]);
}

static int32_t site_of_wait(const OpenWait *wait)
{
    const Arch *arch = arch_native();
    Registers caller;
    caller.known = register_bit(arch->pc) | register_bit(arch->sp) | register_bit(arch->fp);
    caller.value[arch->pc] = wait->pc;
    caller.value[arch->sp] = wait->sp;
    caller.value[arch->fp] = wait->fp;
    int32_t site = site_of(&caller, false);
    return site > 0 ? site | SITE_WAITS : 0;
}

static void earn(uint64_t ns)
{
    own.is_busy = true;
    delays_earn(ns);
    own.advance_ns += (int64_t)ns;
    own.is_busy = false;
}

/* Others must pause while the wait lasts, and not after it, when they may have finished. So its
 * saving is earned first, going by the last one if need be, and put right at the end. */
void wait_begin(OpenWait *wait)
{
    if (!board_is_tended(board))
        return;
    if (wait->kind == WAIT_ON_DESCRIPTOR)
        delays_pay_and_tell(); /* Even a read wakes a peer, if the pipe was full. */
    else
        delays_pay();
    uint32_t selected = atomic_load_explicit(&board->selected, memory_order_relaxed);
    if (selected & SITE_WAITS && !own.is_busy && (uint32_t)site_of_wait(wait) == selected &&
        !is_on_peer(wait, 0)) {
        wait->selected_site = (int32_t)selected;
        uint64_t expected_ns = wait->known_ns               ? wait->known_ns
                               : wait->kind == WAIT_ON_MANY ? 0
                                                            : own.last_wait_ns;
        earn((uint64_t)MAX(
            (int64_t)delays_saving(wait->selected_site, expected_ns) - own.advance_ns, 0));
    } else if (own.untimed_calls && wait->kind == WAIT_ON_DESCRIPTOR) {
        own.untimed_calls--;
        return;
    }
    wait->started_ns = clock_ns(CLOCK_MONOTONIC);
}

/* Among quick calls only some are timed, and only now and then is a stack walked. */
static void account(const OpenWait *wait, long result, uint64_t length_ns)
{
    if (wait->kind == WAIT_ON_DESCRIPTOR) {
        uint32_t weight = MAX(own.call_weight, 1);
        own.untimed_calls = length_ns < SHORT_CALL_NS ? 8 + (uint32_t)(wait->started_ns % 17) : 0;
        own.call_weight = own.untimed_calls + 1;
        length_ns *= weight;
    }
    if ((own.unplaced_wait_ns += length_ns) < PLACED_FROM_NS)
        return;
    if (!is_on_peer(wait, result))
        board->site_ns[site_of_wait(wait)] += own.unplaced_wait_ns;
    own.unplaced_wait_ns = 0;
}

void wait_end(const OpenWait *wait, long result)
{
    uint64_t length_ns = wait->started_ns ? clock_ns(CLOCK_MONOTONIC) - wait->started_ns : 0;
    uint64_t sent_ns = atomic_load_explicit(&board->sent_delay_ns, memory_order_relaxed);
    delays_resume(sent_ns > own.paid_ns && is_on_peer(wait, result) ? sent_ns : 0);
    if (wait->selected_site) {
        own.last_wait_ns = wait->kind == WAIT_ON_MANY && is_on_peer(wait, result) ? 0 : length_ns;
        board->site_ns[wait->selected_site] += own.last_wait_ns;
        own.advance_ns -= (int64_t)delays_saving(wait->selected_site, own.last_wait_ns);
        earn((uint64_t)MAX(-own.advance_ns, 0));
    } else if (wait->started_ns) {
        account(wait, result, length_ns);
    }
    delays_pay();
}
