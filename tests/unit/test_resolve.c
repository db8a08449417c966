#include "unit.h"

#include "event/order.h"
#include "resolve/tasks.h"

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
