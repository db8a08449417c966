#include "causal/breakpoints.h"

#include "base/text.h"
#include "kernel/perf_event.h"
#include "kernel/procfs.h"
#include "object/demangle.h"

#include <elfutils/libdw.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>

enum { MOST_ARMED = 512 };

typedef VECTOR(uint64_t) Addresses;

/* The line of a FILE:LINE, whose file is then a new string; or 0. */
static uint32_t split_line(const char *where, char **file)
{
    const char *colon = strrchr(where, ':');
    uint64_t line;
    if (!colon || !text_parse_number(colon + 1, &line) || line > UINT32_MAX)
        return 0;
    *file = allocated(strndup(where, (size_t)(colon - where)));
    return (uint32_t)line;
}

static void find_function(Program *program, const char *wanted, Addresses *addresses)
{
    const char *last_part = strrchr(wanted, ':') ? strrchr(wanted, ':') + 1 : wanted;
    vector_each(symbol, binary_symbols(program->code->binary)) {
        AUTO_FREE char *name = strstr(symbol->name, last_part) && !strstr(symbol->name, ".cold") &&
                                       !strstr(symbol->name, ".part")
                                   ? demangle(symbol->name, DEMANGLE_NAME)
                                   : nullptr;
        if (name)
            name[strcspn(name, ".@")] =
                '\0'; /* A copy that the compiler has specialised is the same. */
        if (name &&
            (string_equals(name, wanted) || string_equals(symbol->name, wanted) ||
             (string_ends_with(name, wanted) && name[strlen(name) - strlen(wanted) - 1] == ':')))
            vector_push(addresses, symbol->start);
    }
}

/* Its first statement in each function that has it. */
static void find_line_in_unit(Program *program, Dwarf_Die *unit, const char *file, uint32_t number,
                              Addresses *addresses)
{
    Dwarf_Lines *lines;
    size_t count;
    const Symbol *latest = nullptr;
    for (size_t i = 0; dwarf_getsrclines(unit, &lines, &count) == 0 && i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        int its_number = 0;
        bool is_statement = false, is_end = false;
        Dwarf_Addr address = 0;
        dwarf_lineno(line, &its_number), dwarf_linebeginstatement(line, &is_statement);
        dwarf_lineendsequence(line, &is_end), dwarf_lineaddr(line, &address);
        const char *path = (uint32_t)its_number == number && is_statement && !is_end
                               ? dwarf_linesrc(line, nullptr, nullptr)
                               : nullptr;
        const Symbol *symbol = path && path_is_meant(path, file)
                                   ? symbols_find(binary_symbols(program->code->binary), address, 0)
                                   : nullptr;
        if (symbol && symbol != latest)
            vector_push(addresses, address);
        latest = symbol ? symbol : latest;
    }
}

static const Addresses *addresses_in(Breakpoint *point, Program *program)
{
    Addresses *addresses = map_get_pointer(&point->found, (uintptr_t)program);
    if (addresses)
        return addresses;
    map_put_pointer(&point->found, (uintptr_t)program, addresses = NEW(Addresses));
    AUTO_FREE char *file = nullptr;
    uint32_t line = split_line(point->where, &file);
    Dwarf *dwarf = line ? debug_info_dwarf(program_debug_info(program)) : nullptr;
    Dwarf_Die die;
    for (Dwarf_CU *unit = nullptr;
         dwarf && dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;)
        find_line_in_unit(program, &die, file, line, addresses);
    if (!line)
        find_function(program, point->where, addresses);
    return addresses;
}

static uint64_t read_count(int descriptor)
{
    uint64_t count = 0;
    return read(descriptor, &count, sizeof count) == sizeof count ? count : 0;
}

/* A process that has gone may have left children that still count, so its point stays while there
 * is room. */
static void make_room(Breakpoint *point)
{
    vector_each(armed, &point->armed) {
        if (point->armed.count < MOST_ARMED || procfs_is_running(armed->pid))
            continue;
        point->closed_count += read_count(armed->descriptor);
        close(armed->descriptor);
        memmove(armed, armed + 1, (size_t)(&vector_last(&point->armed) - armed) * sizeof *armed);
        point->armed.count--;
    }
}

static void arm(Breakpoint *point, uint32_t pid, uint64_t address)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT,
                                   .bp_type = HW_BREAKPOINT_X,
                                   .bp_addr = address,
                                   .bp_len = arch_native()->has_link_register ? HW_BREAKPOINT_LEN_4
                                                                              : sizeof(long),
                                   .inherit = true,
                                   .remove_on_exec = true,
                                   .exclude_kernel = true,
                                   .exclude_hv = true};
    make_room(point);
    int descriptor = perf_event_open(&attr, (int)pid, -1, -1, 0);
    attr.remove_on_exec = false; /* Linux 5.13 brought it. */
    if (descriptor < 0 && errno == EINVAL)
        descriptor = perf_event_open(&attr, (int)pid, -1, -1, 0);
    point->was_found = true;
    if (descriptor >= 0)
        vector_push(&point->armed, (ArmedPoint){descriptor, pid});
    else
        point->refusal = errno;
}

typedef struct Arming {
    Breakpoint *point;
    Programs *programs;
    uint32_t pid;
    bool wants_scope, has_found;
} Arming;

static void arm_in_mapping(void *context, const ProcfsMapping *mapping)
{
    Arming *arming = context;
    if (!mapping->is_code || *mapping->path != '/' || arming->has_found)
        return;
    Program *program = programs_open(arming->programs, arming->pid, mapping->path);
    const ElfFile *file = program->code->binary->file;
    if (!file || programs_have_in_scope(arming->programs, program) != arming->wants_scope)
        return;
    vector_each(address, addresses_in(arming->point, program)) {
        arm(arming->point, arming->pid,
            *address - elf_file_code_bias(file) - mapping->offset + mapping->start);
        arming->has_found = true;
    }
}

void breakpoints_greet(Breakpoints *points, Board *board, Programs *programs)
{
    array_each(slot, board->greetings) {
        uint32_t pid = *slot;
        if (!pid)
            continue;
        vector_each(point, points) {
            Arming arming = {point, programs, pid, true, false};
            procfs_mappings(pid, arm_in_mapping, &arming);
            arming.wants_scope = false;
            if (!strchr(point->where, '.')) /* A function may be one of the system's. */
                procfs_mappings(pid, arm_in_mapping, &arming);
        }
        *slot = 0;
    }
}

uint64_t breakpoint_count(const Breakpoint *point)
{
    uint64_t count = point->closed_count;
    vector_each(armed, &point->armed)
        count += read_count(armed->descriptor);
    return count;
}

void breakpoints_deinit(Breakpoints *points)
{
    vector_each(point, points) {
        vector_each(armed, &point->armed)
            close(armed->descriptor);
        vector_free(&point->armed);
        map_each(entry, &point->found) {
            vector_free((Addresses *)entry->pointer);
            free(entry->pointer);
        }
        map_deinit(&point->found);
    }
    vector_free(points);
}
