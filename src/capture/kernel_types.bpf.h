/* The few fields of the kernel's own types that sear reads. libbpf finds them by name. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
    unsigned long start_stack, end_code;
};
struct thread_struct {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } uw;
};
struct upid {
    int nr;
};
struct pid {
    unsigned level;
    struct upid numbers[1];
};
struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
};
struct qstr {
    const char *name;
};
struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};
struct vfsmount {
    struct dentry *mnt_root;
};
struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};
struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};
struct fs_struct {
    struct path root;
};
struct linux_binprm {
    const char *filename;
};
struct thread_info {
    unsigned long flags;
    __u32 status;
};
struct file {
    struct path f_path;
    struct inode *f_inode;
};
struct fdtable {
    unsigned max_fds;
    struct file **fd;
};
struct files_struct {
    struct fdtable *fdt;
};
struct task_struct {
    struct thread_info thread_info;
    struct fs_struct *fs;
    unsigned __state, flags;
    int pid, tgid, on_cpu;
    unsigned in_iowait : 1;
    char comm[16];
    struct mm_struct *mm;
    struct files_struct *files;
    struct pid *thread_pid;
    struct task_struct *group_leader;
    unsigned long sas_ss_sp, sas_ss_size;
    struct thread_struct thread;
};
struct bpf_iter_meta {
    struct seq_file *seq;
};
struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};
#pragma clang attribute pop
