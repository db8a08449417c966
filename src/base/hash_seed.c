#include "base/hash_seed.h"

#include <sys/random.h>

uint64_t hash_seed;

[[gnu::constructor]] static void choose_seed()
{
    if (getrandom(&hash_seed, sizeof hash_seed, GRND_NONBLOCK) < 0)
        hash_seed = (uintptr_t)&hash_seed;
}
