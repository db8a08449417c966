/* Which words of a frame its function will read again, after the call that it is in.
 *
 * The others are leftovers. An interpreter's loop spills its place in the bytecode to a different
 * word in each instruction's handler, so its frame is full of pointers into functions that have
 * long returned. The code is followed to the end of the handler: an indirect jump. */
#pragma once

#include "arch/decoder.h"
#include "base/map.h"
#include "unwind/code_map.h"

/* A bit for each word, from the stack pointer up. */
typedef unsigned __int128 SlotSet;
enum { SLOT_SET_SIZE = 128 };
constexpr SlotSet ALL_SLOTS = ~(SlotSet)0;

/* A zeroed one is ready. */
typedef struct LiveSlots {
    Decoder *decoder;
    Error *error; /* why there is none */
    Map by_site;
} LiveSlots;

/* Before a binary that it has seen is destroyed. */
void live_slots_forget(LiveSlots *slots);
void live_slots_deinit(LiveSlots *slots);

/* `site` is in a call, and `registers` are its frame's. Gives all slots if that cannot be told. */
SlotSet live_slots_after(LiveSlots *slots, const Site *site, const Registers *registers);
