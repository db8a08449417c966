#include "checkup/program.h"

#include "base/text.h"
#include "kernel/root.h"
#include "object/debug_info.h"
#include "unwind/code_map.h"

#include <errno.h>
#include <sys/stat.h>

/* Addresses are tried at even steps through the code, with the unwinder and the namer themselves.
 */
enum { MOST_TRIED = 2000, MOST_TRIED_FOR_LINES = 100, ALIGNMENT = 16, MOST_INTERPRETERS = 4 };
constexpr int NEARLY_ALL_PERCENT = 90;
constexpr int MOST_STARTUP_BYTES = 256;
constexpr int ENTRY_BYTES = 48;

typedef struct Coverage {
    size_t tried, ruled, named;
    size_t tried_for_lines, with_lines;
    bool has_dwarf;
} Coverage;

static char *find_on_path(const char *name)
{
    const char *path = getenv("PATH");
    AUTO_FREE char *copy =
        string_copy(path && !strchr(name, '/') && access(name, F_OK) ? path : "");
    for (char *rest = copy, *directory; (directory = strsep(&rest, ":"));) {
        char *candidate = string_format("%s/%s", directory, name);
        if (*directory && access(candidate, X_OK) == 0)
            return candidate;
        free(candidate);
    }
    return string_copy(name);
}

/* A new string, or null if it is not a script. */
static char *interpreter_of(int descriptor)
{
    char line[256] = {}, *rest;
    if (pread(descriptor, line, sizeof line - 1, 0) < 0 || !string_starts_with(line, "#!"))
        return nullptr;
    line[strcspn(line, "\r\n")] = '\0';
    const char *first = strtok_r(line + 2, " \t", &rest);
    for (const char *word;
         first && string_ends_with(first, "/env") && (word = strtok_r(nullptr, " \t", &rest));)
        if (*word != '-' && !strchr(word, '='))
            return string_copy(word);
    return first ? string_copy(first) : nullptr;
}

/* The gaps between functions are left out: no sample ever lands there. */
static bool is_padding(const ElfFile *file, const Symbols *symbols, uint64_t address)
{
    Bytes bytes = elf_file_bytes_at(file, address);
    return bytes.size < 4 || (!symbols_find(symbols, address, address) &&
                              bytes.data[0] == bytes.data[1] && bytes.data[1] == bytes.data[2]);
}

static Coverage measure(CodeMap *code, DebugInfo *info, const Section *text)
{
    Binary *binary = code->binary;
    const Symbols *symbols = binary_symbols(binary);
    uint64_t start = text->header.sh_addr,
             size = MIN(text->header.sh_size, binary->file->image.size);
    uint64_t step = roundup(size / MOST_TRIED + 1, ALIGNMENT);
    Coverage coverage = {.has_dwarf = info != nullptr};
    AUTO_VECTOR SourcePlaces places = {};
    for (uint64_t offset = 0; offset < size; offset += step) {
        const Site *site = code_map_site(code, text->header.sh_offset + offset);
        const Symbol *symbol = symbols_find(symbols, start + offset, site->function_start);
        /* The compiler's few start-up routines have no sizes, and never have unwind data. */
        if (is_padding(binary->file, symbols, start + offset) ||
            (!site->rule && symbol && symbol->is_label &&
             symbol->end - symbol->start < MOST_STARTUP_BYTES))
            continue;
        GoCode go;
        bool is_go = go_table_find(&binary->go, start + offset, &go);
        coverage.ruled += site->rule != nullptr;
        coverage.named += symbol || is_go;
        if (coverage.tried++ % (size / step / MOST_TRIED_FOR_LINES + 1))
            continue;
        if (info)
            debug_info_find(info, start + offset, &places);
        coverage.tried_for_lines++;
        coverage.with_lines += is_go || places.count;
    }
    return coverage;
}

static void add(Findings *findings, const char *topic, Finding finding)
{
    finding.topic = topic;
    vector_push(findings, finding);
}

