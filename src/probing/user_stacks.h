/* Exchanges tickets for stacks.
 *
 * The copies go through the recorder's own capture and resolver, on threads of their own, so each
 * is unwound against the mappings of its moment and outlives its process. */
#pragma once

#include "capture/target.h"
#include "unwind/code_map.h"
#include "unwind/stack_end.h"
#include "unwind/walk.h"

struct bpf_object;

typedef struct UserStacks UserStacks;

/* Mappings are followed in the target from now on; any other process's are looked up when it is
 * first seen. The target's lists are copied. `keeps_tickets` is for scripts that store stacks. */
[[nodiscard]] Error *user_stacks_create(const Target *target, const DebugSearch *search,
                                        bool keeps_tickets, UserStacks **stacks);
void user_stacks_destroy(UserStacks *stacks);

/* It has the program sear_template. */
const struct bpf_object *user_stacks_copier(const UserStacks *stacks);

/* Waits until every ticket that has been issued can be exchanged. */
void user_stacks_catch_up(UserStacks *stacks);

/* Lets go of old ones, unless it keeps tickets. */
void user_stacks_forget_tickets(UserStacks *stacks);

/* A number that is the same for the same stack, and that can be used in place of the ticket.
 * `depth` is how many frames count, or 0 for all. */
uint64_t user_stacks_identify(UserStacks *stacks, uint64_t ticket, uint32_t depth);

/* Appends the sites, innermost first. They last as long as `stacks`. */
StackEnd user_stacks_sites(UserStacks *stacks, uint64_t ticket, uint32_t depth, SiteList *sites);

/* Of all that were exchanged. */
uint64_t user_stacks_lost(const UserStacks *stacks);
