/* With no hardware to say so: which access to memory a thread was waiting for.
 *
 * A timer's interrupt is taken once the oldest instruction retires, so a sample lands just after
 * the one that stalled. Unless that overwrote its own address, the sample's registers still hold
 * it. A plain store never holds up retirement, so accesses near a sample are noted too, with no
 * time. */
#pragma once

#include "arch/decoder.h"
#include "unwind/code_map.h"

typedef struct Stall {
    uint64_t instruction, address; /* both in the process */
    uint8_t size, access;
    bool is_passing; /* the access was only nearby, so it is not what took the time */
} Stall;

/* A zeroed one finds nothing. */
typedef struct Stalls {
    Decoder *decoder;
    const Arch *arch;
    Map functions; /* by binary and start */
} Stalls;

[[nodiscard]] Error *stalls_init(Stalls *stalls, const Arch *arch);
void stalls_deinit(Stalls *stalls);

/* Before a binary that it has seen is destroyed. */
void stalls_forget(Stalls *stalls);

/* `site` is where the registers' pc is. */
bool stalls_find(Stalls *stalls, const Site *site, const Registers *registers, Stall *stall);
