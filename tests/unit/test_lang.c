/* The compiler, against a made-up machine, with a small interpreter in place of the kernel. */
#include "unit.h"

#include "base/buffer.h"
#include "lang/emit.h"

static Error *find_points(World *, Source *source, const ProbeName *name, unsigned, Point **points)
{
    *points = SOURCE_NEW(source, Point);
    **points = (Point){name, name->provider, "function",
                       .hook = name->kind <= PROBE_END ? HOOK_NONE : HOOK_KPROBE};
    return nullptr;
}

static const struct btf *no_kernel_types(World *, size_t)
{
    return nullptr;
}

static Type *no_program_type(World *, Source *, const char *, bool)
{
    return nullptr;
}

static Error *compile(Script *script, const char *text)
{
    static World world = {&arch_x86_64, .find_points = find_points, .kernel_types = no_kernel_types,
                          .program_type = no_program_type};
    return script_compile(script, "test", text, &world, &(ScriptOptions){});
}

static uint64_t compute(unsigned code, uint64_t left, uint64_t right)
{
    const uint64_t results[] = {left + right,
                                left - right,
                                left * right,
                                right ? left / right : 0,
                                left | right,
                                left & right,
                                left << (right & 63),
                                left >> (right & 63),
                                0,
                                right ? left % right : left,
                                left ^ right,
                                right,
                                (uint64_t)((int64_t)left >> (right & 63))};
    return results[code >> 4];
}

static bool holds(unsigned code, uint64_t left, uint64_t right)
{
    int64_t first = (int64_t)left, second = (int64_t)right;
    const bool truths[] = {true,          left == right,  left > right,    left >= right,   false,
                           left != right, first > second, first >= second, false,           false,
                           left < right,  left <= right,  first < second,  first <= second, false};
    return truths[code >> 4];
}

typedef struct Machine {
    uint64_t registers[11], stack[64], scratch[4096], globals[64];
    VECTOR(uint64_t) printed;
} Machine;

/* A helper leaves rubbish in the registers that it may change. */
static void call(Machine *machine, int helper)
{
    uint64_t *registers = machine->registers;
    if (helper == BPF_FUNC_ringbuf_output)
        vector_push(&machine->printed, ((const uint64_t *)registers[2])[1]);
    registers[0] = helper == BPF_FUNC_map_lookup_elem ? (uintptr_t)machine->scratch : 0;
    for (int i = 1; i <= 5; i++)
        registers[i] = unit_random();
}

static void run(Machine *machine, const Program *program)
{
    static const size_t sizes[] = {4, 2, 1, 8};
    uint64_t *registers = machine->registers;
    ((Globals *)machine->globals)->most_turns = MOST_TURNS;
    registers[10] = (uintptr_t)(machine->stack + LENGTH(machine->stack));
    for (const struct bpf_insn *at = program->code.items; at->code != (BPF_JMP | BPF_EXIT); at++) {
        unsigned class = BPF_CLASS(at->code);
        uint64_t *target = &registers[at->dst_reg], source = registers[at->src_reg],
                 immediate = (uint64_t)at->imm;
        uint64_t operand =
            class == BPF_STX || (class != BPF_ST && BPF_SRC(at->code)) ? source : immediate;
        size_t size = sizes[BPF_SIZE(at->code) >> 3];
        if (class == BPF_ALU64) {
            *target = compute(at->code, *target, operand);
        } else if (at->code == (BPF_JMP | BPF_CALL)) {
            call(machine, at->imm);
        } else if (class == BPF_JMP) {
            at += holds(at->code, *target, operand) ? at->off : 0;
        } else if (class == BPF_LD) {
            *target = at->src_reg ? (uintptr_t)machine->globals + (uint64_t)at[1].imm
                                  : map_pair((uint32_t)at[1].imm, (uint32_t)at->imm);
            at++;
        } else if (class == BPF_LDX) {
            *target = 0;
            memcpy(target, (const void *)(source + (uint64_t)at->off), size);
        } else {
            uint64_t *place = (uint64_t *)(*target + (uint64_t)at->off);
            operand += BPF_MODE(at->code) == BPF_ATOMIC ? *place : 0;
            memcpy(place, &operand, size);
        }
    }
}

