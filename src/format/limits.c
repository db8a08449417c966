#include "format/limits.h"

#include "format/sear_layout.h"

enum {
    ALWAYS_ALLOWED = 256 << 20,
    MOST_EXPANSION = 1000,
    MOST_EVENTS = 16384,
    DEEPEST_STACK = 1000000,
    STRING_OVERHEAD = 32,
    NODE_SIZE = 16,
};

static bool require(Input *input, bool is_within, const char *failure)
{
    if (!is_within && !input->failure)
        input->failure = failure;
    input->has_ended |= !is_within;
    return is_within;
}

static uint64_t size_of_tables(const Profile *profile)
{
    uint64_t size = profile->strings.count * STRING_OVERHEAD + profile->strings.text.size;
    for (SectionKind kind = SECTION_EVENTS; kind <= SECTION_SAMPLES; kind++)
        size += sear_rows(profile, kind)->count * sear_tables[kind].row_size;
    return size;
}

static bool fits(const Input *input, uint64_t more_bytes)
{
    return size_of_tables(input->profile) + input->window.count + more_bytes <=
           ALWAYS_ALLOWED + MOST_EXPANSION * input_size(input);
}

bool limits_have_room(Input *input, uint64_t more_bytes)
{
    return require(input, input->profile->events.count <= MOST_EVENTS,
                   "it has over 16,384 events") &&
           require(input, fits(input, more_bytes),
                   "it expands to over 1,000 times its size, which no real profile does");
}

bool limits_allow_depth(Input *input, uint64_t frames)
{
    return require(input, frames <= DEEPEST_STACK, "it has a stack of over 1,000,000 frames");
}

/* The length of the chain that ends at each row, as a new array. Keeps the longest. */
#define CHAIN_LENGTHS(table, link, own_length, longest)                                            \
    ({                                                                                             \
        uint32_t *lengths_ = NEW_ARRAY(uint32_t, (table)->count);                                  \
        for (size_t id_ = 1; id_ < (table)->count; id_++) {                                        \
            const typeof(*(table)->items) *row = &(table)->items[id_];                             \
            lengths_[id_] = lengths_[row->link] + (own_length);                                    \
            (longest) = MAX(longest, lengths_[id_]);                                               \
        }                                                                                          \
        lengths_;                                                                                  \
    })

/* A call tree has a node for each frame under each thread. This is a quick bound on their number.
 */
static uint64_t most_nodes(const Profile *profile, const uint32_t *depths)
{
    uint64_t frames = 0, nodes = 0;
    for (size_t id = 1; id < profile->stacks.count; id++)
        frames += depths[id] - depths[profile->stacks.items[id].caller];
    AUTO_FREE uint64_t *of_thread = NEW_ARRAY(uint64_t, profile->threads.count);
    AUTO_FREE ThreadId *last_counted = NEW_ARRAY(ThreadId, profile->stacks.count);
    vector_each(sample, &profile->samples) {
        if (last_counted[sample->stack] != sample->thread + 1)
            of_thread[sample->thread] += depths[sample->stack];
        last_counted[sample->stack] = sample->thread + 1;
    }
    for (size_t id = 0; id < profile->threads.count; id++)
        nodes += MIN(of_thread[id], frames);
    return nodes;
}

/* The bound is far too high where deep stacks share most of their frames. This stops counting once
 * they cannot fit. */
static uint64_t count_nodes(const Input *input, const uint32_t *depths)
{
    const Profile *profile = input->profile;
    AUTO_FREE IdList *stacks_of = NEW_ARRAY(IdList, profile->threads.count);
    vector_each(sample, &profile->samples)
        vector_push(&stacks_of[sample->thread], sample->stack);
    AUTO_FREE ThreadId *last_counted = NEW_ARRAY(ThreadId, profile->stacks.count);
    uint64_t nodes = 0;
    for (ThreadId thread = 0; thread < profile->threads.count; thread++) {
        IdList *stacks = &stacks_of[thread];
        for (size_t left = fits(input, NODE_SIZE * nodes) ? stacks->count : 0; left--;) {
            StackId leaf = stacks->items[left], at = leaf;
            for (; at && last_counted[at] != thread + 1; at = profile->stacks.items[at].caller)
                last_counted[at] = thread + 1;
            nodes += depths[leaf] - depths[at];
        }
        vector_free(stacks);
    }
    return nodes;
}

/* A view copies a name for each row that has it. */
static uint64_t size_of_names(const Profile *profile)
{
    AUTO_FREE uint64_t *uses = NEW_ARRAY(uint64_t, profile->strings.count);
    vector_each(function, &profile->functions)
        uses[function->symbol ? function->symbol : profile->modules.items[function->module].path]++;
    vector_each(module, &profile->modules)
        uses[module->path]++;
    vector_each(thread, &profile->threads)
        uses[thread->name]++;
    vector_each(note, &profile->notes)
        uses[note->text]++;
    uint64_t size = 0;
    for (StringId id = 0; id < profile->strings.count; id++)
        size += uses[id] > 1 ? (uses[id] - 1) * strlen(profile_string(profile, id)) : 0;
    return size;
}

/* Then no view's sum can overflow either. */
static bool can_be_summed(const Profile *profile)
{
    AUTO_FREE uint64_t *sums = NEW_ARRAY(uint64_t, profile->events.count);
    vector_each(sample, &profile->samples)
        if (ckd_add(&sums[sample->event], sums[sample->event], sample->period))
            return false;
    return true;
}

void limits_check_whole(Input *input)
{
    const Profile *profile = input->profile;
    uint32_t inlined = 0, deepest = 0, longest = 0;
    AUTO_FREE uint32_t *calls = CHAIN_LENGTHS(&profile->locations, inlined_into, 1, inlined);
    AUTO_FREE uint32_t *depths =
        CHAIN_LENGTHS(&profile->stacks, caller,
                      MAX(calls[profile->frames.items[row->frame].location], 1), deepest);
    free(CHAIN_LENGTHS(&profile->labels, previous, 1, longest));
    free(CHAIN_LENGTHS(&profile->branches, previous, 1, longest));
    if (!require(input, inlined <= MOST_INLINED, "it has a frame with over 1,024 inlined calls") ||
        !limits_allow_depth(input, deepest) ||
        !require(input, can_be_summed(profile), "its weights add up to more than 2^64") ||
        !require(input, longest <= LONGEST_CHAIN,
                 "it has a sample with over 4,096 fields or branches"))
        return;
    uint64_t names = size_of_names(profile), nodes = most_nodes(profile, depths);
    if (!fits(input, NODE_SIZE * nodes + names))
        nodes = count_nodes(input, depths);
    limits_have_room(input, NODE_SIZE * nodes + names);
}
