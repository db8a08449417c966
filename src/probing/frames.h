/* Stacks and symbols of a script, as frames of a profile and as text. */
#pragma once

#include "lang/types.h"
#include "probing/user_stacks.h"
#include "resolve/generated.h"
#include "resolve/namer.h"

typedef struct Frames {
    UserStacks *user; /* borrowed; null if the script takes none */
    Profile profile;
    Namer namer;
    Generated generated;
    Binary *kernel;
    Map kernel_frames; /* by address */
    Map kernel_stacks; /* by hash: a count, and then addresses */
    Map first_of_function;
    Map names; /* by function */
    Arena memory;
    SiteList sites;
} Frames;

/* Source lines are slow to read, and only a profile has a use for them. */
void frames_init(Frames *frames, UserStacks *user, const DebugSearch *search, bool wants_lines);
void frames_deinit(Frames *frames);

/* The payload of ACTION_KERNEL_STACK. */
void frames_add_kernel_stack(Frames *frames, Bytes payload);

/* Appends those of a stack or a symbol, innermost first. */
StackEnd frames_of(Frames *frames, const Type *type, uint64_t word, IdList *ids);

/* A word that is the same for every address in one function. */
uint64_t frames_unify_symbol(Frames *frames, const Type *type, uint64_t word);

void frames_append_symbol(Frames *frames, const Type *type, uint64_t word, Buffer *text);
void frames_append_stack(Frames *frames, const Type *type, uint64_t word, int indent, Buffer *text);
