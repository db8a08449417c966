/* The options that say whom to watch. */
#pragma once

#include "capture/target.h"

#include <argp.h>

/* Its input is a zeroed Target. */
extern const struct argp target_argp;

/* Whether any was given. A command is then only a timer. */
static inline bool target_options_given(const Target *target)
{
    return target_names_tasks(target) || target->cgroups.count || target->is_everything ||
           target->may_have_ended;
}

/* A new string, such as "nginx (pid 812)". */
char *target_options_describe(const Target *target);
