#include "analysis/diff.h"

#include "analysis/flame_tree.h"
#include "base/clock.h"
#include "profile/waits.h"

#include <math.h>

/* With fewer, no split between the sides could stand out, so they do not raise the bar. */
enum { LEAST_TESTABLE_SAMPLES = 7 };

void diff_match_builds(Profile *profile)
{
    static const char *const clone_marks[] = {".isra.",     ".constprop.", ".part.",
                                              ".lto_priv.", ".llvm.",      ".cold"};
    AUTO(map_deinit) Map first_build = {}, rebuilt = {};
    vector_each(module, &profile->modules) {
        uint64_t first = map_get(&first_build, module->path);
        uint64_t build = module->code_hash + module->build_id + 1;
        if (!first)
            map_put(&first_build, module->path, build);
        else if (first != build)
            map_put(&rebuilt, module->path, true);
    }
    vector_each(function, &profile->functions) {
        /* Code with no name is known only by its address, which a new build changes. */
        if (!function->symbol && map_get(&rebuilt, profile->modules.items[function->module].path))
            function->start = 0;
        array_each(mark, clone_marks) {
            const char *symbol = profile_string(profile, function->symbol),
                       *suffix = strstr(symbol, *mark);
            if (!suffix || profile->modules.items[function->module].kind == BINARY_ANONYMOUS)
                continue;
            AUTO_FREE char *name = allocated(strndup(symbol, (size_t)(suffix - symbol)));
            function->symbol = profile_intern(profile, name);
        }
    }
}

typedef struct RunSums {
    Moments self, total; /* of which the sums of squares are not used */
    uint32_t times_on_path;
} RunSums;

typedef struct Walk {
    Diff *diff;
    const CallTree *tree;
    const double *variance; /* of each node's total */
    RunSums *sums;          /* by name */
} Walk;

static bool enter(void *context, NodeId node, size_t depth)
{
    Walk *walk = context;
    NameId name = call_tree_label(walk->tree, node);
    uint64_t weight = walk->tree->total[node].period;
    if (!depth || walk->sums[name].times_on_path++)
        return true;
    walk->sums[name].total.sum += (double)weight;
    walk->sums[name].total.sampling_variance += walk->variance[node];
    DiffRow *row = &walk->diff->rows.items[name];
    if (weight > row->caller_weight) {
        row->caller_weight = weight;
        row->caller = call_tree_label(walk->tree, call_tree_parent(walk->tree, node));
    }
    return true;
}

static void leave(void *context, NodeId node)
{
    Walk *walk = context;
    walk->sums[call_tree_label(walk->tree, node)].times_on_path -= node != 0;
}

static void add_moments(Moments *side, Moments run, double scale)
{
    side->sum += run.sum * scale;
    side->sum_of_squares += pow(run.sum * scale, 2);
    side->sampling_variance += run.sampling_variance * scale * scale;
}

/* A wait that was timed, and stands for no others, is as sure as a sample in each millisecond. */
static double sampling_variance(const Profile *profile, const Sample *sample)
{
    bool is_timed = profile->events.items[sample->event].flags & EVENT_SPANS_TIME &&
                    wait_frame_name(profile, profile->stacks.items[sample->stack].frame) &&
                    !profile_find_label(profile, sample->labels, LABEL_LENGTH);
    return (double)sample->period *
           (double)(is_timed ? MIN(sample->period, NS_PER_MS) : sample->period);
}

