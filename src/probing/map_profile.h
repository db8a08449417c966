/* Maps that are keyed by stacks, as events of a profile. */
#pragma once

#include "probing/map_rows.h"

bool map_is_profile(const ScriptMap *map);

/* Adds a sample to the frames' profile for each key. The key's other parts name its thread. */
void map_profile_add(Frames *frames, const MapRows *table);
