/* What works on this machine, for this user. Each feature is tried; nothing is changed. */
#pragma once

#include "checkup/finding.h"

void checkup_machine(Findings *findings);
