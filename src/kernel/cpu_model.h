/* Which processor this is. */
#pragma once

#include "base/memory.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu"

typedef struct CpuModel {
    /* "intel-06-8f", "amd-19-11" or "arm-41-d49-r0p3", in hexadecimal; or "unknown". */
    char id[24];
    bool has_smt, is_virtual;
    double nominal_ghz; /* 0 if not known */
} CpuModel;

CpuModel cpu_model_read();
