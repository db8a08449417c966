#include "view/jump_arrows.h"

/* Cell 0 is next to the instruction, and holds the arrow's head. */
enum { UP = 1, DOWN = 2, LEFT = 4, RIGHT = 8, HEAD = 16, LONGEST_ARROW = 400 };

typedef struct Jump {
    size_t top, bottom, target;
} Jump;

static int shortest_first(const void *left_jump, const void *right_jump)
{
    const Jump *left = left_jump, *right = right_jump;
    int order = COMPARE(left->bottom - left->top, right->bottom - right->top);
    return order ? order : COMPARE(left->top, right->top);
}

static bool is_free(const JumpArrows *arrows, const Jump *jump, size_t lane)
{
    for (size_t row = jump->top; row <= jump->bottom; row++)
        if (arrows->cells[row][lane] & (UP | DOWN))
            return false;
    return true;
}

static void add(JumpArrows *arrows, const Jump *jump, size_t lane)
{
    for (size_t row = jump->top; row <= jump->bottom; row++) {
        uint8_t *cells = arrows->cells[row];
        cells[lane] |= (row > jump->top ? UP : 0) | (row < jump->bottom ? DOWN : 0);
        if (row != jump->top && row != jump->bottom)
            continue;
        cells[lane] |= RIGHT;
        for (size_t nearer = 0; nearer < lane; nearer++)
            cells[nearer] |= LEFT | RIGHT;
    }
    arrows->cells[jump->target][0] |= HEAD;
    arrows->lane_count = MAX(arrows->lane_count, lane);
}

void jump_arrows_init(JumpArrows *arrows, const Annotation *annotation)
{
    *arrows = (JumpArrows){
        .cells = allocated(calloc(annotation->instructions.count + 1, sizeof *arrows->cells))};
    AUTO_VECTOR VECTOR(Jump) jumps = {};
    vector_each(row, &annotation->instructions) {
        const AnnotatedInstruction *target =
            row->flow == FLOW_JUMP ? annotation_find(annotation, row->target) : nullptr;
        if (!target || target->address != row->target || target == row)
            continue;
        size_t from = (size_t)(row - annotation->instructions.items),
               to = (size_t)(target - annotation->instructions.items);
        if (MAX(from, to) - MIN(from, to) <= LONGEST_ARROW)
            vector_push(&jumps, (Jump){MIN(from, to), MAX(from, to), to});
    }
    vector_sort(&jumps, shortest_first);
    vector_each(jump, &jumps) {
        size_t lane = 1;
        while (lane <= MOST_LANES && !is_free(arrows, jump, lane))
            lane++;
        if (lane <= MOST_LANES)
            add(arrows, jump, lane);
    }
}

void jump_arrows_deinit(JumpArrows *arrows)
{
    free(arrows->cells);
}

void jump_arrows_draw(const JumpArrows *arrows, size_t index, bool is_above, Buffer *line)
{
    static const char *const shapes[HEAD] = {[0] = " ",
                                             [UP | DOWN] = "│",
                                             [LEFT | RIGHT] = "─",
                                             [DOWN | RIGHT] = "┌",
                                             [UP | RIGHT] = "└",
                                             [DOWN | LEFT | RIGHT] = "┬",
                                             [UP | LEFT | RIGHT] = "┴",
                                             [UP | DOWN | LEFT | RIGHT] = "┼"};
    for (size_t lane = arrows->lane_count + 1; arrows->lane_count && lane-- > 0;) {
        unsigned sides = arrows->cells[index][lane];
        BUFFER_PUT(line, is_above       ? shapes[sides & UP ? UP | DOWN : 0]
                         : sides & HEAD ? ">"
                                        : shapes[sides]);
    }
}