/* Variables are changed in a loop, between calls, so their lives overlap in every way. */
static void try_variables(uint32_t count)
{
    enum { TURNS = 3, MOST = 100 };
    uint64_t values[MOST];
    uint32_t steps[MOST][3];
    AUTO_VECTOR Buffer text = {};
    buffer_append_string(&text, "BEGIN {");
    for (uint32_t i = 0; i < count; i++)
        buffer_format(&text, "$v%u = %ju;", i, (uintmax_t)(values[i] = unit_random()));
    buffer_format(&text, "for ($turn : 0..%d) {", TURNS);
    for (uint32_t i = 0; i < count; i++) {
        array_each(index, steps[i])
            *index = unit_below(count);
        buffer_format(
            &text, "$t%u = $v%u * 3; if ($v%u < 0) { $t%u ^= $turn; } $v%u += $t%u; print($v%u);",
            i, steps[i][0], steps[i][1], i, steps[i][2], i, steps[i][2]);
    }
    buffer_append_string(&text, "} }");
    AUTO(script_deinit) Script script;
    assert_null(compile(&script, buffer_string(&text)));
    assert_int_equal(script.scratch_size > 0, count > 70);
    AUTO_FREE Machine *machine = NEW(Machine);
    run(machine, script.programs.items);
    assert_int_equal(machine->printed.count, TURNS * count);
    for (uint32_t step = 0; step < machine->printed.count; step++) {
        const uint32_t *indexes = steps[step % count];
        values[indexes[2]] +=
            values[indexes[0]] * 3 ^ ((int64_t)values[indexes[1]] < 0 ? step / count : 0);
        assert_int_equal(machine->printed.items[step], values[indexes[2]]);
    }
    assert_int_equal(machine->scratch[0], 0);
    vector_free(&machine->printed);
}

UNIT_TEST(values_survive_in_registers_then_slots_then_scratch)
{
    for (uint32_t count = 1; count < 40; count++)
        try_variables(count);
    try_variables(100);
}

#define AWKWARD                                                                                    \
    struct awkward {                                                                               \
        char first;                                                                                \
        unsigned small : 3, wide : 30;                                                             \
        union {                                                                                    \
            short pair[3];                                                                         \
            void (*function)(int);                                                                 \
        };                                                                                         \
        struct __attribute__((packed)) {                                                           \
            char tag;                                                                              \
            long unsigned int number;                                                              \
        } packed;                                                                                  \
        const char *names[2][3];                                                                   \
        uint16_t last;                                                                             \
    }
#define AS_TEXT(...) #__VA_ARGS__
#define EXPANDED(...) AS_TEXT(__VA_ARGS__)

UNIT_TEST(structs_are_laid_out_as_the_c_compiler_does)
{
    AWKWARD;
    AUTO(script_deinit) Script script;
    assert_null(compile(&script, EXPANDED(AWKWARD) " BEGIN { print(offsetof(struct awkward, pair));"
                                                   "print(offsetof(struct awkward, packed.number));"
                                                   "print(offsetof(struct awkward, last));"
                                                   "print(sizeof(struct awkward)); }"));
    AUTO_FREE Machine *machine = NEW(Machine);
    run(machine, script.programs.items);
    const uint64_t expected[] = {offsetof(struct awkward, pair),
                                 offsetof(struct awkward, packed.number),
                                 offsetof(struct awkward, last), sizeof(struct awkward)};
    assert_int_equal(machine->printed.count, LENGTH(expected));
    assert_memory_equal(machine->printed.items, expected, sizeof expected);
    vector_free(&machine->printed);
}

static void assert_refused(const char *text, const char *words)
{
    AUTO(script_deinit) Script script;
    Error *error = compile(&script, text);
    AUTO_FREE char *said =
        error ? string_format("%s\n%s", error->message, error->advice ? error->advice : "")
              : string_copy("nothing");
    error_destroy(error);
    if (!strstr(said, words))
        fail_msg("%.200s\nwanted: %s\ngot: %s", text, words, said);
}

