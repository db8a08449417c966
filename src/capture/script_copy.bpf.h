/* Adds an interpreter's frames to a copy. It is a part of capture/stack_copy.bpf.h. */
#pragma once

#include "script/record.h"

#define SCRIPT_STEP __noinline
#define SCRIPT_INLINE static __always_inline

enum { MOST_INTERPRETERS = 1024, MOST_DESCRIBING_PAGES = 64 };

typedef struct ScriptCopy {
    ScriptWalk walk;
    __u64 first_page;
} ScriptCopy;

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MOST_INTERPRETERS);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(Interpreter));
} interpreters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, KNOWN_CODE_SLOTS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} known_codes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, THREAD_HINT_SLOTS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(ThreadHint));
} thread_hints SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(ScriptCopy));
} script_copies SEC(".maps");

SCRIPT_INLINE const CopyHead *copy_in_progress()
{
    const StackRing *ring = own_ring();
    return ring ? slot_at(ring, ring->head) : nullptr;
}

SCRIPT_INLINE void script_read(ScriptWalk *, void *place, __u8 size, __u64 address)
{
    bpf_probe_read_user(place, size, (const void *)address);
}

/* Records are packed into the copy's last page, for as long as the largest would still fit. */
__noinline int script_append(__u32 kind_and_width, __u64 address, __u64 size)
{
    enum { LAST_START = SLOT_SIZE - LARGEST_SCRIPT_RECORD - sizeof(ScriptRecord) };
    StackRing *ring = own_ring();
    CopyHead *head = ring ? slot_at(ring, ring->head) : nullptr;
    ScriptCopy *copy = bpf_map_lookup_elem(&script_copies, &(__u32){});
    if (!head || !copy)
        return 0;
    __u64 page = head->page_count - 1ULL;
    if (page >= MOST_COPIED_PAGES || page < copy->first_page || head->sizes[page] > LAST_START) {
        if (!next_page_slot(ring, head))
            return 0;
        keep_page(head, SCRIPT_PIECE_ADDRESS, 0);
        page++;
    }
    __asm__ volatile("" : "+r"(page));
    if (page >= MOST_COPIED_PAGES)
        return 0;
    char *slot = slot_at(ring, ring->head + 1 + page);
    __u64 used = head->sizes[page];
    __asm__ volatile("" : "+r"(used));
    if (!slot || used > LAST_START)
        return 0;
    ScriptRecord *record = (void *)(slot + used);
    *record = (ScriptRecord){(__u16)kind_and_width, kind_and_width >> 16, (__u32)size};
    __asm__ volatile("" : "+r"(size) : : "memory"); /* The check must be of what is passed. */
    if (size > LARGEST_SCRIPT_RECORD)
        return 0;
    if (!address)
        __builtin_memcpy(__builtin_assume_aligned(record + 1, 8), &copy->walk.out,
                         sizeof copy->walk.out);
    else if (bpf_probe_read_user(record + 1, (__u32)size, (const void *)address) != 0)
        return 0;
    head->sizes[page] = (__u16)(used + sizeof *record + (record->size + 7ULL) / 8 * 8);
    return 1;
}

SCRIPT_INLINE int script_put(ScriptWalk *, __u32 kind, __u64 size)
{
    return script_append(kind, 0, size);
}

SCRIPT_INLINE int script_put_text(ScriptWalk *, __u32 kind_and_width, __u64 address, __u64 size)
{
    return script_append(kind_and_width, address,
                         size < LARGEST_SCRIPT_RECORD ? size : LARGEST_SCRIPT_RECORD);
}

/* One sample describes only so much. The next has less left to describe. */
SCRIPT_INLINE int script_knows(ScriptWalk *, __u64 key)
{
    const __u64 *known = bpf_map_lookup_elem(&known_codes, &(__u32){key % KNOWN_CODE_SLOTS});
    if (known && *known == key)
        return 1;
    const CopyHead *head = copy_in_progress();
    const ScriptCopy *copy = bpf_map_lookup_elem(&script_copies, &(__u32){});
    return !head || !copy || head->page_count - copy->first_page > MOST_DESCRIBING_PAGES;
}

#include "script/python_walk.h"

/* For the current thread, and the copy in progress. */
__noinline int copy_script_frames()
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 key = interpreter_key(task->mm->start_stack, task->mm->end_code);
    const Interpreter *interpreter = bpf_map_lookup_elem(&interpreters, &key);
    if (!interpreter)
        return 0;
    const CopyHead *head = copy_in_progress();
    ScriptCopy *copy = bpf_map_lookup_elem(&script_copies, &(__u32){});
    ThreadHint *hint =
        bpf_map_lookup_elem(&thread_hints, &(__u32){(__u32)task->pid % THREAD_HINT_SLOTS});
    if (!copy || !hint || !head)
        return 0;
    ScriptWalk *walk = &copy->walk;
    copy->first_page = head->page_count;
    walk->interpreter = *interpreter;
    walk->salt = key + (__u32)task->tgid;
    walk->mark = THREAD_POINTER(task);
    walk->is_mark_exact = 1;
    walk->hint = *hint;
    /* Threads share hints, and another CPU may have been halfway through writing this one. */
    if (walk->hint.owner != (walk->salt ^ walk->hint.state) ||
        walk->mark - walk->hint.id > THREAD_BLOCK_SIZE)
        walk->hint.state = 0;
    python_walk(walk);
    walk->hint.owner = walk->salt ^ walk->hint.state;
    *hint = walk->hint;
    return 0;
}
