/* UNIT_TEST(name) { ... } defines a test and lists it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

void unit_register(struct CMUnitTest test);

#define UNIT_TEST(name)                                                                            \
    static void name(void **);                                                                     \
    [[gnu::constructor]] static void register_##name()                                             \
    {                                                                                              \
        unit_register((struct CMUnitTest)cmocka_unit_test(name));                                  \
    }                                                                                              \
    static void name(void **)

/* Seeded alike for every test, so a failure repeats. */
uint64_t unit_random();

static inline uint32_t unit_below(size_t limit)
{
    return (uint32_t)(unit_random() % limit);
}
