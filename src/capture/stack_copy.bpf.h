/* Copies the used part of the current thread's user stack. Any BPF program can include this. */
#pragma once

#include "capture/kernel_types.bpf.h"
#include "capture/stack_ring.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* Indexes into the saved registers, and the distance from a signal frame's uc_stack to its sp. */
#ifdef TARGET_aarch64
enum { SP_INDEX = 31, PC_INDEX = 32, FIRST_ARGUMENT_INDEX = 34, GOROUTINE_INDEX = 28 };
enum { SAVED_WORDS = 36, SAVED_SP_OFFSET = 416 };
#define THREAD_POINTER(task) ((task)->thread.uw.tp_value)
#else
enum { SP_INDEX = 19, PC_INDEX = 16, FIRST_ARGUMENT_INDEX = 14, GOROUTINE_INDEX = 1 };
enum { SAVED_WORDS = 21, SAVED_SP_OFFSET = 144 };
#define THREAD_POINTER(task) ((task)->thread.fsbase)
#endif

enum {
    RED_ZONE = 128,
    LARGEST_COPY = (MOST_COPIED_PAGES - 2) * SLOT_SIZE,
    COPY_WITH_NO_BOUND = 64 << 10,
    LARGEST_SIGNAL_FRAME = 12 << 10,
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, SLOT_SIZE);
} slots SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(StackRing));
} rings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 64 << 10);
} doorbell SEC(".maps");

static __always_inline StackRing *own_ring()
{
    __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&rings, &cpu);
}

static __always_inline void *slot_at(const StackRing *ring, __u64 count)
{
    __u32 index = stack_ring_slot(ring, count);
    return bpf_map_lookup_elem(&slots, &index);
}

/* Null if there is no room, or if this interrupted another copy on the same CPU. */
static __always_inline CopyHead *copy_begin(StackRing *ring, __u64 sp)
{
    if (ring->is_busy || ring->head - ring->tail >= ring->slot_count)
        return nullptr;
    ring->is_busy = 1;
    if (ring->head == ring->tail)
        ring->base = ring->head;
    CopyHead *head = slot_at(ring, ring->head);
    if (head) {
        head->started_ns = bpf_ktime_get_ns();
        head->sp = sp;
        head->page_count = head->is_cut_at_limit = head->lacked_room = 0;
    }
    return head;
}

static __always_inline void copy_end(StackRing *ring, CopyHead *head)
{
    __u64 before = ring->head - ring->tail, count = 1 + (__u64)head->page_count;
    head->ended_ns = bpf_ktime_get_ns();
    __sync_lock_test_and_set(&ring->head, ring->head + count); /* Orders the stores before it. */
    ring->is_busy = 0;
    if (before / DOORBELL_SLOTS != (before + count) / DOORBELL_SLOTS)
        bpf_ringbuf_output(&doorbell, &count, sizeof count, BPF_RB_FORCE_WAKEUP);
}

/* Null once the copy has all that it can take. */
static __always_inline void *next_page_slot(StackRing *ring, CopyHead *head)
{
    __u64 count = ring->head + 1 + head->page_count;
    /* Pages leave room for heads, so that a flood costs stacks before it costs samples. */
    if (count - ring->tail >= ring->slot_count * 7 / 8)
        head->lacked_room = 1;
    else if (head->page_count >= MOST_COPIED_PAGES)
        head->is_cut_at_limit = 1;
    else
        return slot_at(ring, count);
    return nullptr;
}

static __always_inline void keep_page(CopyHead *head, __u64 address, __u64 size)
{
    __u32 index = head->page_count;
    if (index >= MOST_COPIED_PAGES)
        return;
    head->addresses[index] = address;
    head->sizes[index] = (__u16)size;
    head->page_count = index + 1;
}

/* A page at a time, because one page that was never touched would fail a larger read.
 * It is not static, so that the verifier checks it once and not on every turn of the loop. */
