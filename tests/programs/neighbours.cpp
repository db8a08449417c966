// Two workers, each on a CPU of its own, use memory in the way that is named.
#include "spin.h"

#include <atomic>
#include <sched.h>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>

struct alignas(64) Pair {
    volatile long left, right;
};
struct Base {
    int tag;
    std::atomic<int> count;
};
struct Worker : Base {
    char name[8];
};

Pair pair;
namespace pool
{
alignas(64) Worker workers[2][4];
}

static double deadline;
#define UNTIL_DONE                                                                                 \
    while (wall_seconds() < deadline)                                                              \
        for (int i = 0; i < 20000; i++)

FRAME static void store(volatile long *place)
{
    UNTIL_DONE *place = i;
}
FRAME static void increment(volatile long *place)
{
    UNTIL_DONE *place = *place + 1;
}
FRAME static void load(volatile long *place)
{
    UNTIL_DONE(void) * place;
}
FRAME static void bump(std::atomic<int> *place)
{
    UNTIL_DONE++ *place;
}

FRAME static void take_turns(volatile long *place, int side)
{
    for (double now; (now = wall_seconds()) < deadline;)
        for (int i = 0; i < 200 && long(now * 100) % 2 == side; i++)
            __sync_fetch_and_add(place, 1);
}

static void work(const std::string &mode, Pair *data, int side)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(side, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    volatile long *own = side ? &data->right : &data->left;
    if (mode == "stores")
        store(own);
    else if (mode == "reader")
        (side ? load : store)(own);
    else if (mode == "watcher")
        (side ? load : store)(&data->left);
    else if (mode == "readers")
        load(own);
    else if (mode == "turns")
        take_turns(own, side);
    else if (mode == "fields")
        bump(&pool::workers[1][1 + side].count);
    else
        increment(own);
}

int main(int, char **argv)
{
    std::string mode = argv[1];
    deadline = wall_seconds() + 0.4;
    pair.left = 1;
    if (mode == "processes" || mode == "copies") {
        // The child has the shared page at another address.
        int file = memfd_create("board", 0), access = PROT_READ | PROT_WRITE;
        if (ftruncate(file, 4096) || !mmap(nullptr, 4096, access, MAP_SHARED, file, 0))
            return 1;
        int side = fork() == 0;
        auto *shared = (Pair *)mmap(nullptr, 4096 << side, access, MAP_SHARED, file, 0);
        work(mode, mode == "copies" ? &pair : shared + 3, side);
        return !side && wait(nullptr) < 0;
    }
    Pair *data = mode == "heap" ? new Pair : &pair;
    std::thread other(work, mode, data, 1);
    work(mode, data, 0);
    other.join();
}
