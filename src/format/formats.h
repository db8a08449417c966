/* Opens a profile in any format that sear reads, told apart by content. */
#pragma once

#include "format/reader.h"

/* The profile must be deinitialised whatever the result. */
[[nodiscard]] FormatReader formats_read;