__noinline int copy_next_page()
{
    StackRing *ring = own_ring();
    CopyHead *head = ring ? slot_at(ring, ring->head) : nullptr;
    if (!head || ring->next_address >= ring->end_address)
        return 0;
    void *slot = next_page_slot(ring, head);
    __u64 address = ring->next_address, size = SLOT_SIZE - address % SLOT_SIZE;
    if (size > ring->end_address - address)
        size = ring->end_address - address;
    __asm__ volatile("" : "+r"(size)); /* Keeps the check below, which the verifier needs. */
    if (!slot || size > SLOT_SIZE)
        return 0;
    if (bpf_probe_read_user(slot, (__u32)size, (const void *)address) == 0)
        keep_page(head, address, size);
    ring->next_address = address + size;
    return 1;
}

static __always_inline void copy_range(StackRing *ring, __u64 sp, __u64 end)
{
    ring->next_address = sp - RED_ZONE;
    ring->end_address = end;
    for (int page = 0; page <= MOST_COPIED_PAGES && copy_next_page(); page++) {
    }
}

static __always_inline __u64 user_word(__u64 address)
{
    __u64 word;
    bpf_probe_read_user(&word, sizeof word, (const void *)address); /* A failure gives 0. */
    return word;
}

static __always_inline int is_within_reach(__u64 sp, __u64 top)
{
    return top - sp <= LARGEST_COPY;
}

static __always_inline __u64 saved_register(struct task_struct *task, int index)
{
    __u64 value;
    bpf_probe_read_kernel(&value, sizeof value, (const __u64 *)bpf_task_pt_regs(task) + index);
    return value;
}

/* Where the stack that `sp` is in ends, or 0 if that is not known or is too far. */
static __always_inline __u64 stack_top(struct task_struct *task, __u64 sp)
{
    __u64 top = task->mm->start_stack + sizeof top;
    if (is_within_reach(sp, top))
        return top;
    /* Go keeps a register pointing at its goroutine, which starts with the bounds of its stack. */
    __u64 goroutine = saved_register(task, GOROUTINE_INDEX);
    if ((goroutine ^ sp) >> 36 == 0) {
        __u64 bottom = user_word(goroutine), size = user_word(goroutine + sizeof top) - bottom;
        if (sp - bottom < size && size <= LARGEST_COPY && (size & (size - 1)) == 0 &&
            bottom % 2048 == 0)
            return bottom + size;
    }
    /* A thread library puts each thread's own block just above its stack. */
    top = THREAD_POINTER(task);
    return task->pid != task->tgid && is_within_reach(sp, top) ? top : 0;
}

/* The signal frame at the top of an alternate stack names that stack, and holds the old sp. */
__noinline __u64 saved_sp_if_signal_frame(__u64 at, __u64 bottom)
{
    return user_word(at) == bottom ? user_word(at + SAVED_SP_OFFSET) : 0;
}

static __always_inline __u64 interrupted_sp(__u64 bottom, __u64 top)
{
    __u64 sp = 0;
    for (int depth = 16; depth < LARGEST_SIGNAL_FRAME && !sp; depth += 16)
        sp = saved_sp_if_signal_frame((top & ~15ULL) - depth, bottom);
    return sp;
}

#include "capture/script_copy.bpf.h"

static __always_inline void copy_native_stack(StackRing *ring, CopyHead *head,
                                              struct task_struct *task)
{
    __u64 sp = head->sp, bottom = task->sas_ss_sp, size = task->sas_ss_size;
    if (sp - bottom < size) {
        copy_range(ring, sp, bottom + size);
        sp = interrupted_sp(bottom, bottom + size);
        if (!sp)
            return;
    }
    __u64 top = stack_top(task, sp);
    head->is_cut_at_limit |= !top;
    copy_range(ring, sp, top ? top : sp + COPY_WITH_NO_BOUND);
}

static __always_inline void copy_user_stack(StackRing *ring, CopyHead *head,
                                            struct task_struct *task)
{
    copy_native_stack(ring, head, task);
    copy_script_frames();
}
