#include "kernel/procfs.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <glob.h>
#include <inttypes.h>

enum { MOST_CPUS = 1 << 16 };

char *procfs_read(const char *path_format, ...)
{
    AUTO_FREE char *path = FORMATTED(path_format);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    char *text = nullptr;
    ssize_t length = file ? getdelim(&text, &(size_t){}, '\0', file) : -1;
    if (length < 0) {
        free(text);
        return nullptr;
    }
    if (length > 0 && text[length - 1] == '\n')
        text[length - 1] = '\0';
    return text;
}

void procfs_list(StringList *paths, const char *pattern_format, ...)
{
    AUTO_FREE char *pattern = FORMATTED(pattern_format);
    AUTO(globfree) glob_t matches = {};
    if (glob(pattern, 0, nullptr, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            vector_push(paths, string_copy(matches.gl_pathv[i]));
}

long procfs_setting(const char *name, long otherwise)
{
    AUTO_FREE char *text = procfs_read("/proc/sys/kernel/%s", name);
    return text ? strtol(text, nullptr, 10) : otherwise;
}

bool procfs_parse_cpu_list(const char *text, IdList *cpus)
{
    uint8_t listed[MOST_CPUS / NBBY] = {};
    vector_each(cpu, cpus)
        setbit(listed, *cpu % MOST_CPUS);
    for (char *end;; text = end + 1) {
        if (!isdigit((unsigned char)*text))
            return false;
        unsigned long first = strtoul(text, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtoul(end + 1, &end, 10);
        if (last < first || last >= MOST_CPUS)
            return false;
        for (uint32_t cpu = (uint32_t)first; cpu <= last; cpu++) {
            if (isclr(listed, cpu))
                vector_push(cpus, cpu);
            setbit(listed, cpu);
        }
        if (*end != ',')
            return !*end;
    }
}

Error *procfs_present_cpus(IdList *cpus)
{
    const char *path = "/sys/devices/system/cpu/present";
    AUTO_FREE char *text = procfs_read("%s", path);
    if (!text || !procfs_parse_cpu_list(text, cpus))
        return error_advise(error_new("cannot read the list of CPUs in %s", path), "Mount /sys.");
    return nullptr;
}

bool procfs_is_cpu_online(uint32_t cpu)
{
    AUTO_FREE char *state = procfs_read("/sys/devices/system/cpu/cpu%u/online", cpu);
    return !state || *state != '0';
}

/* What follows a label at the start of a line. The task's name cannot hold a bare newline. */
static const char *status_field(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : "";
}

static uint32_t status_number(const char *text, const char *label)
{
    return (uint32_t)strtoul(status_field(text, label), nullptr, 10);
}

bool procfs_status(uint32_t tid, TaskStatus *status)
{
    AUTO_FREE char *text = procfs_read("/proc/%u/status", tid);
    if (!text)
        return false;
    *status = (TaskStatus){.pid = status_number(text, "\nTgid:"),
                           .parent = status_number(text, "\nPPid:"),
                           .uid = status_number(text, "\nUid:"),
                           .thread_count = status_number(text, "\nThreads:"),
                           .is_zombie = *status_field(text, "\nState:\t") == 'Z'};
    status->inner_pid = status->pid;
    for (char *at = (char *)status_field(text, "\nNStgid:"); *at == '\t';)
        status->inner_pid = (uint32_t)strtoul(at + 1, &at, 10);
    return true;
}

bool procfs_is_running(uint32_t pid)
{
    TaskStatus status;
    return procfs_status(pid, &status) && (!status.is_zombie || status.thread_count > 1);
}

char procfs_state(uint32_t tid)
{
    AUTO_FREE char *text = procfs_read("/proc/%u/task/%u/stat", tid, tid);
    const char *name_end = text ? strrchr(text, ')') : nullptr;
    return name_end && name_end[1] ? name_end[2] : 0;
}

/* By its number in proc(5), in the text of a stat file; or null. */
static const char *stat_field(const char *text, int number)
{
    const char *field = text ? strrchr(text, ')') : nullptr;
    for (int i = 2; field && i < number; i++)
        field = strchr(field + 1, ' ');
    return field;
}

bool procfs_layout(uint32_t pid, uint64_t *start_stack, uint64_t *end_code)
{
    enum { END_CODE = 27, START_STACK = 28 };
    AUTO_FREE char *text = procfs_read("/proc/%u/stat", pid);
    const char *code = stat_field(text, END_CODE), *stack = stat_field(text, START_STACK);
    *end_code = code ? strtoull(code, nullptr, 10) : 0;
    *start_stack = stack ? strtoull(stack, nullptr, 10) : 0;
    return *start_stack != 0;
}

double procfs_start_time(uint32_t pid)
{
    enum { START_TIME = 22 };
    AUTO_FREE char *text = procfs_read("/proc/%u/stat", pid);
    const char *field = stat_field(text, START_TIME);
    double booted = (double)(clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME)) / 1e9;
    return field ? booted + strtod(field, nullptr) / (double)sysconf(_SC_CLK_TCK) : 0;
}

static void list_numbers(const char *path, IdList *numbers)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    uint64_t number;
    for (struct dirent *entry; (entry = readdir(directory));)
        if (text_parse_number(entry->d_name, &number))
            vector_push(numbers, (uint32_t)number);
    closedir(directory);
}

void procfs_processes(IdList *pids)
{
    list_numbers("/proc", pids);
}

void procfs_threads(uint32_t pid, IdList *tids)
{
    AUTO_FREE char *path = string_format("/proc/%u/task", pid);
    list_numbers(path, tids);
}

void procfs_add_descendants(IdList *pids)
{
    AUTO_VECTOR IdList all = {};
    AUTO(map_deinit) Map parents = {}, listed = {};
    procfs_processes(&all);
    TaskStatus status;
    vector_each(pid, &all)
        if (procfs_status(*pid, &status) && status.parent)
            map_put(&parents, *pid, status.parent);
    vector_each(pid, pids)
        map_put(&listed, *pid, true);
    vector_each(pid, &all) {
        /* Bounded, because pids reused during the scan could form a loop. */
        uint64_t ancestor = *pid;
        for (size_t steps = all.count; ancestor && steps && !map_get(&listed, ancestor); steps--)
            ancestor = map_get(&parents, ancestor);
        if (ancestor != *pid && map_get(&listed, ancestor))
            vector_push(pids, *pid);
    }
}

size_t procfs_mappings(uint32_t tid, void (*visit)(void *context, const ProcfsMapping *),
                       void *context)
{
    AUTO_FREE char *path = string_format("/proc/%u/maps", tid), *line = nullptr;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    size_t count = 0, capacity = 0;
    while (file && getline(&line, &capacity, file) > 0) {
        ProcfsMapping mapping;
        char access[5];
        int path_offset;
        line[strcspn(line, "\n")] = '\0';
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
                   &mapping.start, &mapping.end, access, &mapping.offset, &mapping.major,
                   &mapping.minor, &mapping.inode, &path_offset) == 7) {
            mapping.is_code = access[2] == 'x';
            mapping.is_shared = access[3] == 's';
            mapping.path = line + path_offset;
            visit(context, &mapping);
            count++;
        }
    }
    return count;
}
