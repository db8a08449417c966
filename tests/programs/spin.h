/* Busy work that is charged to the function that it is written in. */
#pragma once

#include "workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REPEAT_FOR(duration) for (double end = cpu_seconds() + (duration); cpu_seconds() < end;)

#define SPIN(duration)                                                                             \
    REPEAT_FOR(duration)                                                                           \
    BURN(400000)

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
