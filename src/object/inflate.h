/* The compression that ELF files use. Each gives a new allocation, or null for damaged input or
 * a claimed size beyond belief. */
#pragma once

#include "base/cursor.h"

uint8_t *inflate_zlib(Bytes packed, uint64_t size);
uint8_t *inflate_zstd(Bytes packed, uint64_t size);
uint8_t *inflate_xz(Bytes packed, size_t *size);
