/* The BPF source of stacks, from sear's side: it loads the programs, and joins each sample with
 * the memory that was copied for it. Only the drain thread reads from it. */
#pragma once

#include "arch/arch.h"
#include "capture/stack_rings.h"
#include "event/event.h"

typedef struct Copier Copier;

typedef struct CopierOptions {
    const IdList *cpus;
    size_t ring_size; /* for each; 0 to choose */
    bool copies_paths;
} CopierOptions;

[[nodiscard]] Error *copier_create(const CopierOptions *options, Copier **copier);
void copier_destroy(Copier *copier);

/* Each gives 0 or an errno. The first is for every descriptor of an event, and the second for just
 * one of a tracepoint's, since it then runs for them all. */
int copier_attach_stacks(const Copier *copier, int event);
int copier_attach_paths(Copier *copier, int event, unsigned path_arguments);

const StackRings *copier_rings(const Copier *copier);

/* Reads a CPU's samples between these two. What nobody claimed by then is thrown away. */
void copier_begin_cpu(Copier *copier, uint32_t cpu);
void copier_end_cpu(Copier *copier);

/* Adds the sample's copy to its stack, which then lasts until the next call. */
void copier_join(Copier *copier, const Arch *arch, Event *sample);
