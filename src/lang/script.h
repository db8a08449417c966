/* The compiler for bpftrace's language, and what it makes: programs, maps, and the actions that the
 * programs ask user space for. It touches no kernel.
 *
 *     text -> parse -> check -> lower -> allocate -> emit -> BPF instructions
 */
#pragma once

#include "lang/format_string.h"
#include "lang/syntax.h"
#include "lang/type_table.h"

#include <linux/bpf.h>

typedef enum MissingProbes {
    MISSING_AS_USUAL,
    MISSING_FAIL,
    MISSING_WARN,
    MISSING_IGNORE
} MissingProbes;

/* Zero is the default for each. */
typedef struct Settings {
    uint64_t max_strlen, max_map_keys, max_cat_bytes, perf_rb_pages;
    StackStyle stack_style;
    MissingProbes missing_probes;
    bool hides_maps_at_exit;
} Settings;

/* Takes a name from a config block, or from the environment. An unknown one gives ENOENT. */
[[nodiscard]] Error *settings_set(Settings *settings, const char *name, const char *text);

typedef enum Aggregate {
    AGGREGATE_NONE,
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_AVG,
    AGGREGATE_STATS,
    AGGREGATE_HIST,
    AGGREGATE_LHIST,
} Aggregate;

typedef enum MapStorage {
    STORAGE_SHARED,
    STORAGE_PER_CPU,
    STORAGE_COUNTER,    /* one count for each CPU, with no key to hash */
    STORAGE_USER_SPACE, /* its keys hold tickets, so programs send their updates to sear */
} MapStorage;

/* A key is the tuple of its parts, then a histogram's bucket; or one word of 0 if that is nothing.
 * An average is a total and a count. A minimum or maximum is kept XORed with `extreme_mask`, so
 * that the larger word wins and zero loses to all. */
typedef struct ScriptMap {
    const char *name;
    Span span;
    uint32_t id;
    Type *key, *value;
    Aggregate aggregate;
    int64_t least, most, step; /* of lhist; for hist, `step` is the bits that split each power */
    const char *key_name;      /* for messages */
    bool is_assigned, is_added_to, is_read, has_deletions;

    MapStorage storage;
    bool spills; /* what does not fit is sent to sear, and so is not lost */
    uint32_t key_size, value_size, most_keys;
} ScriptMap;

static inline bool map_is_histogram(const ScriptMap *map)
{
    return map->aggregate == AGGREGATE_HIST || map->aggregate == AGGREGATE_LHIST;
}

static inline uint64_t extreme_mask(Aggregate aggregate)
{
    return aggregate == AGGREGATE_MAX ? 1ULL << 63 : aggregate == AGGREGATE_MIN ? INT64_MAX : 0;
}

/* Instructions name maps by these, for the loader to replace. The script's own come after. */
enum {
    MAP_OF_GLOBALS,
    MAP_OF_RECORDS,
    MAP_OF_SCRATCH,
    MAP_OF_SEEN_STACKS,
    MAP_OF_NAMES, /* by cookie: `probe` and then `func`, in `name_size` bytes each */
    FIRST_SCRIPT_MAP,
};

/* A program can be preempted or interrupted, so each CPU has several areas to claim. */
enum { SCRATCH_AREAS = 4 };

/* exit(0) differs from exit(). */
enum { EXIT_CODE_GIVEN = 0x100 };

typedef struct Globals {
    uint64_t is_stopped, has_exited, exit_code, started_ns, child_pid, most_turns;
    uint64_t losses[];
} Globals;

typedef enum LossKind { LOSS_RECORD, LOSS_SCRATCH, LOSS_KEY, LOSS_STRING, LOSS_LOOP } LossKind;

/* What one of the globals' counts stands for. */
typedef struct Loss {
    LossKind kind;
    const ScriptMap *map;
    Span span;
} Loss;

typedef enum ActionKind {
    ACTION_EXIT,
    ACTION_PRINTF,
    ACTION_ERRORF,
    ACTION_CAT,
    ACTION_PRINT,
    ACTION_TIME,
    ACTION_JOIN,         /* strings of JOINED_SIZE, of which one past MOST_JOINED means more */
    ACTION_KERNEL_STACK, /* its hash, and its frames */
    ACTION_PRINT_MAP,    /* how many to show, and a divisor */
    ACTION_TAKE_MAP,     /* print and clear as one, so that nothing falls between them */
    ACTION_CLEAR,
    ACTION_ZERO,
    ACTION_SET, /* a key and a value */
    ACTION_ADD, /* likewise */
    ACTION_DELETE,
} ActionKind;

enum { MOST_JOINED = 32, JOINED_SIZE = 256, MOST_KERNEL_DEPTH = 127, LONGEST_POINT_NAME = 512 };

/* A record in the ring is a word with its action's index, and then the payload. */
typedef struct Action {
    ActionKind kind;
    Type *payload;
    const FormatPiece *format;
    const char *text;
    const ScriptMap *map;
    bool is_trusted; /* see FormatPiece */
} Action;

/* One BPF program. */
typedef struct Program {
    Probe *probe;
    Point *points; /* the first `point_count` of this list */
    uint32_t point_count, first_cookie;
    Variable *variables;
    Map by_declaration, by_name; /* those again; the second has the latest that was checked */
    bool has_loops, has_inner_assignments;

    VECTOR(struct bpf_insn) code;
    VECTOR(Span) spans; /* where each instruction came from */
    IdList callbacks;   /* where each starts */
    bool calls_copier;  /* which the loader must append to the code */
} Program;

typedef struct ScriptOptions {
    char *const *parameters;
    bool has_command;
    Settings settings;
} ScriptOptions;

typedef struct Script {
    Source source;
    World *world;
    ScriptOptions options;
    TypeTable types;
    Syntax syntax;
    VECTOR(Program) programs;
    VECTOR(ScriptMap *) maps;
    VECTOR(Action) actions;
    VECTOR(Loss) losses;
    Map maps_by_name, loss_numbers;
    uint64_t work; /* done so far, in bytes of script checked or their like */
    uint32_t scratch_size, name_size, cookie_count;
    StringList warnings;
} Script;

/* It must not be moved afterwards, and must be deinitialised even on failure. */
[[nodiscard]] Error *script_compile(Script *script, const char *name, const char *text,
                                    World *world, const ScriptOptions *options);
void script_deinit(Script *script);

/* Whether it may run though some of the probe's names, or all, stand for nothing. */
bool script_can_do_without(const Script *script, const Probe *probe);

/* Takes over the error, and makes it a warning unless the script asks for none. */
void script_note_missing(Script *script, const ProbeName *name, Error *error);

/* The kernel must see that each loop ends. At first it is asked to see to that as it runs. */
enum { LOOPS_WATCHED_BY_KERNEL = 0, MOST_TURNS = 1 << 18 };

/* Makes a program again, with loops that stop after so many turns in all. */
[[nodiscard]] Error *script_limit_loops(Script *script, Program *program, uint32_t most_turns);

/* The instructions, under the parts of the script that they came from. */
void script_dump(Script *script, FILE *out);