UNIT_TEST(errors_point_at_the_source)
{
    static const char *const cases[][2] = {
        {"BEGIN {\n\t@x = cuont();\n}",
         "test:2:7: unknown function 'cuont'\n @x = cuont();\n      ^~~~~~~\nDid you mean count?"},
        {"BEGIN { $total = 1; print($totl); }", "Did you mean $total?"},
        {"BEGIN { @start = 1; print(@strat); }", "Did you mean @start?"},
        {"kporbe:f { }", "Did you mean kprobe?"},
        {"BEGIN { print(1) print(2) }", "1:18: expected ';' or '}'"},
        {"BEGIN { if (1) {", "no closing '}'"},
        {"BEGIN { print(\"a); }", "no closing quote"},
        {"BEGIN { print(1.5); }", "only whole numbers"},
        {"BEGIN { print(99999999999999999999); }", "64 bits"},
        {"BEGIN { @x = 1; @x = \"a\"; }", "@x is int64 elsewhere, and string here"},
        {"BEGIN { @x[1] = 1; } END { @x[1, 2] = 1; }", "the key of @x"},
        {"BEGIN { @x = count(); @x = sum(1); }", "made by count() elsewhere"},
        {"BEGIN { @x = hist(1); @x = hist(1, 2); }", "other buckets"},
        {"BEGIN { @x = hist(1); $y = @x; }", "only be printed"},
        {"BEGIN { $x = count(); }", "straight to a map"},
        {"BEGIN { @x = lhist(1, 0, 5000, 1); }", "over 1000 buckets"},
        {"BEGIN { printf(\"%d %s\", 1); }", "takes 2 values, not 1"},
        {"BEGIN { printf(\"%n\", 1); }", "unknown conversion %n"},
        {"k:f { printf(\"%s\", arg0); }", "str() reads"},
        {"k:f { print(retval); }", "no return value"},
        {"kr:f { print(arg0); }", "gone by then"},
        {"k:f { print(arg0->pid); }", "Cast it first"},
        {"BEGIN { break; }", "not in a loop"},
        {"BEGIN { system(\"ls\"); }", "system() acts on the system"},
        {"BEGIN { signal(9); }", "signal() acts on the system"},
        {"k:f { override(0); }", "override() acts on the system"},
        {"config = { max_strlen = 0 } BEGIN { }", "max_strlen must be from 1"},
        {"#define A A\nBEGIN { print(A); }", "macros nest"},
        {"BEGIN { unroll(1000) { unroll(1000) { unroll(1000) { print(1); } } } }", "too large"},
        {"BEGIN { unroll(1000) { unroll(1000) { unroll(1000) { } } } }", "too large"},
        {"k:f { unroll(1000) { unroll(4) { print(arg0); } } }", "too large"}, /* to jump over */
        {"BEGIN { @m[1] = 1; unroll(1000) { len(@m); } }", "too large"},
        {"BEGIN { @t = strftime(\"%H\", 0); @t = strftime(\"%M\", 0); }", "(\"%H\") elsewhere"},
        {"k:f { @[ustack(2)]++; @[ustack]++; }", "(ustack(2)) elsewhere"},
        {"#define A 1\n#undef A\nBEGIN { print(A); }", "unknown name 'A'"},
        {"#pragma pack(1)\nBEGIN { }", "no #pragma pack"},
        {"struct s { int a __attribute__((aligned(16))); } BEGIN { }", "no aligned"},
        {"struct s { char a; int b __attribute__((packed)); } BEGIN { }", "only a whole struct"},
        {"struct a { int x; } struct b { struct a; } BEGIN { }", "expected a name"},
        {"// nothing", "no probes"},
    };
    array_each(pair, cases)
        assert_refused((*pair)[0], (*pair)[1]);
}

UNIT_TEST(deep_and_long_scripts_are_refused)
{
    static const char *const cases[][3] = {
        {"(", "1", "nests over"},        {"-", "1", "nests over"},
        {"if (1) {", "", "nests over"},  {"1 + ", "1", "chains over"},
        {"1 ? 1 : ", "1", "nests over"}, {"print(1);  ", "}", "1 MB"}};
    array_each(row, cases) {
        AUTO_VECTOR Buffer text = {};
        buffer_append_string(&text, "BEGIN { ");
        for (int i = 0; i < 100000; i++)
            buffer_append_string(&text, (*row)[0]);
        buffer_append_string(&text, (*row)[1]);
        assert_refused(buffer_string(&text), (*row)[2]);
    }
}

