#include "unit.h"

#include "analysis/time_filter.h"
#include "base/buffer.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "kernel/procfs.h"

UNIT_TEST(map_agrees_with_an_array)
{
    uint64_t model[300] = {};
    AUTO(map_deinit) Map map = {};
    for (int step = 0; step < 50000; step++) {
        uint64_t key = unit_below(LENGTH(model));
        model[key] = unit_below(2) ? unit_random() | 1 : 0;
        if (model[key])
            map_put(&map, key << 20, model[key]);
        else
            map_remove(&map, key << 20);
        key = unit_below(LENGTH(model));
        assert_int_equal(map_get(&map, key << 20), model[key]);
    }
}

UNIT_TEST(interning_finds_records_that_were_pushed)
{
    INTERNED(uint64_t) table = {};
    for (uint64_t value = 0; value < 1000; value++)
        vector_push(&table, value * 3);
    assert_int_equal(intern(&table, 300), 100);
    assert_int_equal(intern(&table, 1), 1000);
    assert_int_equal(intern(&table, 1), 1000);
    interned_free(&table);
}

UNIT_TEST(varints_round_trip_and_fail_when_cut)
{
    for (int round = 0; round < 1000; round++) {
        uint64_t value = unit_random() >> unit_below(64);
        AUTO_VECTOR Buffer buffer = {};
        buffer_append_uleb(&buffer, value);
        Cursor whole = cursor_over(buffer_bytes(&buffer));
        Cursor cut = cursor_over((Bytes){buffer.items, buffer.count - 1});
        assert_int_equal(cursor_uleb(&whole), value);
        cursor_uleb(&cut);
        assert_true(!whole.failed && cut.failed);
    }
    Cursor negative = cursor_over(BYTES("\xc0\xbb\x78"));
    assert_int_equal(cursor_sleb(&negative), -123456);
}

UNIT_TEST(printable_text_keeps_characters_and_escapes_the_rest)
{
    AUTO_FREE char *text = text_printable("a\033[2J\n\xff\xc2\x9b\xef\xbf\xbe 日本<&>");
    assert_string_equal(text, "a\\x1b[2J\\x0a\\xff\\xc2\\x9b\\xef\\xbf\\xbe 日本<&>");
    AUTO_FREE char *turned = text_printable((char[]){'\xe2', '\x80', '\xae', 'a', 0});
    assert_string_equal(turned, "\\xe2\\x80\\xaea");
    assert_int_equal(text_width("a日本"), 5);
    assert_int_equal(text_fit("a日本", 4), strlen("a日"));
}

UNIT_TEST(shares_round_to_the_ends_only_when_exact)
{
    assert_string_equal(figure_share(99999, 100000).text, "99.9%");
    assert_string_equal(figure_share(1, 100000).text, "<0.1%");
    assert_string_equal(figure_share(7, 7).text, "100%");
    assert_string_equal(figure_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

UNIT_TEST(cpu_lists_may_have_gaps)
{
    AUTO_VECTOR IdList cpus = {};
    assert_true(procfs_parse_cpu_list("0,2-4,9,3", &cpus));
    assert_int_equal(cpus.count, 5);
    assert_memory_equal(cpus.items, ((uint32_t[]){0, 2, 3, 4, 9}), 5 * sizeof(uint32_t));
    static const char *const malformed[] = {"", "3-1", "1,", "a", "1-", "0-99999999"};
    array_each(text, malformed)
        assert_false(procfs_parse_cpu_list(*text, &cpus));
}

UNIT_TEST(time_spans_in_each_spelling)
{
    AUTO_VECTOR TimeSpans spans = {};
    TimeSpan recording = {5000000000, 6000000000};
    assert_null(time_spans_parse(&spans, "5.25,5.500000001 +0.5,", recording));
    assert_null(time_spans_parse(&spans, "0%-10%,25%/2", recording));
    const TimeSpan expected[] = {{5250000000, 5500000001},
                                 {5500000000, UINT64_MAX},
                                 {5000000000, 5100000000},
                                 {5250000001, 5500000000}};
    assert_int_equal(spans.count, LENGTH(expected));
    assert_memory_equal(spans.items, expected, sizeof expected);
}
