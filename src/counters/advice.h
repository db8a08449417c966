/* Reads a tally by rules of thumb, as an experienced engineer would. */
#pragma once

#include "counters/topdown.h"

/* Appends a few sentences, the most telling first. Each ends with the command to run next. */
void advice_give(const Tally *tally, const TopDown *topdown, const CpuModel *cpu,
                 bool counts_whole_cpus, StringList *lines);
