/* Makes system calls. "known" prints a pattern for the line that each should give. */
#define _GNU_SOURCE
#include "spin.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

/* A * stands for anything. */
#define EXPECT(...) (printf(__VA_ARGS__), putchar('\n'))
#define MISSING "= -1 ENOENT (No such file or directory)"

static void files(void)
{
    char here[256], buffer[16];
    getcwd(here, sizeof here);
    EXPECT("getcwd(buf: \"%s\", size: 256) = %zu", here, strlen(here) + 1);
    int file = openat(AT_FDCWD, "a \"b\"\n\x1b[2J\xff é", O_RDWR | O_CREAT | O_CLOEXEC, 0640);
    const char *shown = "a \\\"b\\\"\\n\\x1b[2J\\xff é";
    EXPECT("openat(dfd: CWD, filename: \"%s\", flags: RDWR|CREAT|CLOEXEC, mode: 0640) = %d", shown,
           file);
    write(file, "top secret", 10);
    EXPECT("write(fd: %d<%s/%s>, buf: 0x*, count: 10) = 10", file, here, shown);
    lseek(file, -4, SEEK_END);
    EXPECT("lseek(fd: %d<*>, offset: -4, whence: END) = 6", file);
    close(file);
    EXPECT("close(fd: %d<%s/%s>) = 0", file, here, shown);
    read(file, buffer, 1);
    EXPECT("read(fd: %d, buf: 0x*, count: 1) = -1 EBADF (Bad file descriptor)", file);
    unlink("a \"b\"\n\x1b[2J\xff é");
    file = open("before", O_WRONLY | O_CREAT, 0600);
    lseek(file, 1, SEEK_SET), rename("before", "after"), close(file), unlink("after");
    EXPECT("close(fd: %d<%s/after>) = 0", file, here);
    int other = open("/dev/null", O_WRONLY);
    EXPECT("openat(dfd: CWD, filename: \"/dev/null\", flags: WRONLY) = %d", file);
    int ends[2];
    pipe2(ends, O_NONBLOCK);
    EXPECT("pipe2(fildes: [%d, %d], flags: NONBLOCK) = 0", ends[0], ends[1]);
    struct stat status;
    fstat(ends[0], &status);
    splice(ends[0], NULL, other, NULL, 7, 0);
    EXPECT("splice(fd_in: %d<pipe:[%lu]>, off_in: 0, fd_out: %d</dev/null>, *) = -1 EAGAIN *",
           ends[0], status.st_ino, other);
}

static void sockets(void)
{
    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    EXPECT("socket(family: INET, type: STREAM|CLOEXEC, protocol: 0) = %d", server);
    struct sockaddr_in address = {AF_INET};
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    setsockopt(server, IPPROTO_IP, IP_FREEBIND, &(int){1}, sizeof(int));
    bind(server, (void *)&address, size);
    getsockname(server, (void *)&address, &size);
    EXPECT("getsockname(fd: %d<socket:[*]>, usockaddr: { .family: INET, port: %d, addr: 127.0.0.1 "
           "}, *) = 0",
           server, ntohs(address.sin_port));
    close(server);
    struct sockaddr_un local = {AF_UNIX, "no-such-socket"};
    connect(socket(AF_UNIX, SOCK_DGRAM, 0), (void *)&local, sizeof local);
    EXPECT("connect(fd: *, uservaddr: { .family: UNIX, path: \"no-such-socket\" }, addrlen: "
           "110) " MISSING);
}

/* On a page that has not been touched. */
static char *mapped(const char *text)
{
    int file = memfd_create("text", 0);
    write(file, text, strlen(text) + 1);
    return mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, file, 0);
}

static void awkward_strings(void)
{
    chdir(mapped("/never/touched"));
    EXPECT("chdir(filename: \"/never/touched\") " MISSING);
    chdir("");
    EXPECT("chdir(filename: \"\") " MISSING);
    size_t page = getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(
        "mmap(addr: 0, len: %zu, prot: READ|WRITE, flags: PRIVATE|ANONYMOUS, fd: -1, off: 0) = %p",
        2 * page, pages);
    munmap(pages + page, page);
    chdir(strcpy(pages + page - 6, "/edge"));
    EXPECT("chdir(filename: \"/edge\") " MISSING);
    pages[page - 1] = '!';
    chdir(pages + page - 6);
    EXPECT("chdir(filename: <unreadable>) = -1 EFAULT (Bad address)");
    chdir(memset(pages, '/', 2000));
    EXPECT("chdir(filename: \"%.1024s\"...) = 0", pages);
}

static void processes(void)
{
    nanosleep(&(struct timespec){0, 1000}, NULL);
    EXPECT("clock_nanosleep(which_clock: REALTIME, flags: 0, rqtp: { .tv_sec: 0, .tv_nsec: 1000 }, "
           "rmtp: 0) = 0");
    syscall(SYS_ppoll, NULL, 0, &(struct timespec){0, 2000}, NULL, 8);
    EXPECT("ppoll(ufds: 0, nfds: 0, tsp: { .tv_sec: 0, .tv_nsec: 2000 }, *) = 0");
    kill(getpid(), SIGCONT);
    EXPECT("kill(pid: %d, sig: CONT) = 0", getpid());
    syscall(999, 1, 2, 3, 4, 5, 6);
    EXPECT("syscall_999(arg0: 0x1, arg1: 0x2, arg2: 0x3, arg3: 0x4, arg4: 0x5, arg5: 0x6) = -1 "
           "ENOSYS *");
    fflush(stdout);
    if (!fork())
        execve(mapped("/proc/self/exe"), (char *[]){"calls", "many", "0", "", NULL},
               (char *[]){"KEY=top secret", NULL});
    wait(NULL);
    EXPECT("execve(filename: \"/proc/self/exe\", argv: [\"calls\", \"many\", \"0\", \"\"], envp: "
           "0x*) = 0");
    EXPECT("exit_group(error_code: 0) = ?");
}

FRAME static void ask_often(int count)
{
    for (int i = 0; i < count; i++)
        getppid();
}

static void *ask_in_thread(void *count)
{
    ask_often(atoi(count));
    return NULL;
}

/* It waits for a line first, says when it is done, and waits again. */
static void flood(const char *library, int count)
{
    puts("ready"), fflush(stdout), getchar();
    void (*ask)(void) = (void (*)(void))dlsym(dlopen(library, RTLD_NOW), "ask");
    for (int i = 0; i < count; i++)
        ask();
    puts("done"), fflush(stdout), getchar();
}

FRAME int main(int argc, char **argv)
{
    pthread_t thread;
    if (!strcmp(argv[1], "known"))
        files(), sockets(), awkward_strings(), processes();
    else if (!strcmp(argv[1], "many"))
        ask_often(atoi(argv[2]));
    else if (!strcmp(argv[1], "threads"))
        pthread_create(&thread, NULL, ask_in_thread, argv[2]), pthread_join(thread, NULL);
    else if (!strcmp(argv[1], "flood"))
        flood(argv[2], atoi(argv[3]));
#ifdef __x86_64__
    else /* 20 is getpid for 32 bits, and writev for 64. */
        __asm__ volatile("int $0x80" : "=a"(argc) : "a"(20), "b"(1), "c"(2), "S"(7) : "memory");
#endif
    return 0;
}
