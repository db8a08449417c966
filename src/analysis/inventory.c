#include "analysis/inventory.h"

#include "base/map.h"

/* A new array, by stack. */
static StackId *find_outermost(const Profile *profile)
{
    StackId *outermost = NEW_ARRAY(StackId, profile->stacks.count);
    for (StackId id = 1; id < profile->stacks.count; id++) {
        StackId caller = profile->stacks.items[id].caller;
        outermost[id] = caller ? outermost[caller] : id;
    }
    return outermost;
}

static int most_sampled_first(const void *left_use, const void *right_use)
{
    const ModuleUse *left = left_use, *right = right_use;
    return left->samples != right->samples ? COMPARE(right->samples, left->samples)
                                           : COMPARE(left->id, right->id);
}

void inventory_init(Inventory *inventory, const Selection *selection)
{
    const Profile *profile = selection->profile;
    *inventory = (Inventory){.events = NEW_ARRAY(Weight, profile->events.count)};
    AUTO_FREE ModuleUse *uses = NEW_ARRAY(ModuleUse, profile->modules.count);
    AUTO(map_deinit) Map pids = {}, tids = {};
    AUTO_FREE StackId *outermost = nullptr;
    AUTO_FREE FunctionId *tops = profile_top_functions(profile);
    vector_each(index, &selection->samples) {
        const Sample *sample = &profile->samples.items[*index];
        const Function *function = &profile->functions.items[tops[*index]];
        weight_add(&inventory->events[sample->event], (Weight){sample->period, 1});
        uses[function->module].samples++;
        uses[function->module].unnamed += !function->symbol;
        if (sample->end == STACK_NO_RULE) {
            outermost = outermost ? outermost : find_outermost(profile);
            FunctionId last = profile_top_function(profile, outermost[sample->stack]);
            uses[profile->functions.items[last].module].stacks_cut++;
        }
        map_put(&pids, profile->threads.items[sample->thread].pid, true);
        map_put(&tids, profile->threads.items[sample->thread].tid, true);
    }
    /* A module that was named again has given its frames to a new one. */
    AUTO_FREE bool *has_frames = NEW_ARRAY(bool, profile->modules.count);
    vector_each(frame, &profile->frames)
        has_frames[profile_function_at(profile, frame->location)->module] = true;
    vector_each(note, &profile->notes)
        if (note->module && has_frames[note->module])
            vector_push(&uses[note->module].notes, (uint32_t)(note - profile->notes.items));
    for (ModuleId id = 1; id < profile->modules.count; id++) {
        uses[id].id = id;
        if (has_frames[id])
            vector_push(&inventory->modules, uses[id]);
    }
    vector_sort(&inventory->modules, most_sampled_first);
    inventory->process_count = pids.count;
    inventory->thread_count = tids.count;
}

void inventory_deinit(Inventory *inventory)
{
    free(inventory->events);
    vector_each(use, &inventory->modules)
        vector_free(&use->notes);
    vector_free(&inventory->modules);
}
