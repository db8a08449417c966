#include "base/thread.h"

#include "base/clock.h"

#include <sys/resource.h>
#include <sys/syscall.h>

void thread_ask_for_prompt_wakeups()
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attr;
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) != 0 || attr.policy != SCHED_OTHER)
        return;
    attr.runtime_ns = NS_PER_MS / 2;
    syscall(SYS_sched_setattr, 0, &attr, 0);
}

void thread_ask_for_priority()
{
    if (getpriority(PRIO_PROCESS, 0) == 0)
        setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}
