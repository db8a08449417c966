#include "syscalls/kinds.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

/* A constant is shown as perf shows it: without what is up to its first underscore. */
#define C(name) {#name, name}
#define LIST(...)                                                                                  \
    (const Constant[])                                                                             \
    {                                                                                              \
        __VA_ARGS__, {0}                                                                           \
    }
#define CHOICE(name, ...) {name, SHAPE_NAMED, .choice_mask = UINT32_MAX, LIST(__VA_ARGS__)}
#define FLAGS(name, ...) {name, SHAPE_NAMED, .flags = LIST(__VA_ARGS__)}
#define PLAIN(name, its_shape, its_copy) {name, .shape = (its_shape), .copy = (its_copy)}

/* clang-format off */
static const Kind kinds[] = {
    PLAIN("hex", SHAPE_HEX, COPY_NOTHING),          PLAIN("int", SHAPE_INT, COPY_NOTHING),
    PLAIN("size", SHAPE_SIZE, COPY_NOTHING),        PLAIN("offset", SHAPE_OFFSET, COPY_NOTHING),
    PLAIN("mode", SHAPE_MODE, COPY_NOTHING),        PLAIN("new_mode", SHAPE_NEW_MODE, COPY_NOTHING),
    PLAIN("fd", SHAPE_FILE, COPY_FILE),             PLAIN("sig", SHAPE_SIGNAL, COPY_NOTHING),
    PLAIN("path", SHAPE_PATH, COPY_STRING),         PLAIN("text", SHAPE_TEXT, COPY_STRING),
    PLAIN("filled_text", SHAPE_TEXT, COPY_FILLED_TEXT), PLAIN("list", SHAPE_LIST, COPY_LIST),
    PLAIN("bytes", SHAPE_BYTES, COPY_BUFFER),       PLAIN("filled", SHAPE_BYTES, COPY_FILLED),
    PLAIN("address", SHAPE_ADDRESS, COPY_ADDRESS),  PLAIN("peer", SHAPE_ADDRESS, COPY_NEW_ADDRESS),
    PLAIN("time", SHAPE_TIME, COPY_TIME),           PLAIN("pair", SHAPE_PAIR, COPY_NEW_PAIR),
    {"open", SHAPE_NAMED, .choice_mask = O_ACCMODE, LIST(C(O_RDONLY), C(O_WRONLY), C(O_RDWR)),
     LIST(C(O_CREAT), C(O_EXCL), C(O_NOCTTY), C(O_TRUNC), C(O_APPEND), C(O_NONBLOCK), C(O_SYNC),
          C(O_DSYNC), C(O_ASYNC), C(O_DIRECT), C(O_TMPFILE), C(O_DIRECTORY), C(O_NOFOLLOW),
          C(O_NOATIME), C(O_CLOEXEC), C(O_PATH))},
    FLAGS("new", C(O_NONBLOCK), C(O_DIRECT), C(O_CLOEXEC)),
    FLAGS("at", C(AT_SYMLINK_NOFOLLOW), C(AT_EACCESS), C(AT_SYMLINK_FOLLOW), C(AT_NO_AUTOMOUNT),
          C(AT_EMPTY_PATH), C(AT_STATX_FORCE_SYNC), C(AT_STATX_DONT_SYNC)),
    FLAGS("unlink", C(AT_REMOVEDIR)),
    FLAGS("rename", C(RENAME_NOREPLACE), C(RENAME_EXCHANGE), C(RENAME_WHITEOUT)),
    FLAGS("access", {"_F", F_OK}, {"_R", R_OK}, {"_W", W_OK}, {"_X", X_OK}),
    FLAGS("flock", C(LOCK_SH), C(LOCK_EX), C(LOCK_NB), C(LOCK_UN)),
    CHOICE("whence", C(SEEK_SET), C(SEEK_CUR), C(SEEK_END), C(SEEK_DATA), C(SEEK_HOLE)),
    CHOICE("fcntl", C(F_DUPFD), C(F_GETFD), C(F_SETFD), C(F_GETFL), C(F_SETFL), C(F_GETLK),
           C(F_SETLK), C(F_SETLKW), C(F_SETOWN), C(F_GETOWN), C(F_OFD_GETLK), C(F_OFD_SETLK),
           C(F_OFD_SETLKW), C(F_DUPFD_CLOEXEC), C(F_SETPIPE_SZ), C(F_GETPIPE_SZ), C(F_ADD_SEALS),
           C(F_GET_SEALS)),
    CHOICE("ioctl", C(TCGETS), C(TCSETS), C(TCSETSW), C(TCSETSF), C(TIOCGWINSZ), C(TIOCSWINSZ),
           C(TIOCGPGRP), C(TIOCSPGRP), C(TIOCSCTTY), C(FIONREAD), C(FIONBIO), C(FIOCLEX), C(FIONCLEX)),
    CHOICE("epoll", {"_ADD", EPOLL_CTL_ADD}, {"_DEL", EPOLL_CTL_DEL}, {"_MOD", EPOLL_CTL_MOD}),
    CHOICE("family", C(AF_UNSPEC), C(AF_UNIX), C(AF_INET), C(AF_INET6), C(AF_NETLINK), C(AF_PACKET),
           C(AF_BLUETOOTH), C(AF_ALG), C(AF_VSOCK), C(AF_XDP)),
    {"socket", SHAPE_NAMED, .choice_mask = 15,
     LIST(C(SOCK_STREAM), C(SOCK_DGRAM), C(SOCK_RAW), C(SOCK_SEQPACKET)),
     LIST(C(SOCK_NONBLOCK), C(SOCK_CLOEXEC))},
    CHOICE("shutdown", C(SHUT_RD), C(SHUT_WR), C(SHUT_RDWR)),
    CHOICE("level", C(SOL_SOCKET), C(IPPROTO_IP), C(IPPROTO_TCP), C(IPPROTO_UDP), C(IPPROTO_IPV6),
           C(SOL_NETLINK)),
    FLAGS("message", C(MSG_OOB), C(MSG_PEEK), C(MSG_TRUNC), C(MSG_DONTWAIT), C(MSG_EOR),
          C(MSG_WAITALL), C(MSG_ERRQUEUE), C(MSG_NOSIGNAL), C(MSG_MORE), C(MSG_WAITFORONE),
          C(MSG_ZEROCOPY), C(MSG_FASTOPEN), C(MSG_CMSG_CLOEXEC)),
    FLAGS("protection", C(PROT_NONE), C(PROT_READ), C(PROT_WRITE), C(PROT_EXEC)),
    {"mapping", SHAPE_NAMED, .choice_mask = 15,
     LIST(C(MAP_SHARED), C(MAP_PRIVATE), C(MAP_SHARED_VALIDATE)),
     LIST(C(MAP_FIXED), C(MAP_ANONYMOUS), C(MAP_GROWSDOWN), C(MAP_DENYWRITE), C(MAP_LOCKED),
          C(MAP_NORESERVE), C(MAP_POPULATE), C(MAP_STACK), C(MAP_HUGETLB), C(MAP_FIXED_NOREPLACE))},
    FLAGS("remap", C(MREMAP_MAYMOVE), C(MREMAP_FIXED), C(MREMAP_DONTUNMAP)),
    CHOICE("advice", C(MADV_NORMAL), C(MADV_RANDOM), C(MADV_SEQUENTIAL), C(MADV_WILLNEED),
           C(MADV_DONTNEED), C(MADV_FREE), C(MADV_REMOVE), C(MADV_DONTFORK), C(MADV_HUGEPAGE),
           C(MADV_NOHUGEPAGE), C(MADV_DONTDUMP), C(MADV_DODUMP), C(MADV_COLD), C(MADV_PAGEOUT)),
    {"clone", SHAPE_NAMED, .choice_mask = CSIGNAL, LIST({"", 0}, C(SIGCHLD)),
     LIST(C(CLONE_VM), C(CLONE_FS), C(CLONE_FILES), C(CLONE_SIGHAND), C(CLONE_PIDFD), C(CLONE_VFORK),
          C(CLONE_PARENT), C(CLONE_THREAD), C(CLONE_NEWNS), C(CLONE_SYSVSEM), C(CLONE_SETTLS),
          C(CLONE_PARENT_SETTID), C(CLONE_CHILD_CLEARTID), C(CLONE_CHILD_SETTID), C(CLONE_NEWCGROUP),
          C(CLONE_NEWUTS), C(CLONE_NEWIPC), C(CLONE_NEWUSER), C(CLONE_NEWPID), C(CLONE_NEWNET))},
    FLAGS("wait", C(WNOHANG), C(WUNTRACED), C(WEXITED), C(WCONTINUED), C(WNOWAIT), {"WALL", __WALL}),
    CHOICE("mask", C(SIG_BLOCK), C(SIG_UNBLOCK), C(SIG_SETMASK)),
    {"futex", SHAPE_NAMED, .choice_mask = 127,
     LIST(C(FUTEX_WAIT), C(FUTEX_WAKE), C(FUTEX_REQUEUE), C(FUTEX_CMP_REQUEUE), C(FUTEX_WAKE_OP),
          C(FUTEX_LOCK_PI), C(FUTEX_UNLOCK_PI), C(FUTEX_WAIT_BITSET), C(FUTEX_WAKE_BITSET)),
     LIST(C(FUTEX_PRIVATE_FLAG), C(FUTEX_CLOCK_REALTIME))},
    CHOICE("clock", C(CLOCK_REALTIME), C(CLOCK_MONOTONIC), C(CLOCK_PROCESS_CPUTIME_ID),
           C(CLOCK_THREAD_CPUTIME_ID), C(CLOCK_MONOTONIC_RAW), C(CLOCK_BOOTTIME), C(CLOCK_TAI)),
    CHOICE("prctl", C(PR_SET_PDEATHSIG), C(PR_GET_DUMPABLE), C(PR_SET_DUMPABLE), C(PR_SET_NAME),
           C(PR_GET_NAME), C(PR_SET_SECCOMP), C(PR_CAPBSET_READ), C(PR_SET_TIMERSLACK),
           C(PR_SET_CHILD_SUBREAPER), C(PR_SET_NO_NEW_PRIVS), C(PR_SET_VMA)),
    CHOICE("limit", C(RLIMIT_CPU), C(RLIMIT_FSIZE), C(RLIMIT_DATA), C(RLIMIT_STACK), C(RLIMIT_CORE),
           C(RLIMIT_NPROC), C(RLIMIT_NOFILE), C(RLIMIT_MEMLOCK), C(RLIMIT_AS)),
    FLAGS("random", C(GRND_NONBLOCK), C(GRND_RANDOM), C(GRND_INSECURE)),
};

