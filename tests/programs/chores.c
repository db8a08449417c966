/* A little of everything that system-wide scripts watch for. It is run only in a guest. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : _exit(__LINE__))

static void talk(void)
{
    static char bytes[8192];
    struct sockaddr_in address = {AF_INET, htons(4321), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    MUST(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
         listen(listener, 4) == 0);
    MUST(connect(client, (struct sockaddr *)&address, sizeof address) == 0);
    int server = accept(listener, NULL, NULL), pair[2];
    MUST(write(client, bytes, sizeof bytes) == sizeof bytes);
    MUST(recv(server, bytes, sizeof bytes, MSG_WAITALL) == sizeof bytes);
    close(server);
    MUST(read(client, bytes, 1) == 0);
    close(client);
    close(listener);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && write(pair[0], "hi\n", 3) == 3);
    MUST(read(pair[1], bytes, 3) == 3);
}

static void write_to_disk(void)
{
    static _Alignas(4096) char block[4096];
    int disk = open("/dev/loop0", O_WRONLY | O_DIRECT);
    for (int i = 0; i < 5; i++)
        MUST(write(disk, block, sizeof block) == sizeof block);
    MUST(fsync(disk) == 0);
}

static void *worker(void *nothing)
{
    return nothing;
}

int main(void)
{
    talk();
    write_to_disk();
    if (!fork())
        execl("/bin/echo", "echo", "-n", "", "", NULL);
    wait(NULL);
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, worker, NULL) == 0 && pthread_join(thread, NULL) == 0);
    struct addrinfo *found;
    MUST(getaddrinfo("127.0.0.1", NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) ==
         0);
    freeaddrinfo(found);
    MUST(syscall(SYS_statx, AT_FDCWD, "/no/such/file", 0, 0, &(struct statx){0}) != 0);
    MUST(kill(getpid(), 0) == 0 && setuid(0) == 0);
    return (int)syscall(SYS_nanosleep, &(struct timespec){0, 20000000}, NULL);
}
