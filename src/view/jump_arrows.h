/* Arrows from each jump in a function to its target, in a gutter beside the instructions. */
#pragma once

#include "analysis/annotation.h"

enum { MOST_LANES = 6 };

typedef struct JumpArrows {
    uint8_t (*cells)[MOST_LANES +
                     1]; /* by instruction: the sides that lines leave each lane's cell by */
    size_t lane_count;
} JumpArrows;

/* Where there are too many, the longest are left out. */
void jump_arrows_init(JumpArrows *arrows, const Annotation *annotation);
void jump_arrows_deinit(JumpArrows *arrows);

/* Appends the gutter of an instruction; or with `is_above`, of a line just over it. */
void jump_arrows_draw(const JumpArrows *arrows, size_t index, bool is_above, Buffer *line);
