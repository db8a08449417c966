/* Runs just before perf writes a sample, and copies user memory to go with it.
 * The sample itself still comes from perf, with its times, ids, registers and kernel frames. */
#include "capture/stack_copy.bpf.h"

enum { DROP_SAMPLE, KEEP_SAMPLE, FIRST_ARGUMENT = 2, MOST_ARGUMENTS = 6 };

char licence_text[] SEC("license") = "Dual MIT/GPL";

SEC("perf_event")
int sear_stack(const __u64 *registers)
{
    StackRing *ring = own_ring();
    if (!ring || !ring->slot_count)
        return KEEP_SAMPLE;
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 sp = registers[SP_INDEX];
    if ((__s64)sp < 0)
        sp = saved_register(task, SP_INDEX);
    CopyHead *head = copy_begin(ring, sp);
    if (!head) {
        ring->dropped++;
        return DROP_SAMPLE;
    }
    if (task->mm && sp)
        copy_user_stack(ring, head, task);
    copy_end(ring, head);
    return KEEP_SAMPLE;
}

/* On a system call's tracepoint. The cookie has a bit for each argument that is a path.
 * Dropping the sample here would drop it for every other user of the tracepoint too. */
SEC("tracepoint")
int sear_paths(__u64 *record)
{
    StackRing *ring = own_ring();
    CopyHead *head =
        ring ? copy_begin(ring, saved_register(bpf_get_current_task_btf(), SP_INDEX)) : nullptr;
    if (!head)
        return KEEP_SAMPLE;
    __u64 paths = bpf_get_attach_cookie(record);
    for (int argument = 0; argument < MOST_ARGUMENTS; argument++) {
        void *slot = paths >> argument & 1 ? next_page_slot(ring, head) : nullptr;
        if (!slot)
            continue;
        __u64 address;
        bpf_probe_read_kernel(&address, sizeof address, record + FIRST_ARGUMENT + argument);
        long size = bpf_probe_read_user_str(slot, SLOT_SIZE, (const void *)address);
        if (size > 0)
            keep_page(head, address, (__u64)size);
    }
    copy_end(ring, head);
    return KEEP_SAMPLE;
}
