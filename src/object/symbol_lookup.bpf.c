/* Never attached: sear runs it to have the kernel name one of its own addresses. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

enum { ANSWER_SIZE = 640 };

char licence_text[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, ANSWER_SIZE);
} answer SEC(".maps");

SEC("raw_tp")
int sear_symbol(const __u64 *arguments)
{
    static const char format[] = "%pS";
    __u32 first = 0;
    __u64 address = arguments[0];
    char *text = bpf_map_lookup_elem(&answer, &first);
    return text && bpf_snprintf(text, ANSWER_SIZE, format, &address, sizeof address) > 0;
}