static Finding judge_stacks(const Binary *binary, const Coverage *coverage, uint64_t code_size)
{
    double share = percent(coverage->ruled, coverage->tried);
    /* Without symbols, the start-up routines are known only by how little they add up to. */
    bool lacks_only_startup = !binary->has_full_symbols &&
                              coverage->ruled * ALIGNMENT > ENTRY_BYTES &&
                              (double)code_size * (100 - share) / 100 <= MOST_STARTUP_BYTES;
    if (share >= NEARLY_ALL_PERCENT || lacks_only_startup)
        return FINDING(HEALTH_GOOD, "whole: %s of its code has unwind data",
                       coverage->ruled == coverage->tried ? "all" : "nearly all");
    return finding_with_fix(
        FINDING(HEALTH_LIMITED,
                "only %.0f%% of its code has unwind data; the rest needs frame pointers, or "
                "is marked [incomplete]",
                share),
        "install its debug package, or build it with -fasynchronous-unwind-tables");
}

static void judge_names(Findings *findings, const Binary *binary, const Coverage *coverage)
{
    const char *source = binary->debug_file ? "a separate debug file" : "the program itself";
    const char *fix =
        "build it with -g and do not strip it, install its debug package, or give --debuginfod";
    add(findings, "names",
        binary->has_full_symbols
            ? FINDING(HEALTH_GOOD, "yes, from %s", source)
            : finding_with_fix(FINDING(HEALTH_LIMITED,
                                       "it is stripped: %.0f%% of its code has exported names, and "
                                       "the rest shows as addresses",
                                       percent(coverage->named, coverage->tried)),
                               fix));
    add(findings, "lines",
        coverage->with_lines || coverage->has_dwarf
            ? FINDING(HEALTH_GOOD, "yes, for about %.0f%% of its code, from %s",
                      MAX(percent(coverage->with_lines, coverage->tried_for_lines), 1), source)
            : finding_with_fix(FINDING(HEALTH_LIMITED, "no source lines, and no inlined calls"),
                               fix));
}

static void check_code(CodeMap *code, Findings *findings)
{
    Binary *binary = code->binary;
    Section whole = {};
    const Section *text = elf_file_section(binary->file, ".text");
    vector_each(segment, &binary->file->segments)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            whole.header = (GElf_Shdr){.sh_addr = segment->p_vaddr,
                                       .sh_offset = segment->p_offset,
                                       .sh_size = segment->p_filesz};
    text = text ? text : &whole;
    AUTO(string_list_deinit) StringList problems = {};
    DebugInfo *info = debug_info_open(binary, &problems);
    Coverage coverage = measure(code, info, text);
    add(findings, "stacks",
        code->arch ? judge_stacks(binary, &coverage, text->header.sh_size)
                   : FINDING(HEALTH_BROKEN, "sear cannot unwind this instruction set"));
    judge_names(findings, binary, &coverage);
    vector_each(problem, &problems)
        add(findings, "debug data", FINDING(HEALTH_LIMITED, "%s", *problem));
    debug_info_destroy(info);
}

static Error *check(const char *name, const DebugSearch *search, Findings *findings, int depth)
{
    AUTO_FREE char *found = find_on_path(name);
    AUTO_FREE char *path = realpath(found, nullptr);
    AUTO_CLOSE int descriptor = path ? root_open_file(OWN_ROOT, path, 0) : -1;
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return error_system(errno, "cannot read %s", name);
    AUTO_FREE char *interpreter = depth < MOST_INTERPRETERS ? interpreter_of(descriptor) : nullptr;
    if (interpreter) {
        add(findings, "script",
            FINDING(HEALTH_NOTE, "%s is run by %s, whose frames are the ones sampled", name,
                    interpreter));
        return check(interpreter, search, findings, depth + 1);
    }
    ElfFile *file;
    TRY(error_prefix(elf_file_open(descriptor, &file), "cannot read %s", name));
    add(findings, "program", FINDING(HEALTH_GOOD, "%s", path));
    if ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
        (status.st_mode & S_ISGID && status.st_gid != getgid()))
        add(findings, "setuid",
            finding_with_fix(
                FINDING(HEALTH_BROKEN,
                        "the kernel stops sampling a program as it takes another user or group"),
                "once it runs:  sudo sear record -p PID"));
    CodeMap *code =
        code_map_create(binary_create(BINARY_FILE, path, OWN_ROOT, search, file, nullptr));
    check_code(code, findings);
    code_map_destroy(code);
    return nullptr;
}

Error *checkup_program(const char *name, const DebugSearch *search, Findings *findings)
{
    return check(name, search, findings, 0);
}
