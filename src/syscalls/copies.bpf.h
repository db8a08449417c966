/* Copies what a call's arguments point to, and the names of its descriptors. */
#pragma once

#include "capture/tasks.bpf.h"
#include "syscalls/record.h"

enum { NAMES_HELD = 5, MOST_PATH_STEPS = 40 };

/* A program can be preempted by another, so each has a place of its own to build its record in. */
enum { FOR_ENTRY, FOR_RETURN, FOR_EXEC, FOR_WALK, PLACE_COUNT };

typedef struct Place {
    CallRecord record;
    __u8 slack[LONGEST_STRING + 8]; /* The verifier cannot relate a copy's start to its size. */
} Place;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, PLACE_COUNT);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(Place));
} places SEC(".maps");

struct qstr___hashed {
    __u64 hash_len;
} __attribute__((preserve_access_index));

/* A descriptor is named as its call starts, since it may be gone at the end. Walking a path is
 * dear, so a thread keeps the last few. */
typedef struct HeldName {
    const struct dentry *dentry;
    __u64 hash; /* of its last part and its directory: a rename keeps the dentry and the inode */
    __u32 descriptor, size;
    FileName name;
} HeldName;

typedef struct HeldNames {
    HeldName held[NAMES_HELD];
} HeldNames;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, HeldNames);
} file_names SEC(".maps");

typedef struct PathWalk {
    struct dentry *dentry, *root;
    struct mount *mount;
    __u64 size;
    FileName name;
    char slack[LONGEST_FILE_PATH];
} PathWalk;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(PathWalk));
} path_walk SEC(".maps");

#define BOUNDED(value)                                                                             \
    __asm__ volatile("" : "+r"(value)) /* Keeps a check that the verifier needs. */

/* Not static, so that the verifier checks it once. False once the walk is over. */
__noinline int climb_path()
{
    PathWalk *walk = entry_of(&path_walk, 0);
    if (!walk)
        return 0;
    struct dentry *dentry = walk->dentry, *parent = BPF_CORE_READ(dentry, d_parent);
    struct mount *mount = walk->mount, *outer = BPF_CORE_READ(mount, mnt_parent);
    int is_mount_root = dentry == BPF_CORE_READ(mount, mnt.mnt_root);
    if (dentry == walk->root || (is_mount_root && outer == mount))
        return walk->name.is_cut = 0;
    if (is_mount_root) {
        walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        walk->mount = outer;
        return 1;
    }
    __u64 at = walk->size;
    BOUNDED(at);
    if (at >= LONGEST_FILE_PATH)
        return 0;
    long size = bpf_probe_read_kernel_str(walk->name.parts + at, LONGEST_FILE_PATH,
                                          BPF_CORE_READ(dentry, d_name.name));
    if (size <= 0 || at + (__u64)size > LONGEST_FILE_PATH)
        return 0;
    walk->size = at + (__u64)size;
    walk->dentry = parent;
    walk->name.has_no_path = dentry == parent;
    return walk->name.is_cut = dentry != parent;
}

static __always_inline HeldName *held_name(HeldNames *names, __u32 descriptor, int is_second)
{
    __u64 index = is_second ? NAMES_HELD - 1 : descriptor % (NAMES_HELD - 1);
    BOUNDED(index);
    return &names->held[index < NAMES_HELD ? index : 0];
}

__noinline int hold_name(__u32 descriptor, int is_second)
{
    struct task_struct *task = bpf_get_current_task_btf();
    HeldNames *names =
        bpf_task_storage_get(&file_names, task, nullptr, BPF_LOCAL_STORAGE_GET_F_CREATE);
    PathWalk *walk = entry_of(&path_walk, 0);
    if (!names || !walk)
        return 0;
    HeldName *held = held_name(names, descriptor, is_second);
    struct file *file = file_of(task, descriptor);
    held->descriptor = descriptor;
    if (!file)
        held->dentry = nullptr;
    struct path path;
    bpf_core_read(&path, sizeof path, &file->f_path);
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    __u64 number = BPF_CORE_READ(inode, i_ino);
    struct qstr___hashed *last_part = (void *)&path.dentry->d_name;
    __u64 hash = BPF_CORE_READ(last_part, hash_len);
    if (!file || (held->dentry == path.dentry && held->name.inode == number && held->hash == hash))
        return 0;
    held->hash = hash;
    held->dentry = walk->dentry = path.dentry;
    walk->root = BPF_CORE_READ(task, fs, root.dentry);
    walk->mount = (void *)((char *)path.mnt - bpf_core_field_offset(struct mount, mnt));
    walk->size = walk->name.has_no_path = 0;
    walk->name.is_cut = 1;
    walk->name.inode = number;
    walk->name.mode = BPF_CORE_READ(inode, i_mode);
    for (int step = 0; step < MOST_PATH_STEPS && climb_path(); step++) {
    }
    held->size = (__u32)(__builtin_offsetof(FileName, parts) + walk->size);
    bpf_probe_read_kernel(&held->name, sizeof held->name, &walk->name);
    return 0;
}

