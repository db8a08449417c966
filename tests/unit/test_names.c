#include "unit.h"

#include "base/buffer.h"
#include "object/demangle.h"
#include "object/jit_names.h"
#include "object/kallsyms.h"

#include <sys/mman.h>

static void assert_demangles(const char *symbol, DemangleDetail detail, const char *expected)
{
    AUTO_FREE char *name = demangle(symbol, detail);
    assert_string_equal(name, expected);
}

UNIT_TEST(demangling_covers_cpp_and_both_rust_schemes)
{
    assert_demangles("_ZN2ns5parseIiEEvPKc", DEMANGLE_NAME, "ns::parse<int>");
    assert_demangles("_ZN2ns5parseIiEEvPKc", DEMANGLE_SIGNATURE, "ns::parse<int>(char const*)");
    assert_demangles("_ZN12_GLOBAL__N_14workEv.cold", DEMANGLE_NAME,
                     "(anonymous namespace)::work.cold");
    assert_demangles("_ZN3app4work17h0123456789abcdefE.llvm.1234", DEMANGLE_NAME, "app::work");
    assert_demangles("_ZN27_$LT$T$u20$as$u20$a..Go$GT$3run17h0123456789abcdefE", DEMANGLE_NAME,
                     "<T as a::Go>::run");
    assert_demangles("_RNvCs1234_3app4work", DEMANGLE_NAME, "app::work");
    assert_demangles("helper.lto_priv.0.cold", DEMANGLE_NAME, "helper.cold");
    assert_demangles("_Zebra", DEMANGLE_NAME, "_Zebra");
}

UNIT_TEST(demangling_is_bounded)
{
    /* Each parameter is a pair of the one before, so the name doubles thirty times. */
    AUTO_VECTOR Buffer symbol = {};
    buffer_append_string(&symbol, "_Z1f1pIiiE");
    for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRST"; *id; id++)
        buffer_format(&symbol, "S_IS%c_S%c_E", *id, *id);
    AUTO_FREE char *name = demangle(buffer_string(&symbol), DEMANGLE_SIGNATURE);
    assert_true(string_starts_with(name, "f(p<int, int>, p<p<int, int>"));
    assert_in_range(strlen(name), 1000, 20000);
}

static void append_load(Buffer *dump, uint64_t time_ns, uint64_t start, uint64_t size,
                        const char *name)
{
    const uint64_t head[] = {(56 + strlen(name) + 1) << 32, time_ns, 0, start, start, size, 0};
    buffer_append(dump, head, sizeof head);
    buffer_append(dump, name, strlen(name) + 1);
}

UNIT_TEST(generated_code_of_any_size_is_cheap_and_the_newest_wins)
{
    AUTO_VECTOR Buffer dump = {};
    buffer_append(&dump, (const uint32_t[10]){0x4a695444, 1, 40}, 40);
    static const char *const names_by_time[] = {"huge", "tiny", "middling", "huge again"};
    static const uint64_t sizes[] = {64 << 20, 16, 1 << 20, 60 << 20};
    const uint64_t address = 1ULL << 32;
    for (size_t i = 0; i < LENGTH(sizes); i++)
        append_load(&dump, i + 1, address - sizes[i] + 1, sizes[i], names_by_time[i]);
    AUTO_CLOSE int descriptor = memfd_create("dump", 0);
    assert_int_equal(write(descriptor, dump.items, dump.count), dump.count);
    AUTO(jit_names_deinit) JitNames names = {};
    jit_names_refresh(&names, &(JitSource){.temporary_files = -1, .dump = descriptor});
    for (size_t i = 0; i < LENGTH(sizes); i++)
        assert_string_equal(jit_names_find(&names, address, i + 1, &(bool){}), names_by_time[i]);
    assert_null(jit_names_find(&names, address + 1, 9, &(bool){}));
    assert_in_range(names.dump.links.count, LENGTH(sizes), 100);
}

static void with_kallsyms(const char *text, void (*check)(Kallsyms *))
{
    AUTO_CLOSE int descriptor = memfd_create("kallsyms", 0);
    assert_int_equal(write(descriptor, text, strlen(text)), strlen(text));
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", descriptor);
    AUTO(kallsyms_deinit) Kallsyms kallsyms;
    kallsyms_init(&kallsyms, path);
    check(&kallsyms);
}

static void check_visible(Kallsyms *kallsyms)
{
    assert_string_equal(kallsyms_find(kallsyms, 0xffffffff81000010)->name, "first");
    assert_false(kallsyms->is_complete);
    assert_string_equal(kallsyms_find(kallsyms, 0xffffffff81000120)->name, "second");
    assert_null(kallsyms_find(kallsyms, 0xffffffff81000210));
    assert_string_equal(kallsyms_find(kallsyms, 0xffffffffc0001008)->name, "early");
    assert_string_equal(kallsyms_find(kallsyms, 0xffffffffc0002008)->module, "[ext4]");
    assert_null(kallsyms_find(kallsyms, 0xffffffffc0902008));
}

UNIT_TEST(kallsyms_is_read_only_as_far_as_needed)
{
    with_kallsyms("ffffffff81000000 T _stext\nffffffff81000000 T first\n"
                  "ffffffff810000f0 t __pfx_second\nffffffff81000100 t second\n"
                  "ffffffff81000200 T _etext\nffffffff81000300 D data\n"
                  "ffffffffc0002000 t late\t[ext4]\nffffffffc0001000 t early\t[xfs]\n",
                  check_visible);
}

static void check_hidden(Kallsyms *kallsyms)
{
    assert_null(kallsyms_find(kallsyms, 0xffffffff81000010));
    assert_true(kallsyms->is_hidden);
}

UNIT_TEST(kallsyms_of_zeros_names_nothing)
{
    with_kallsyms("0000000000000000 T _stext\n0000000000000000 t second\n", check_hidden);
}
