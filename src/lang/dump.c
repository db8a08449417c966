#include "base/text.h"
#include "lang/emit.h"

#include <inttypes.h>

#define HELPER_NAME(name) #name

static const char *map_name(const Script *script, uint32_t id)
{
    static const char *const own[] = {"globals", "records", "scratch", "seen_stacks", "names"};
    return id < FIRST_SCRIPT_MAP ? own[id] : script->maps.items[id - FIRST_SCRIPT_MAP]->name;
}

static void print_wide(const Script *script, const struct bpf_insn *at, size_t index, FILE *out)
{
    fprintf(out, "r%d = ", at->dst_reg);
    if (at->src_reg == BPF_PSEUDO_FUNC)
        fprintf(out, "function %zu", index + 1 + (size_t)at->imm);
    else if (at->src_reg)
        fprintf(out, "map %s", map_name(script, (uint32_t)at->imm));
    else
        fprintf(out, "%#" PRIx64, map_pair((uint32_t)at[1].imm, (uint32_t)at->imm));
    if (at->src_reg && at[1].imm)
        fprintf(out, " + %d", at[1].imm);
}

static void print_memory(const struct bpf_insn *at, const char *operand, FILE *out)
{
    static const int bits[] = {32, 16, 8, 64};
    int size = bits[BPF_SIZE(at->code) >> 3];
    if (BPF_CLASS(at->code) == BPF_LDX)
        fprintf(out, "r%d = u%d[r%d%+d]", at->dst_reg, size, at->src_reg, at->off);
    else if (BPF_MODE(at->code) == BPF_ATOMIC)
        fprintf(out, "lock u%d[r%d%+d] += %s", size, at->dst_reg, at->off, operand);
    else
        fprintf(out, "u%d[r%d%+d] = %s", size, at->dst_reg, at->off, operand);
}

static void print_jump(const struct bpf_insn *at, const char *operand, size_t index, FILE *out)
{
    static const char *const helpers[] = {__BPF_FUNC_MAPPER(HELPER_NAME)};
    static const char *const tests[16] = {"",    "==", ">", ">=", "&",  "!=", "s>",
                                          "s>=", "",   "",  "<",  "<=", "s<", "s<="};
    size_t target = index + 1 + (size_t)at->off;
    if (BPF_OP(at->code) == BPF_CALL)
        fprintf(out, "call %s", at->src_reg ? "sear's stack copier" : helpers[at->imm]);
    else if (BPF_OP(at->code) == BPF_EXIT)
        fputs("exit", out);
    else if (BPF_OP(at->code) == BPF_JA || BPF_OP(at->code) == JUMP_WHEN_OVERDUE)
        fprintf(out, "%sgoto %zu", BPF_OP(at->code) == BPF_JA ? "" : "if overdue ", target);
    else
        fprintf(out, "if r%d %s %s goto %zu", at->dst_reg, tests[BPF_OP(at->code) >> 4], operand,
                target);
}

static void print_instruction(const Script *script, const struct bpf_insn *at, size_t index,
                              FILE *out)
{
    static const char *const operations[16] = {"+",  "-", "*", "/", "|", "&",  "<<",
                                               ">>", "",  "%", "^", "",  "s>>"};
    unsigned class = BPF_CLASS(at->code);
    bool has_register = class == BPF_STX || (class != BPF_ST && BPF_SRC(at->code) == BPF_X);
    AUTO_FREE char *operand =
        has_register ? string_format("r%d", at->src_reg) : string_format("%d", at->imm);
    fprintf(out, "%6zu  ", index);
    if (class == BPF_LD)
        print_wide(script, at, index, out);
    else if (class == BPF_JMP)
        print_jump(at, operand, index, out);
    else if (class == BPF_ALU)
        fprintf(out, "r%d = swap%d r%d", at->dst_reg, at->imm, at->dst_reg);
    else if (class == BPF_ALU64)
        fprintf(out, "r%d %s= %s", at->dst_reg, operations[BPF_OP(at->code) >> 4], operand);
    else
        print_memory(at, operand, out);
    fputc('\n', out);
}

static void print_origin(Script *script, Span span, FILE *out)
{
    enum { MOST_SHOWN = 200 };
    AUTO_FREE char *text = allocated(
        strndup(script->source.text + span.start, MIN(span.end - span.start, MOST_SHOWN)));
    text[strcspn(text, "\n")] = '\0';
    AUTO_FREE char *shown = text_printable(text);
    fprintf(out, "  ; %s\n", shown);
}

static void dump_map(Script *script, const ScriptMap *map, FILE *out)
{
    static const char *const storages[] = {"shared", "for each CPU", "a counter for each CPU",
                                           "in user space"};
    fprintf(out, "map %s: %s -> %s, %s", map->name, type_name(&script->source, map->key),
            type_name(&script->source, map->value), storages[map->storage]);
    if (map->storage <= STORAGE_PER_CPU)
        fprintf(out, ", room for %s%s", figure_count(map->most_keys).text,
                map->spills ? " and more in user space" : "");
    fputc('\n', out);
}

void script_dump(Script *script, FILE *out)
{
    vector_each(map, &script->maps)
        dump_map(script, *map, out);
    vector_each(program, &script->programs) {
        AUTO_FREE char *name = text_printable(program->points->name);
        fprintf(out, "\n%s", name);
        if (program->point_count > 1)
            fprintf(out, " and %u more", program->point_count - 1);
        fprintf(out, ": %zu instructions\n", program->code.count);
        for (size_t i = 0; i < program->code.count; i++) {
            const Span *span = &program->spans.items[i];
            if (!i || memcmp(span, span - 1, sizeof *span) != 0)
                print_origin(script, *span, out);
            if (program->code.items[i].code)
                print_instruction(script, &program->code.items[i], i, out);
        }
    }
}