/* Null if there is no room for one of `size` bytes. */
static __always_inline Copy *begin_copy(Place *place, __u32 argument, __u64 size)
{
    __u64 at = place->record.call.copies_size;
    BOUNDED(at);
    if (at > ROOM_FOR_COPIES - sizeof(Copy) || at + sizeof(Copy) + size > ROOM_FOR_COPIES)
        return nullptr;
    Copy *copy = (Copy *)(place->record.copies + at);
    *copy = (Copy){.argument = (__u8)argument};
    return copy;
}

static __always_inline int end_copy(Place *place, Copy *copy, long size, int is_cut)
{
    copy->state = size < 0 ? COPY_IS_UNREADABLE : is_cut ? COPY_IS_CUT : COPY_IS_WHOLE;
    copy->size = size < 0 ? 0 : (__u16)size;
    place->record.call.copies_size += (sizeof *copy + copy->size + 3) & ~3U;
    return 1;
}

/* `whole_size` is 0 for a string. Gives whether there was room. */
__noinline int copy_memory(__u32 which, __u32 argument, __u64 address, __u64 whole_size, __u64 most)
{
    Place *place = entry_of(&places, which);
    __u64 size = whole_size && whole_size < most ? whole_size : most;
    BOUNDED(size);
    Copy *copy = place && size <= LONGEST_STRING ? begin_copy(place, argument, size + 2) : nullptr;
    if (!copy)
        return 0;
    if (whole_size)
        return end_copy(place, copy,
                        bpf_probe_read_user(copy + 1, (__u32)size, (void *)address) ? -1
                                                                                    : (long)size,
                        size < whole_size);
    long length = which == FOR_EXEC
                      ? bpf_probe_read_kernel_str(copy + 1, (__u32)size + 2, (void *)address)
                      : bpf_probe_read_user_str(copy + 1, (__u32)size + 2, (void *)address);
    length -= length > 0; /* That counts the NUL, except for an empty string in Linux 6.1. */
    return end_copy(place, copy, length > (long)size ? (long)size : length, length > (long)size);
}

__noinline int copy_name(__u32 which, __u32 argument, __u32 descriptor, int is_second)
{
    Place *place = entry_of(&places, which);
    HeldNames *names = bpf_task_storage_get(&file_names, bpf_get_current_task_btf(), nullptr, 0);
    if (!place || !names)
        return 0;
    const HeldName *held = held_name(names, descriptor, is_second);
    __u64 size = held->size;
    BOUNDED(size);
    Copy *copy = held->descriptor == descriptor && held->dentry && size <= sizeof(FileName)
                     ? begin_copy(place, argument, size)
                     : nullptr;
    return copy &&
           end_copy(place, copy,
                    bpf_probe_read_kernel(copy + 1, (__u32)size, &held->name) ? -1 : (long)size, 0);
}

/* It ends with an empty copy that is cut, if there is more. */
__noinline int copy_list(__u32 which, __u32 argument, __u64 address, __u32 word_size)
{
    for (int count = 0; count <= LONGEST_LIST; count++) {
        __u64 item = 0;
        long failure = word_size == 4 ? bpf_probe_read_user(&item, 4, (void *)address)
                                      : bpf_probe_read_user(&item, 8, (void *)address);
        if (!item && !failure)
            return 0;
        if (failure || count == LONGEST_LIST ||
            !copy_memory(which, argument, item, 0, LONGEST_LISTED_STRING))
            break;
        address += word_size;
    }
    return copy_memory(which, argument, address, 1, 0);
}

/* `next` is the argument after this one. */
__noinline int copy_argument(__u32 which, __u32 argument, __u32 kind, __u64 next, __u32 buffer_size)
{
    enum { LONGEST_ADDRESS = 128 };
    Place *place = entry_of(&places, which);
    __u64 index = argument;
    BOUNDED(index);
    if (!place || index >= ARGUMENT_COUNT)
        return 0;
    const SystemCall *call = &place->record.call;
    __u64 address = call->arguments[index];
    if (!address || (kind >= COPY_NEW_ADDRESS && (call->result < 0 || call->flags & CALL_IS_OPEN)))
        return 0;
    if (kind == COPY_LIST)
        return copy_list(which, argument, address, call->flags & CALL_IS_32_BIT ? 4 : 8);
    __u32 length = 0;
    if (kind == COPY_NEW_ADDRESS)
        bpf_probe_read_user(&length, sizeof length, (void *)next);
    __u64 size = kind == COPY_TIME       ? 16
                 : kind == COPY_NEW_PAIR ? 8
                 : kind >= COPY_FILLED   ? (__u64)call->result
                 : kind == COPY_BUFFER   ? next
                 : kind == COPY_ADDRESS  ? (__u32)next
                                         : length;
    __u64 most = kind == COPY_STRING || kind == COPY_FILLED_TEXT ? LONGEST_STRING
                 : kind == COPY_BUFFER || kind == COPY_FILLED    ? buffer_size
                                                                 : LONGEST_ADDRESS;
    return (size || kind == COPY_STRING) && copy_memory(which, argument, address, size, most);
}
