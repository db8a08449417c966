/* Loads a BPF program, attached to nothing, runs it for a while, and unloads it. */
#include "spin.h"
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>

int main(void)
{
    enum { LENGTH = 2000 };
    static struct bpf_insn code[LENGTH] = {{BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1}};
    for (int i = 1; i < LENGTH; i++)
        code[i] = (struct bpf_insn){BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3};
    code[LENGTH - 1] = (struct bpf_insn){BPF_JMP | BPF_EXIT};
    static union bpf_attr load, run;
    load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    load.insn_cnt = LENGTH;
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t)"MIT";
    strcpy(load.prog_name, "busy");
    static char packet[64];
    run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    run.test.data_in = (uintptr_t)packet;
    run.test.data_size_in = sizeof packet;
    run.test.repeat = 1000;
    REPEAT_FOR(0.3)
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof run) != 0)
            return 1;
    return 0;
}