static const char *const usual_kinds[][2] = {
    {"fd", " fd dfd olddfd newdfd epfd pidfd "},
    {"path", " path filename pathname oldname newname "},
    {"size", " size count len vlen sigsetsize "},
    {"offset", " offset pos "},
    {"int", " pid uid gid "},
    {"mode", " mode "},
    {"sig", " sig "},
};
/* clang-format on */

static const Kind *find(const char *name)
{
    array_each(kind, kinds)
        if (string_equals(name, kind->name))
            return kind;
    return kinds;
}

const Kind *kind_of_argument(const char *name, const char *stated)
{
    AUTO_FREE char *word = string_format(" %s ", name);
    array_each(usual, usual_kinds)
        stated = !stated && strstr((*usual)[1], word) ? (*usual)[0] : stated;
    return stated ? find(stated) : kinds;
}

static void append_name(Buffer *text, size_t start, const char *name)
{
    const char *underscore = strchr(name, '_');
    BUFFER_PUT(text, text->count > start && *name ? "|" : "", underscore ? underscore + 1 : name);
}

void kind_append_named(Buffer *text, const Kind *kind, uint32_t value)
{
    size_t start = text->count;
    uint32_t rest = value;
    for (const Constant *choice = kind->choices; choice && choice->name; choice++) {
        if (choice->value == (value & kind->choice_mask)) {
            append_name(text, start, choice->name);
            rest &= ~kind->choice_mask;
        }
    }
    for (const Constant *flag = kind->flags; flag && flag->name; flag++) {
        if (flag->value ? (rest & flag->value) == flag->value : !value) {
            append_name(text, start, flag->name);
            rest &= ~flag->value;
        }
    }
    if (rest || text->count == start)
        buffer_format(text, text->count > start ? "|%#x" : "%#x", rest);
}
