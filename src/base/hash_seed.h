/* New in each run, so that no file can be made whose keys all land in one place of a table.
 * It follows that no output may depend on a table's order. */
#pragma once

#include <stdint.h>

extern uint64_t hash_seed;
