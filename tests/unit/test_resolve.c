#include "unit.h"

#include "event/order.h"
#include "resolve/builder.h"
#include "resolve/scripts.h"

#include <fcntl.h>

static CodeMap *anonymous_code()
{
    return code_map_create(
        binary_create(BINARY_ANONYMOUS, "[anon]", -1, nullptr, nullptr, nullptr));
}

UNIT_TEST(overlapping_mappings_agree_with_an_array)
{
    CodeMap *code = anonymous_code();
    uint64_t model[200] = {};
    AUTO(address_space_deinit) AddressSpace space = {};
    for (uint64_t step = 1; step < 2000; step++) {
        uint64_t start = unit_below(LENGTH(model) - 30), end = start + 1 + unit_below(29);
        address_space_map(&space, (Mapping){start, end, step * 100, .code = code});
        for (uint64_t at = start; at < end; at++)
            model[at] = step * 100 + at - start;
        for (uint64_t at = 0; at < LENGTH(model); at++) {
            const Site *site = address_space_locate(&space, at);
            assert_int_equal(site ? site->address : 0, model[at]);
        }
    }
    code_map_destroy(code);
}

UNIT_TEST(a_fork_inherits_and_an_exec_clears_and_a_reused_pid_starts_afresh)
{
    CodeMap *code = anonymous_code();
    AUTO(tasks_deinit) Tasks tasks = {};
    tasks_apply(&tasks, &(Event){EVENT_NAME, 1, 1, .name = {"parent", true}});
    address_space_map(&tasks_get(&tasks, 1, 1)->process->space, (Mapping){10, 20, 0, .code = code});
    Event fork = {EVENT_FORK, 2, 2, .parent = {1, 1, false}};
    tasks_apply(&tasks, &fork);
    assert_string_equal(tasks_get(&tasks, 2, 2)->name, "parent");
    assert_non_null(address_space_locate(&tasks_get(&tasks, 2, 2)->process->space, 15));

    tasks_apply(&tasks, &(Event){EVENT_NAME, 2, 2, .name = {"child", true}});
    assert_null(address_space_locate(&tasks_get(&tasks, 2, 2)->process->space, 15));
    assert_non_null(address_space_locate(&tasks_get(&tasks, 1, 1)->process->space, 15));

    address_space_map(&tasks_get(&tasks, 2, 2)->process->space, (Mapping){30, 40, 0, .code = code});
    tasks_apply(&tasks, &(Event){EVENT_EXIT, .pid = 2, .tid = 2});
    tasks_apply(&tasks, &fork);
    assert_null(address_space_locate(&tasks_get(&tasks, 2, 2)->process->space, 35));
    code_map_destroy(code);
}

UNIT_TEST(exited_processes_are_forgotten)
{
    AUTO(tasks_deinit) Tasks tasks = {};
    for (uint32_t pid = 2; pid < 10000; pid++) {
        tasks_apply(&tasks, &(Event){EVENT_FORK, pid, pid, .parent = {1, 1, false}});
        tasks_apply(&tasks, &(Event){EVENT_EXIT, .pid = pid, .tid = pid});
    }
    assert_in_range(tasks.processes.count, 1, LENGTH(tasks.exited));
}

UNIT_TEST(what_was_learnt_of_a_script_goes_with_its_process)
{
    AUTO(tasks_deinit) Tasks tasks = {};
    AUTO(scripts_deinit) Scripts scripts = {};
    Engine engine = {};
    for (uint32_t pid = 1; pid < 1000; pid++) {
        Process *process = tasks_get(&tasks, pid, pid)->process;
        process->script.engine = &engine;
        scripts_see_frames(&scripts, process, &(Event){EVENT_SCRIPT_FRAMES, .pid = pid});
        if (pid > 1)
            tasks_apply(&tasks, &(Event){EVENT_EXIT, .pid = pid, .tid = pid});
    }
    assert_int_equal(scripts.dossiers.count, 999);
    scripts_trim(&scripts, &tasks);
    assert_int_equal(scripts.dossiers.count, 1 + LENGTH(tasks.exited));
    assert_non_null(map_get_pointer(&scripts.dossiers, 1));
}

static const char *name_given(Builder *builder, Site *site)
{
    Profile *profile = builder->profile;
    builder_accept(builder, &(Trace){.depth = 1, .sites = &site});
    const Frame *frame = profile_top_frame(profile, vector_last(&profile->samples).stack);
    profile->samples.count = 0;
    return profile_string(profile, profile_function_at(profile, frame->location)->symbol);
}

UNIT_TEST(generated_code_keeps_its_names_in_fresh_tables_though_its_map_is_gone)
{
    char path[] = "/tmp/sear-unit-XXXXXX";
    AUTO_CLOSE int directory = open(mkdtemp(path), O_RDONLY | O_DIRECTORY);
    AUTO_CLOSE int map = openat(directory, "perf-7.map", O_WRONLY | O_CREAT, 0600);
    dprintf(map, "1000 10 first\n2000 10 second\n");
    CodeMap *code = anonymous_code();
    code->binary->jit = (JitSource){0, 7, geteuid(), 0, directory, -1};
    AUTO(profile_deinit) Profile profile;
    profile_init(&profile);
    Builder builder;
    builder_init(&builder, &profile);
    assert_string_equal(name_given(&builder, code_map_site(code, 0x1000)), "first");
    assert_int_equal(unlinkat(directory, "perf-7.map", 0) | rmdir(path), 0);

    builder_start_afresh(&builder);
    assert_int_equal(profile.functions.count, 1);
    assert_string_equal(name_given(&builder, code_map_site(code, 0x2000)), "second");
    assert_string_equal(name_given(&builder, code_map_site(code, 0x1000)), "first");
    builder_deinit(&builder);
    code_map_destroy(code);
}

typedef struct Arrivals {
    uint64_t last_ns, count;
} Arrivals;

static void check_order(void *context, const Event *event)
{
    Arrivals *arrivals = context;
    assert_true(event->time_ns >= arrivals->last_ns);
    assert_int_equal(strtoull(event->mapping.path, nullptr, 10), event->time_ns);
    *arrivals = (Arrivals){event->time_ns, arrivals->count + 1};
}

UNIT_TEST(events_come_out_in_time_order_and_intact)
{
    AUTO(order_deinit) Order order = {};
    AUTO(batch_deinit) Batch batch = {};
    Arrivals arrivals = {};
    for (uint64_t round = 0; round < 100; round++) {
        batch_clear(&batch);
        for (int i = 0; i < 50; i++) {
            uint64_t time_ns = round * 1000 + unit_below(3000);
            AUTO_FREE char *path = string_format("%llu", (unsigned long long)time_ns);
            batch_add(&batch, &(Event){EVENT_MAPPING, .time_ns = time_ns, .mapping.path = path});
        }
        batch.complete_until_ns = round == 99 ? UINT64_MAX : round * 1000 + 999;
        order_feed(&order, &batch, (EventSink){check_order, &arrivals});
    }
    assert_int_equal(arrivals.count, 5000);
}
