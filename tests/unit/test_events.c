/* Hardware that no test machine has, through a made-up sysfs. */
#include "unit.h"

#include "causal/points.h"
#include "kernel/event_parser.h"

#include <ftw.h>
#include <linux/hw_breakpoint.h>
#include <sys/stat.h>

typedef struct Sysfs {
    char directory[32];
} Sysfs;

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void sysfs_deinit(Sysfs *sysfs)
{
    nftw(sysfs->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* An Intel machine with two kinds of core, one of them with a field that is split in two. */
static Sysfs hybrid_sysfs()
{
    static const char *const entries[][2] = {
        {"cpu_core"},
        {"cpu_core/type", "4"},
        {"cpu_core/cpus", "0-3"},
        {"cpu_core/format"},
        {"cpu_core/format/event", "config:0-7,32-35"},
        {"cpu_core/format/umask", "config:8-15"},
        {"cpu_core/format/inv", "config:23"},
        {"cpu_core/format/ldlat", "config1:0-15"},
        {"cpu_core/events"},
        {"cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
        {"cpu_atom"},
        {"cpu_atom/type", "10"},
        {"cpu_atom/cpus", "4,6"},
        {"software"},
        {"software/type", "1"}};
    Sysfs sysfs = {"/tmp/sear-sysfs-XXXXXX"};
    assert_non_null(mkdtemp(sysfs.directory));
    array_each(entry, entries) {
        AUTO_FREE char *path = string_format("%s/%s", sysfs.directory, (*entry)[0]);
        AUTO_FCLOSE FILE *file = (*entry)[1] ? fopen(path, "we") : nullptr;
        assert_true(file ? fprintf(file, "%s\n", (*entry)[1]) > 0 : mkdir(path, 0700) == 0);
    }
    return sysfs;
}

static struct perf_event_attr on_cpu(const EventSpec *spec, uint32_t cpu)
{
    struct perf_event_attr attr;
    assert_true(event_spec_on_cpu(spec, cpu, &attr));
    return attr;
}

UNIT_TEST(one_event_spans_both_kinds_of_core)
{
    AUTO(sysfs_deinit) Sysfs sysfs = hybrid_sysfs();
    AUTO(event_specs_deinit) EventSpecList specs = {};
    assert_null(event_parser_parse(&specs, "instructions,LLC-store-misses,r1a8,cpu-clock",
                                   sysfs.directory));
    assert_int_equal(specs.count, 4);
    assert_int_equal(on_cpu(&specs.items[0], 3).config, 4ULL << 32 | 1);
    assert_int_equal(on_cpu(&specs.items[0], 6).config, 10ULL << 32 | 1);
    assert_int_equal(on_cpu(&specs.items[1], 4).type, PERF_TYPE_HW_CACHE);
    assert_int_equal(on_cpu(&specs.items[1], 4).config, 10ULL << 32 | 0x10102);
    assert_int_equal(on_cpu(&specs.items[2], 4).type, 10);
    assert_int_equal(on_cpu(&specs.items[2], 4).config, 0x1a8);
    assert_int_equal(on_cpu(&specs.items[3], 5).config, PERF_COUNT_SW_CPU_CLOCK);
}

UNIT_TEST(terms_fill_the_fields_that_sysfs_describes)
{
    AUTO(sysfs_deinit) Sysfs sysfs = hybrid_sysfs();
    AUTO(event_specs_deinit) EventSpecList specs = {};
    assert_null(event_parser_parse(&specs,
                                   "cpu_core/event=0x1c2,umask=4,inv,period=1000,name=x/upp,"
                                   "{cpu_core/mem-loads,ldlat=30/,cycles:p}:k,mem:0x1000/8:w:u",
                                   sysfs.directory));
    struct perf_event_attr attr = on_cpu(&specs.items[0], 0);
    assert_int_equal(attr.config, 0x1008004c2);
    assert_true(attr.sample_period == 1000 && attr.precise_ip == 2 && attr.exclude_kernel &&
                !attr.exclude_user);
    assert_string_equal(specs.items[0].name, "x");
    assert_false(event_spec_on_cpu(&specs.items[0], 4, &attr));

    attr = on_cpu(&specs.items[1], 0);
    assert_true(attr.config == 0x1cd && attr.config1 == 30 && attr.exclude_user);
    assert_true(!specs.items[1].follows_leader && specs.items[2].follows_leader &&
                !specs.items[3].follows_leader);
    assert_true(specs.items[2].attr.precise_ip == 1 && specs.items[2].attr.exclude_user);

    attr = on_cpu(&specs.items[3], 0);
    assert_true(attr.bp_addr == 0x1000 && attr.bp_len == 8 && attr.bp_type == HW_BREAKPOINT_W &&
                attr.exclude_kernel);
}

UNIT_TEST(a_groups_levels_add_to_a_members)
{
    AUTO(event_specs_deinit) EventSpecList specs = {};
    assert_null(event_parser_parse(&specs, "{faults:k,cs}:u", "/nonexistent"));
    assert_true(!specs.items[0].attr.exclude_kernel && !specs.items[0].attr.exclude_user);
    assert_true(specs.items[1].attr.exclude_kernel && !specs.items[1].attr.exclude_user);
}

UNIT_TEST(a_delay_in_the_tail_of_a_request_is_taken_off_its_latency)
{
    /* Each look: the arrivals, the departures, and the delay since the one before. */
    static const uint64_t looks[][3] = {{1, 0, 0}, {1, 0, 30}, {1, 1, 30}, {1, 1, 0}, {2, 1, 30}};
    AUTO_FREE Board *board = allocated(aligned_alloc(_Alignof(Board), sizeof *board));
    memset(board->counters, 0, sizeof board->counters);
    board->selected = 2;
    Breakpoint ends[] = {{.name = "a", .kind = COUNTER_BEGIN}, {.name = "a", .kind = COUNTER_END}};
    AUTO(points_deinit) Points points = {};
    array_each(look, looks) {
        ends[0].closed_count = (*look)[0];
        ends[1].closed_count = (*look)[1];
        points_update(&points, board, &(Breakpoints){ends, 2, 2}, 100, (double)(*look)[2]);
    }
    assert_int_equal((int)points.items[0].item_ns, 3 * 100 - 3 * 30);
}

UNIT_TEST(malformed_events_are_named)
{
    static const char *const cases[][2] = {{"cpu_core/umask=256/", "only 8 bits"},
                                           {"cpu_core/colour=1/", "no term or event 'colour'"},
                                           {"cpu_core/event=x/", "'x' is not a number"},
                                           {"cpu_core/event=1", "closing slash"},
                                           {"gpu/busy/", "unknown PMU"},
                                           {"{cycles,faults", "closing brace"},
                                           {"cycles}", "unexpected '}'"},
                                           {"cycles,", "unknown event ''"},
                                           {"mem:0x10:rx", "access"},
                                           {"cycles:pppp", "precision"}};
    AUTO(sysfs_deinit) Sysfs sysfs = hybrid_sysfs();
    array_each(example, cases) {
        AUTO(event_specs_deinit) EventSpecList specs = {};
        Error *error = event_parser_parse(&specs, (*example)[0], sysfs.directory);
        assert_non_null(strstr(error ? error->message : "", (*example)[1]));
        error_destroy(error);
    }
}
