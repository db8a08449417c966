/* Things for one-liners to watch, the same on every run. Its first argument picks what it does. */
#define _SDT_HAS_SEMAPHORES 1
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")

struct order {
    int id;
    short change;
    unsigned char flags : 3, kind : 5;
    char name[8];
    int sizes[3];
    unsigned char address[16];
    struct order *next;
};

long grand_total = 4200;
unsigned short shop_sale_semaphore __attribute__((section(".probes")));

KEPT int my_func(long number, const char *word, struct order *order)
{
    USE(word);
    USE(order);
    if (shop_sale_semaphore && order)
        DTRACE_PROBE4(shop, sale, number, word, order->change, 7);
    return (int)(number * number) - 10;
}

KEPT long many(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
    USE(a);
    return a + b + c + d + e + f + g + h + i;
}

KEPT void nap(long microseconds)
{
    usleep((useconds_t)microseconds);
    USE(0);
}

KEPT void take_text(const char *text, char **words)
{
    USE(text);
    USE(words);
}

static void shop(void)
{
    char words[][8] = {"apple", "fig", "apple", "plum", "apple", "fig"};
    struct order last = {.id = 99, .name = "last"};
    for (int i = 0; i < 6; i++) {
        struct order order = {i,     (short)(-3 * i),  i & 7,         20 + i,
                              "tea", {i, 10 * i, 100}, {10, 0, 0, i}, &last};
        USE(my_func(i - 1, words[i], &order));
        char byte[16] = {0};
        USE(write(-1, byte, (size_t)i + 1));
    }
    volatile long one = 1;
    USE(many(one, one + 1, one + 2, one + 3, one + 4, one + 5, one + 6, one + 7, one + 8));
    char missing[] = "/nonexistent/file";
    USE(open(missing, O_RDONLY));
    take_text(words[3], (char *[]){words[0], words[1], words[3], NULL});
}

static void texts(void)
{
    char odd[] = "a\033[31m\xff\"\xc3\xa9", lengthy[1000] = {0};
    memset(lengthy, 'x', sizeof lengthy - 1);
    take_text(odd, NULL);
    take_text(lengthy, NULL);
    take_text(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), NULL);
    /* This path's page is not in memory until the kernel itself reads it. */
    int file = open("path", O_RDWR | O_CREAT, 0600);
    USE(write(file, "/untouched", 11));
    USE(open(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, file, 0), O_RDONLY));
}

KEPT void leaf(long number)
{
    USE(number);
}

KEPT void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        leaf(0);
    USE(depth);
}

/* Each number takes a path of its own, by its bits. */
KEPT void left(long number, int bits);
KEPT void right(long number, int bits);
#define TURN(number, bits)                                                                         \
    (!(bits)                        ? leaf(number)                                                 \
     : (number) >> ((bits) - 1) & 1 ? right(number, (bits) - 1)                                    \
                                    : left(number, (bits) - 1))

KEPT void left(long number, int bits)
{
    TURN(number, bits);
    USE(1);
}

KEPT void right(long number, int bits)
{
    TURN(number, bits);
    USE(2);
}

static void *repeat(void *count)
{
    for (long i = 0; i < (long)count; i++)
        leaf(i);
    return NULL;
}

static void time_calls(long count, int makes_system_calls)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    char word[] = "apple";
    for (long i = 0; i < count; i++)
        USE(makes_system_calls ? write(-1, word, (size_t)i % 64) : my_func(i % 64, word, NULL));
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("nanoseconds %f\n",
           ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
               (double)count);
}

int main(int argc, char **argv)
{
    const char *job = argc > 1 ? argv[1] : "shop";
    long count = argc > 2 ? atol(argv[2]) : 0;
    pthread_t thread;
    if (strcmp(job, "wait") == 0 && getchar() == EOF)
        return 1;
    if (strcmp(job, "shop") == 0 || strcmp(job, "wait") == 0)
        shop();
    if (strcmp(job, "texts") == 0)
        texts();
    if (strcmp(job, "descend") == 0)
        descend((int)count);
    for (long i = 0; strcmp(job, "paths") == 0 && i < count; i++)
        left(i, 16);
    for (long i = 0; strcmp(job, "naps") == 0 && i < 3; i++)
        nap(count);
    if (strcmp(job, "threads") == 0 && pthread_create(&thread, NULL, repeat, (void *)count) == 0) {
        repeat((void *)count);
        pthread_join(thread, NULL);
    }
    if (strcmp(job, "calls") == 0 || strcmp(job, "writes") == 0)
        time_calls(count, *job == 'w');
    USE(job);
    return strcmp(job, "fail") == 0 ? 3 : 0;
}
