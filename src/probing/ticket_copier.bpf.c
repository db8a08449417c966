/* sear_ticket is appended to each compiled program that uses ustack or usym. The program around it
 * is never attached: it is only there so that libbpf relocates the function. */
#include "capture/stack_copy.bpf.h"
#include "lang/stack_ticket.h"
#include "probing/ticket_record.h"

#include <bpf/bpf_core_read.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct return_instance {
    unsigned long stack, orig_ret_vaddr;
    _Bool chained;
    struct return_instance *next;
};
struct uprobe_task {
    struct return_instance *return_instances;
};
struct xol_area {
    unsigned long vaddr;
};
struct uprobes_state {
    struct xol_area *xol_area;
};
struct mm_struct___probed {
    struct uprobes_state uprobes_state;
};
struct task_struct___probed {
    struct uprobe_task *utask;
    struct mm_struct___probed *mm;
};
#pragma clang attribute pop

char licence_text[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} issued SEC(".maps");

static __always_inline void note_hijacks(TicketRecord *record)
{
    struct task_struct___probed *task = (void *)bpf_get_current_task();
    record->hijack_count = 0;
    if (!bpf_core_field_exists(task->utask))
        return;
    struct return_instance *call = BPF_CORE_READ(task, utask, return_instances);
    if (call)
        record->trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
    for (__u32 i = 0; i < MOST_HIJACKS && call; i++) {
        record->hijacks[i].sp = BPF_CORE_READ(call, stack);
        record->hijacks[i].return_address = BPF_CORE_READ(call, orig_ret_vaddr);
        record->hijack_count = i + 1;
        call = BPF_CORE_READ(call, next);
    }
}

__noinline long sear_ticket(__u64 ids, __u64 address, __u64 wants_stack)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (wants_stack && !task->mm)
        return TICKET_NONE;
    __u32 zero = 0;
    __u64 *count = bpf_map_lookup_elem(&issued, &zero);
    StackRing *ring = own_ring();
    CopyHead *head = ring && count ? copy_begin(ring, saved_register(task, SP_INDEX)) : nullptr;
    if (!head)
        return TICKET_LOST;
    TicketRecord *record = next_page_slot(ring, head);
    if (!record) {
        ring->is_busy = 0;
        return TICKET_LOST;
    }
    keep_page(head, 0, sizeof *record);
    __u64 ticket = (__u64)(bpf_get_smp_processor_id() + 1) << TICKET_CPU_SHIFT | (*count)++;
    record->ticket = ticket;
    record->tid = (__u32)ids;
    record->pid = ids >> 32;
    record->time_ns = head->started_ns;
    record->address = wants_stack ? saved_register(task, PC_INDEX) : address;
    record->has_stack = wants_stack;
    if (wants_stack) {
        bpf_probe_read_kernel(record->registers, SAVED_WORDS * sizeof(__u64),
                              (const void *)bpf_task_pt_regs(task));
        note_hijacks(record);
        copy_user_stack(ring, head, task);
    }
    copy_end(ring, head);
    return (long)ticket;
}

SEC("raw_tp")
int sear_template(__u64 *context)
{
    return sear_ticket(context[0], context[1], context[2]) == TICKET_LOST;
}
