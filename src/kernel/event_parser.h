/* Events as people type them after -e, in perf's syntax:
 *
 *     cycles:u   L1-dcache-load-misses   r1a8   cpu/event=0x3c,period=100000/pp
 *     sched:sched_*   mem:0x601040/8:w   {cycles,instructions}:u
 */
#pragma once

#include "kernel/event_spec.h"

/* Appends each event of a comma-separated list. `pmu_directory` is usually PMU_DIRECTORY. */
[[nodiscard]] Error *event_parser_parse(EventSpecList *specs, const char *text,
                                        const char *pmu_directory);
