/* Lets a person browse a recording that has been opened. */
#pragma once

#include "cli/reading.h"
#include "terminal/browser.h"

/* Whether the output would go to a terminal that can be drawn on. */
bool browsing_is_possible(const Reading *reading);

/* Makes every view of any waits when the reading is opened, so that a key can switch between them.
 */
void browsing_prepare(Reading *reading);

/* Set the browser's verb, sort and choices; this does the rest, and deinitialises it. It opens on
 * the code of `function`, unless that is 0. An interrupt ends the program. */
[[nodiscard]] Error *browsing_run(Browser *browser, Reading *reading, FunctionId function);