/* Each would take minutes, or all the memory or stack, if its cost grew faster than its text. */
UNIT_TEST(repetition_is_compiled_or_refused_promptly)
{
    /* Before, the part that is repeated with its number, after, and what is said. */
    static const struct {
        const char *before, *part, *after, *said;
        int count;
    } cases[] = {
        {"struct s {", "int f%d;", "} BEGIN { print(((struct s *)0)->f49999); }", "nothing", 50000},
        {"BEGIN {", "@m;", "} END { @m = 1; }", "too large", 50000},
        {"BEGIN {", "x%d;", "}", "unknown name 'x0'", 50000},
        {"BEGIN { time(", "\"a\"", "); }", "nothing", 200000},
        {"struct s { int ", "(", "", "nests over", 200000},
        {"typedef int *t;", "typedef t *t;", "", "nests over", 1000},
        {"BEGIN { $t = 1;", "let $t = ($t, $t);", "}", "at most 256 parts", 10},
        {"BEGIN { unroll(1000) { unroll(50) {", "1;", "} } }", "too large", 1000},
        {"", "BEGIN,", "END { }", "over 4096 probes", 5000},
        {"#define A B B B B B B B B B B B B B B B B B B B B\n#define B C C C C C C C C C C C C "
         "C\n#define C \"",
         "a", "\"\nBEGIN { time(A); }", "larger than 2 MB", 10000},
    };
    array_each(row, cases) {
        AUTO_VECTOR Buffer text = {};
        buffer_append_string(&text, row->before);
        for (int i = 0; i < row->count; i++)
            buffer_format(&text, row->part, i);
        buffer_append_string(&text, row->after);
        assert_refused(buffer_string(&text), row->said);
    }
}

UNIT_TEST(too_many_names_are_refused)
{
    AUTO_VECTOR Buffer variables = {}, macros = {};
    buffer_append_string(&variables, "BEGIN { ");
    for (int i = 0; i <= 1000; i++) {
        buffer_format(&variables, "$v%d = 1; %s", i, i == 1000 ? "}" : "");
        buffer_format(&macros, "#define M%d\n", i);
    }
    assert_refused(buffer_string(&variables), "over 1000 variables");
    assert_refused(buffer_string(&macros), "over 1000 macros");
}

UNIT_TEST(types_reach_a_map_from_any_later_probe)
{
    AUTO(script_deinit) Script script;
    assert_null(compile(&script, "END { @a = @b; @n = @n + 1; } k:f { $s = @c; @b = $s; } "
                                 "BEGIN { @c = \"ab\"; @c = comm; }"));
    assert_int_equal(script.maps.items[0]->value->kind, TYPE_STRING);
    assert_int_equal(script.maps.items[0]->value->size, 16);
}

/* Whatever becomes of a good script, it compiles or gets an error with a place. */
UNIT_TEST(mangled_scripts_never_crash_it)
{
    static const char good[] =
        "struct s { int a : 3 , b [ 2 ] ; char n [ 4 ] ; struct s * p ; } k:f / pid > 1 / { "
        "$p = ( struct s * ) arg0 ; $t = ( $p -> n , * $p , 2 ) ; @m [ $t . 0 , kstack ] = hist ( "
        "$p -> b [ 1 ] ) ; "
        "@v [ tid ] = $t ; for ( $k : @v ) { print ( $k . 1 ) ; } while ( $p ) { $p = $p -> p ; @n "
        "[ ustack ] ++ ; } "
        "printf ( \"%s%d\" , arg1 ? str ( arg1 , 5 ) : comm , sizeof ( $t ) ) ; delete ( @v , tid "
        ") ; "
        "let $b = buf ( $p -> n ) ; @z = ntop ( $p -> a ) ; print ( len ( @v ) + strcontains ( "
        "func , $t . 0 ) ) ; }";
    AUTO(string_list_deinit) StringList words = {};
    AUTO_FREE char *copy = string_copy(good);
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        vector_push(&words, string_copy(word));
    size_t compiled = 0;
    for (int round = 0; round < 4000 && words.count; round++) {
        AUTO_VECTOR Buffer text = {};
        size_t first = round ? unit_below(words.count) : SIZE_MAX,
               second = unit_below(4 * words.count);
        for (size_t i = 0; i < words.count; i++)
            BUFFER_PUT(
                &text,
                words.items[i == first || (round && i == second) ? unit_below(words.count) : i],
                " ");
        AUTO(script_deinit) Script script;
        Error *error = compile(&script, buffer_string(&text));
        assert_true(!error || (round && string_starts_with(error->message, "test:1:")));
        compiled += !error;
        error_destroy(error);
    }
    assert_true(compiled > 50);
}
