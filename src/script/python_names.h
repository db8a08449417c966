/* Before 3.11, a function's code does not know its class. Its source does: see Engine.qualify. */
#pragma once

#include "script/runtime.h"

void python_qualify(Bytes source, Arena *memory, Map *names);
