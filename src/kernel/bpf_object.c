#include "kernel/bpf_object.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>

bool bpf_is_permitted(void)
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
    libbpf_set_print(NULL);
    return bpf_object__open_mem(image.data, image.size, NULL);
}

int bpf_program_named(const struct bpf_object *object, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

void *bpf_share_map(const struct bpf_object *object, const char *name, size_t size, int protection)
{
    void *memory =
        mmap(NULL, size, protection, MAP_SHARED, bpf_object__find_map_fd_by_name(object, name), 0);
    return memory == MAP_FAILED ? NULL : memory;
}
