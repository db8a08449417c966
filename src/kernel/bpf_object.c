#include "kernel/bpf_object.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>

bool bpf_is_permitted()
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    uint64_t held = (uint64_t)sets[1].effective << 32 | sets[0].effective;
    return held >> CAP_SYS_ADMIN & 1 || (held >> CAP_BPF & held >> CAP_PERFMON & 1);
}

struct bpf_object *bpf_open_embedded(Bytes image)
{
    libbpf_set_print(nullptr);
    return bpf_object__open_mem(image.data, image.size, nullptr);
}

int bpf_program_named(const struct bpf_object *object, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

void *bpf_share_map(const struct bpf_object *object, const char *name, size_t size, int protection)
{
    void *memory = mmap(nullptr, size, protection, MAP_SHARED,
                        bpf_object__find_map_fd_by_name(object, name), 0);
    return memory == MAP_FAILED ? nullptr : memory;
}

bool bpf_attach_raw(const struct bpf_object *object, const char *program, const char *tracepoint,
                    BpfLinks *links)
{
    int link = bpf_raw_tracepoint_open(tracepoint, bpf_program_named(object, program));
    if (link >= 0)
        vector_push(links, link);
    return link >= 0;
}

void bpf_links_close(BpfLinks *links)
{
    vector_each(link, links)
        close(*link);
    vector_free(links);
}

FILE *bpf_walk_tasks(const struct bpf_object *object, const char *program, uint32_t pid,
                     uint32_t tid)
{
    union bpf_iter_link_info which = {.task = {.tid = tid, .pid = pid}};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &which, .iter_info_len = sizeof which);
    AUTO_CLOSE int link =
        bpf_link_create(bpf_program_named(object, program), 0, BPF_TRACE_ITER, &options);
    int output = link < 0 ? -1 : bpf_iter_create(link);
    return output < 0 ? nullptr : fdopen(output, "r");
}

bool bpf_visit_task(const struct bpf_object *object, const char *program, uint32_t id,
                    bool is_thread)
{
    AUTO_FCLOSE FILE *output =
        bpf_walk_tasks(object, program, is_thread ? 0 : id, is_thread ? id : 0);
    return output && fgetc(output) == EOF;
}
