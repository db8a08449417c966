/* What the page knows: JSON, a NUL, and then columns of LEB128 numbers, as web/page_model.js reads
 * them. The file gets shared, so it has only the names that the chosen samples need. */
#pragma once

#include "base/buffer.h"
#include "view/flame_options.h"

void page_data_pack(Buffer *data, const Selection *selection, int event,
                    const FlameOptions *options);
