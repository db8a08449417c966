#include "lang/type_table.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/if_ether.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

typedef struct Constant {
    const char *name;
    int64_t number;
} Constant;

/* clang-format off */
#define C(name) {#name, name}

static const Constant constants[] = {
    C(AF_UNSPEC), C(AF_UNIX), C(AF_LOCAL), C(AF_INET), C(AF_INET6), C(AF_NETLINK), C(AF_PACKET),
    C(AF_VSOCK), C(PF_UNIX), C(PF_INET), C(PF_INET6), C(SOCK_STREAM), C(SOCK_DGRAM), C(SOCK_RAW),
    C(SOL_SOCKET), C(MSG_PEEK), C(MSG_DONTWAIT), C(IPPROTO_IP), C(IPPROTO_ICMP), C(IPPROTO_TCP),
    C(IPPROTO_UDP), C(IPPROTO_IPV6), C(ETH_P_IP), C(ETH_P_IPV6), C(ETH_P_ARP), C(ETH_HLEN),
    C(O_ACCMODE), C(O_RDONLY), C(O_WRONLY), C(O_RDWR), C(O_CREAT), C(O_EXCL), C(O_TRUNC),
    C(O_APPEND), C(O_NONBLOCK), C(O_SYNC), C(O_DSYNC), C(O_DIRECT), C(O_DIRECTORY), C(O_NOFOLLOW),
    C(O_CLOEXEC), C(O_PATH), C(O_TMPFILE), C(AT_FDCWD), C(SEEK_SET), C(SEEK_CUR), C(SEEK_END),
    C(S_IFMT), C(S_IFREG), C(S_IFDIR), C(S_IFLNK), C(S_IFSOCK), C(S_IFIFO), C(S_IFCHR), C(S_IFBLK),
    C(S_ISUID), C(S_ISGID), C(PATH_MAX), C(NAME_MAX), C(PROT_NONE), C(PROT_READ), C(PROT_WRITE),
    C(PROT_EXEC), C(MAP_SHARED), C(MAP_PRIVATE), C(MAP_FIXED), C(MAP_ANONYMOUS), C(MAP_HUGETLB),
    C(CLONE_VM), C(CLONE_VFORK), C(CLONE_THREAD), C(CLONE_NEWNS), C(CLONE_NEWPID), C(CLONE_NEWNET),
    C(CLONE_NEWUSER), C(FUTEX_WAIT), C(FUTEX_WAKE), C(FUTEX_WAIT_BITSET), C(FUTEX_PRIVATE_FLAG),
    C(FUTEX_CMD_MASK), C(CLOCK_REALTIME), C(CLOCK_MONOTONIC), C(CAP_SYS_ADMIN), C(CAP_NET_ADMIN),
    C(CAP_NET_RAW), C(CAP_SYS_PTRACE), C(INT_MAX), C(UINT_MAX), {"NULL", 0},
    /* The kernel's own, which have kept their values since Linux 5.10. */
    {"TASK_RUNNING", 0}, {"TASK_INTERRUPTIBLE", 1}, {"TASK_UNINTERRUPTIBLE", 2},
    {"TASK_DEAD", 0x80}, {"TASK_NOLOAD", 0x400}, {"TASK_IDLE", 0x402}, {"TASK_REPORT_MAX", 0x100},
    {"TASK_COMM_LEN", 16}, {"PF_EXITING", 4}, {"PF_KTHREAD", 0x200000}, {"MINORBITS", 20},
    {"MINORMASK", 0xfffff}, {"SECTOR_SHIFT", 9}, {"SECTOR_SIZE", 512}, {"REQ_OP_MASK", 0xff},
    {"FMODE_READ", 1}, {"FMODE_WRITE", 2}, {"VM_READ", 1}, {"VM_WRITE", 2}, {"VM_EXEC", 4},
    {"IFNAMSIZ", 16}, {"MAX_ERRNO", 4095}, {"NSEC_PER_USEC", 1000}, {"NSEC_PER_MSEC", 1000000},
    {"NSEC_PER_SEC", 1000000000},
};
/* clang-format on */

bool header_constant(const char *name, uint64_t *number)
{
    array_each(constant, constants) {
        *number = (uint64_t)constant->number;
        if (string_equals(name, constant->name))
            return true;
    }
    for (int code = 1; code <= EHWPOISON; code++) {
        const char *error = strerrorname_np(code), *signal = sigabbrev_np(code);
        *number = (uint64_t)code;
        if ((error && string_equals(name, error)) ||
            (signal && string_starts_with(name, "SIG") && string_equals(name + 3, signal)))
            return true;
    }
    *number = (uint64_t)getpagesize();
    return string_equals(name, "PAGE_SIZE");
}
