#include "syscalls/signatures.h"

/* clang-format off */
const CallClass call_classes[] = {
    {"io",
     "read(fd buf:filled count) write(fd buf:bytes count) pread64(fd buf:filled count pos) "
     "pwrite64(fd buf:bytes count pos) readv(fd vec vlen) writev(fd vec vlen) "
     "preadv(fd vec vlen pos) pwritev(fd vec vlen pos) preadv2(fd vec vlen pos pos_h flags) "
     "pwritev2(fd vec vlen pos pos_h flags) lseek(fd offset whence:whence) "
     "sendfile(out_fd:fd in_fd:fd offset:hex count) tee(fdin:fd fdout:fd len flags) "
     "splice(fd_in:fd off_in fd_out:fd off_out len flags) vmsplice(fd uiov nr_segs:size flags) "
     "copy_file_range(fd_in:fd off_in fd_out:fd off_out len flags) "
     "fsync(fd) fdatasync(fd) sync() syncfs(fd) sync_file_range(fd offset nbytes:size flags) "
     "fadvise64(fd offset len advice:int) readahead(fd offset count) "
     "fallocate(fd mode:hex offset len) ftruncate(fd length:offset) "
     "io_setup(nr_events:int ctxp) io_destroy(ctx) io_submit(ctx nr:int iocbpp) "
     "io_cancel(ctx iocb result) io_getevents(ctx min_nr:int nr:int events timeout) "
     "io_pgetevents(ctx min_nr:int nr:int events timeout usig) "
     "io_uring_setup(entries:int params)=fd io_uring_register(fd opcode:int arg nr_args:int) "
     "io_uring_enter(fd to_submit:int min_complete:int flags argp argsz:size)"},
    {"open",
     "open(filename flags:open mode:new_mode)=fd openat(dfd filename flags:open mode:new_mode)=fd "
     "openat2(dfd filename how usize:size)=fd creat(pathname mode)=fd "
     "name_to_handle_at(dfd name:path handle mnt_id flag:at) "
     "open_by_handle_at(mountdirfd:fd handle flags:open)=fd "
     "close(fd) close_range(fd:int max_fd:int flags) dup(fildes:fd)=fd dup2(oldfd:fd newfd:int)=fd "
     "dup3(oldfd:fd newfd:int flags:new)=fd pipe(fildes:pair) pipe2(fildes:pair flags:new) "
     "fcntl(fd cmd:fcntl arg) flock(fd cmd:flock) ioctl(fd cmd:ioctl arg) "
     "eventfd(count:int)=fd eventfd2(count:int flags:new)=fd memfd_create(uname:text flags)=fd "
     "memfd_secret(flags)=fd userfaultfd(flags:new)=fd inotify_init()=fd inotify_init1(flags:new)=fd "
     "inotify_add_watch(fd pathname mask) inotify_rm_watch(fd wd:int) "
     "fanotify_init(flags event_f_flags:open)=fd fanotify_mark(fd flags mask dfd pathname)"},
    {"stat",
     "stat(filename statbuf) lstat(filename statbuf) fstat(fd statbuf) stat64(filename statbuf) "
     "newfstatat(dfd filename statbuf flag:at) statx(dfd filename flags:at mask buffer) "
     "statfs(pathname buf) fstatfs(fd buf) ustat(dev ubuf) access(filename mode:access) "
     "faccessat(dfd filename mode:access) faccessat2(dfd filename mode:access flags:at) "
     "readlink(path buf:filled_text bufsiz:int) readlinkat(dfd pathname buf:filled_text bufsiz:int) "
     "getdents(fd dirent count) getdents64(fd dirent count) getcwd(buf:filled_text size) "
     "getxattr(pathname name:text value size) lgetxattr(pathname name:text value size) "
     "fgetxattr(fd name:text value size) listxattr(pathname list size) "
     "llistxattr(pathname list size) flistxattr(fd list size) cachestat(fd range cstat flags)"},
    {"tree",
     "chdir(filename) fchdir(fd) chroot(filename) mkdir(pathname mode) mkdirat(dfd pathname mode) "
     "rmdir(pathname) unlink(pathname) unlinkat(dfd pathname flag:unlink) rename(oldname newname) "
     "renameat(olddfd oldname newdfd newname) renameat2(olddfd oldname newdfd newname flags:rename) "
     "link(oldname newname) linkat(olddfd oldname newdfd newname flags:at) symlink(oldname newname) "
     "symlinkat(oldname newdfd newname) mknod(filename mode dev) mknodat(dfd filename mode dev) "
     "chmod(filename mode) fchmod(fd mode) fchmodat(dfd filename mode) "
     "fchmodat2(dfd filename mode flags:at) chown(filename uid gid) lchown(filename uid gid) "
     "fchown(fd uid gid) fchownat(dfd filename uid gid flag:at) truncate(path length:offset) "
     "utime(filename times) utimes(filename utimes) futimesat(dfd filename utimes) "
     "utimensat(dfd filename utimes flags:at) umask(mask:mode)=mode "
     "setxattr(pathname name:text value size flags) lsetxattr(pathname name:text value size flags) "
     "fsetxattr(fd name:text value size flags) removexattr(pathname name:text) "
     "lremovexattr(pathname name:text) fremovexattr(fd name:text) "
     "mount(dev_name:path dir_name:path type:text flags data) umount2(name:path flags) "
     "pivot_root(new_root:path put_old:path) open_tree(dfd filename flags)=fd "
     "move_mount(from_dfd:fd from_path:path to_dfd:fd to_path:path flags) "
     "fsopen(fs_name:text flags)=fd fsconfig(fd cmd:int key:text value aux:int) "
     "fsmount(fd flags attr_flags)=fd fspick(dfd path flags)=fd mount_setattr(dfd path flags uattr size) "
     "swapon(path swap_flags) swapoff(path) acct(name:path) quotactl(cmd special:path id:int addr) "
     "statmount(req buf size flags) listmount(req mnt_ids count flags)"},
    {"poll",
     "poll(ufds nfds:int timeout:int) ppoll(ufds nfds:int tsp:time sigmask sigsetsize) "
     "select(n:int inp outp exp tvp) pselect6(n:int inp outp exp tsp:time sig:hex) "
     "epoll_create(size:int)=fd epoll_create1(flags:new)=fd epoll_ctl(epfd op:epoll fd event) "
     "epoll_wait(epfd events maxevents:int timeout:int) "
     "epoll_pwait(epfd events maxevents:int timeout:int sigmask sigsetsize) "
     "epoll_pwait2(epfd events maxevents:int timeout:time sigmask sigsetsize)"},
    {"network",
     "socket(family:family type:socket protocol:int)=fd "
     "socketpair(family:family type:socket protocol:int usockvec:pair) "
     "bind(fd umyaddr:address addrlen:int) connect(fd uservaddr:address addrlen:int) "
     "listen(fd backlog:int) accept(fd upeer_sockaddr:peer upeer_addrlen)=fd "
     "accept4(fd upeer_sockaddr:peer upeer_addrlen flags:new)=fd shutdown(fd how:shutdown) "
     "getsockname(fd usockaddr:peer usockaddr_len) getpeername(fd usockaddr:peer usockaddr_len) "
     "sendto(fd buff:bytes len flags:message addr:address addr_len:int) "
     "recvfrom(fd ubuf:filled size flags:message addr:peer addr_len) "
     "sendmsg(fd msg flags:message) recvmsg(fd msg flags:message) sendmmsg(fd mmsg vlen flags:message) "
     "recvmmsg(fd mmsg vlen flags:message timeout:time) socketcall(call:int args) "
     "setsockopt(fd level:level optname:int optval optlen:int) "
     "getsockopt(fd level:level optname:int optval optlen)"},
    {"memory",
     "brk(brk)=hex mmap(addr len prot:protection flags:mapping fd off:offset)=hex munmap(addr len) "
     "mprotect(start len prot:protection) pkey_mprotect(start len prot:protection pkey:int) "
     "mremap(addr old_len:size new_len:size flags:remap new_addr)=hex "
     "madvise(start len_in:size behavior:advice) process_madvise(pidfd vec vlen behavior:advice flags) "
     "msync(start len flags) mincore(start len vec) mlock(start len) mlock2(start len flags) "
     "munlock(start len) mlockall(flags) munlockall() mseal(start len flags) "
     "mbind(start len mode:int nmask maxnode:size flags) set_mempolicy(mode:int nmask maxnode:size) "
     "get_mempolicy(policy nmask maxnode:size addr flags) membarrier(cmd:int flags cpu_id:int) "
     "move_pages(pid nr_pages:size pages nodes status flags) pkey_alloc(flags init_val) "
     "pkey_free(pkey:int) map_shadow_stack(addr size flags)=hex"},
    {"process",
     "fork() vfork() clone(clone_flags:clone newsp parent_tidptr arg3 arg4) clone3(uargs size) "
     "execve(filename argv:list envp) execveat(dfd filename argv:list envp flags:at) "
     "exit(error_code:int) exit_group(error_code:int) wait4(upid:int stat_addr options:wait ru) "
     "waitid(which:int upid:int infop options:wait ru) kill(pid sig) tkill(pid sig) "
     "tgkill(tgid:int pid sig) rt_sigqueueinfo(pid sig uinfo) rt_tgsigqueueinfo(tgid:int pid sig uinfo) "
     "pidfd_open(pid flags)=fd pidfd_send_signal(pidfd sig info flags) "
     "pidfd_getfd(pidfd fd:int flags)=fd unshare(unshare_flags:clone) setns(fd flags:clone)"},
    {"signal",
     "rt_sigaction(sig act oact sigsetsize) rt_sigprocmask(how:mask nset oset sigsetsize) "
     "rt_sigreturn() rt_sigpending(uset sigsetsize) rt_sigsuspend(unewset sigsetsize) "
     "rt_sigtimedwait(uthese uinfo uts:time sigsetsize) sigaltstack(uss uoss) pause() "
     "signalfd(fd mask sigsetsize)=fd signalfd4(fd mask sigsetsize flags:new)=fd "
     "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"},
    {"ipc",
     "futex(uaddr op:futex val:int utime uaddr2 val3:int) futex_wake(uaddr mask nr:int flags) "
     "futex_waitv(waiters nr_futexes:int flags timeout:time clockid:clock) "
     "futex_wait(uaddr val mask flags timeout:time clockid:clock) "
     "shmget(key size shmflg) shmat(shmid:int shmaddr shmflg)=hex shmdt(shmaddr) "
     "shmctl(shmid:int cmd:int buf) semget(key nsems:int semflg) semop(semid:int tsops nsops:int) "
     "semtimedop(semid:int tsops nsops:int timeout:time) semctl(semid:int semnum:int cmd:int arg) "
     "msgget(key msgflg) msgsnd(msqid:int msgp msgsz:size msgflg) msgctl(msqid:int cmd:int buf) "
     "msgrcv(msqid:int msgp msgsz:size msgtyp:offset msgflg) mq_open(name:text oflag:open mode attr)=fd "
     "mq_unlink(name:text) mq_timedsend(fd msg:bytes len prio:int timeout:time) "
     "mq_timedreceive(fd msg:filled len prio timeout:time) mq_notify(fd notification) "
     "mq_getsetattr(fd new old) process_vm_readv(pid lvec liovcnt:size rvec riovcnt:size flags) "
     "process_vm_writev(pid lvec liovcnt:size rvec riovcnt:size flags)"},
    {"clock",
     "nanosleep(rqtp:time rmtp) clock_nanosleep(which_clock:clock flags rqtp:time rmtp) "
     "clock_gettime(which_clock:clock tp) clock_settime(which_clock:clock tp:time) "
     "clock_getres(which_clock:clock tp) clock_adjtime(which_clock:clock utx) adjtimex(txc) "
     "gettimeofday(tv tz) settimeofday(tv tz) time(tloc) times(tbuf) alarm(seconds:int) "
     "getitimer(which:int value) setitimer(which:int value ovalue) "
     "timer_create(which_clock:clock spec timer_id) timer_settime(timer_id:int flags new old) "
     "timer_gettime(timer_id:int setting) timer_getoverrun(timer_id:int) timer_delete(timer_id:int) "
     "timerfd_create(clockid:clock flags:new)=fd timerfd_settime(fd flags utmr otmr) "
     "timerfd_gettime(fd otmr) restart_syscall()"},
    {"creds",
     "getuid() geteuid() getgid() getegid() setuid(uid) setgid(gid) setfsuid(uid) setfsgid(gid) "
     "setreuid(ruid:int euid:int) setregid(rgid:int egid:int) setresuid(ruid:int euid:int suid:int) "
     "setresgid(rgid:int egid:int sgid:int) getresuid(ruidp euidp suidp) getresgid(rgidp egidp sgidp) "
     "getgroups(size:int grouplist) setgroups(size:int grouplist) capget(header dataptr) "
     "capset(header data) prctl(option:prctl arg2 arg3 arg4 arg5) seccomp(op:int flags uargs) "
     "add_key(type:text description:text payload plen:size ringid:int) "
     "keyctl(option:int arg2 arg3 arg4 arg5) landlock_create_ruleset(attr size flags)=fd "
     "landlock_add_rule(fd rule_type:int rule_attr flags) landlock_restrict_self(fd flags)"},
    {"system",
     "getpid() getppid() gettid() getpgid(pid) getpgrp() setpgid(pid pgid:int) getsid(pid) setsid() "
     "uname(name) sysinfo(info) sethostname(name:bytes len:int) getrandom(ubuf len flags:random) "
     "getrlimit(resource:limit rlim) setrlimit(resource:limit rlim) getrusage(who:int ru) "
     "prlimit64(pid resource:limit new_rlim old_rlim) getpriority(which:int who:int) "
     "setpriority(which:int who:int niceval:int) ioprio_get(which:int who:int) "
     "ioprio_set(which:int who:int ioprio) sched_yield() getcpu(cpup nodep) "
     "sched_getaffinity(pid len mask) sched_setaffinity(pid len mask) sched_getparam(pid param) "
     "sched_setparam(pid param) sched_getscheduler(pid) sched_setscheduler(pid policy:int param) "
     "sched_getattr(pid uattr size flags) sched_setattr(pid uattr flags) "
     "sched_get_priority_max(policy:int) sched_get_priority_min(policy:int) "
     "arch_prctl(option arg2) set_tid_address(tidptr) set_robust_list(head len) "
     "get_robust_list(pid head_ptr len_ptr) rseq(rseq rseq_len:int flags sig:hex) personality(persona) "
     "ptrace(request:int pid addr data) kcmp(pid1:int pid2:int type:int idx1 idx2) "
     "bpf(cmd:int uattr size:int) perf_event_open(attr_uptr pid cpu:int group_fd:fd flags)=fd "
     "syslog(type:int buf len:int) reboot(magic1 magic2 cmd arg) init_module(umod len uargs:text) "
     "finit_module(fd uargs:text flags) delete_module(name:text flags)"},
    {0},
};
/* clang-format on */