void diff_add_run(Diff *diff, int side, const Selection *selection, double scale)
{
    AUTO_FREE NodeId *nodes = NEW_ARRAY(NodeId, selection->samples.count);
    AUTO(call_tree_deinit) CallTree tree;
    flame_tree_init(&tree, selection, (FlameLabels){.node_of_sample = nodes});
    size_t name_count = selection->names->pool.count;
    vector_cover(&diff->rows, name_count);
    AUTO_FREE RunSums *sums = NEW_ARRAY(RunSums, name_count);
    AUTO_FREE double *variance = NEW_ARRAY(double, tree.edges.count);
    for (size_t i = 0; i < selection->samples.count; i++) {
        const Sample *sample = selection_sample(selection, i);
        double own_variance = sampling_variance(selection->profile, sample);
        NameId name = call_tree_label(&tree, nodes[i]);
        sums[name].self.sum += (double)sample->period;
        sums[name].self.sampling_variance += own_variance;
        variance[nodes[i]] += own_variance;
        diff->rows.items[name].samples++;
    }
    for (NodeId node = (NodeId)tree.edges.count - 1; node; node--)
        variance[call_tree_parent(&tree, node)] += variance[node];
    call_tree_walk(&tree, (TreeVisitor){enter, leave, &(Walk){diff, &tree, variance, sums}});
    for (NameId name = 0; name < name_count; name++) {
        diff->rows.items[name].name = name;
        add_moments(&diff->rows.items[name].self[side], sums[name].self, scale);
        add_moments(&diff->rows.items[name].total[side], sums[name].total, scale);
    }
    add_moments(&diff->whole.self[side], (Moments){(double)tree.total[0].period, 0, variance[0]},
                scale);
    diff->runs[side]++;
}

static void judge(const Diff *diff, DiffRow *row, size_t compared)
{
    row->before = row->self[BEFORE].sum / (double)diff->runs[BEFORE];
    row->after = row->self[AFTER].sum / (double)diff->runs[AFTER];
    row->is_real = diff->knows_noise && is_significant(row->self, diff->runs, compared);
}

/* A function is on one side only, its caller's own time changed the other way, and the caller's
 * total did not: without debug information, that is how a change in inlining looks. */
static void notice_inlining(const Diff *diff, DiffRow *row, size_t compared)
{
    DiffRow *caller = &diff->rows.items[row->caller];
    bool is_on_one_side = !(row->total[BEFORE].sum > 0) || !(row->total[AFTER].sum > 0);
    if (!row->is_real || !is_on_one_side || !caller->is_real ||
        (row->after > row->before) == (caller->after > caller->before) ||
        is_significant(caller->total, diff->runs, compared))
        return;
    row->moved_with = caller->name;
    caller->moved_with = row->name;
}

static int by_importance(const void *left, const void *right)
{
    const DiffRow *a = left, *b = right;
    int order = a->is_real != b->is_real
                    ? b->is_real - a->is_real
                    : COMPARE(fabs(b->after - b->before), fabs(a->after - a->before));
    return order ? order : COMPARE(a->name, b->name);
}

static void find_spreads(Diff *diff, size_t compared)
{
    vector_each(row, &diff->rows) {
        const Moments *sides = row == diff->rows.items ? diff->whole.self : row->total;
        double both = sides[BEFORE].sum / (double)diff->runs[BEFORE] +
                      sides[AFTER].sum / (double)diff->runs[AFTER];
        vector_push(&diff->spreads,
                    both > 0 ? change_margin(sides, diff->runs, compared) / both : 0);
    }
}

void diff_finish(Diff *diff, bool knows_noise)
{
    diff->knows_noise = knows_noise;
    size_t compared = 1, kept = 0;
    vector_each(row, &diff->rows)
        compared += row->samples >= LEAST_TESTABLE_SAMPLES;
    if (knows_noise && diff->runs[BEFORE] > 1 && diff->runs[AFTER] > 1)
        find_spreads(diff, compared);
    judge(diff, &diff->whole, compared);
    vector_each(row, &diff->rows)
        judge(diff, row, compared);
    vector_each(row, &diff->rows)
        notice_inlining(diff, row, compared);
    vector_each(row, &diff->rows)
        if (row->samples)
            diff->rows.items[kept++] = *row;
    diff->rows.count = kept;
    vector_sort(&diff->rows, by_importance);
}

static bool has_grown(const Diff *diff, const DiffRow *row, double percent)
{
    return (row->is_real || !diff->knows_noise) && !row->moved_with &&
           row->after - row->before > diff->whole.before * percent / 100;
}

const DiffRow *diff_find_increase(const Diff *diff, double percent)
{
    vector_each(row, &diff->rows)
        if (has_grown(diff, row, percent))
            return row;
    return has_grown(diff, &diff->whole, percent) ? &diff->whole : nullptr;
}

void diff_deinit(Diff *diff)
{
    vector_free(&diff->rows);
    vector_free(&diff->spreads);
}
