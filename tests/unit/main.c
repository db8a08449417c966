/* Usage: unit-tests [--list | NAME] */
#include "unit.h"

#include "base/memory.h"

#include <locale.h>

static struct CMUnitTest tests[256];
static size_t test_count;
static unsigned short seed[3];

void unit_register(struct CMUnitTest test)
{
    tests[test_count++] = test;
}

uint64_t unit_random()
{
    uint64_t high = (uint32_t)jrand48(seed);
    return high << 32 | (uint32_t)jrand48(seed);
}

static int reseed(void **)
{
    memset(seed, 7, sizeof seed);
    return 0;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    bool lists = argc > 1 && string_equals(argv[1], "--list");
    for (size_t i = 0; i < test_count; i++) {
        tests[i].setup_func = reseed;
        if (lists)
            puts(tests[i].name);
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return lists ? 0 : _cmocka_run_group_tests("unit", tests, test_count, nullptr, nullptr);
}
