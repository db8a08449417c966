#include "arch/saved_registers.h"

#include "base/memory.h"

static int x86_register(const char *name)
{
    static const char *const names[] = {
        " r15 r15d r15w r15b ", " r14 r14d r14w r14b ", " r13 r13d r13w r13b ",
        " r12 r12d r12w r12b ", " rbp ebp bp bpl ",     " rbx ebx bx bl ",
        " r11 r11d r11w r11b ", " r10 r10d r10w r10b ", " r9 r9d r9w r9b ",
        " r8 r8d r8w r8b ",     " rax eax ax al ",      " rcx ecx cx cl ",
        " rdx edx dx dl ",      " rsi esi si sil ",     " rdi edi di dil ",
        " orig_ax orig_rax ",   " rip eip ip pc ",      " cs ",
        " flags eflags ",       " rsp esp sp spl ",     " ss "};
    AUTO_FREE char *word = string_format(" %s ", name);
    array_each(row, names)
        if (strstr(*row, word))
            return (int)(row - names);
    return -1;
}

static int arm64_register(const char *name)
{
    static const char *const last_ones[] = {"fp", "lr", "sp", "pc", "pstate"};
    array_each(last, last_ones)
        if (string_equals(*last, string_equals(name, "ip") ? "pc" : name))
            return 29 + (int)(last - last_ones);
    if (!*name || !strchr("rxw", *name))
        return -1;
    char *rest;
    unsigned long number = strtoul(name + 1, &rest, 10);
    return rest > name + 1 && !*rest && number <= 30 ? (int)number : -1;
}

int saved_register_named(const Arch *arch, const char *name)
{
    return arch == &arch_arm64 ? arm64_register(name) : x86_register(name);
}

int saved_register_of_argument(const Arch *arch, unsigned index)
{
    static const char *const x86[] = {"di", "si", "dx", "cx", "r8", "r9"};
    if (arch == &arch_arm64)
        return index < 8 ? (int)index : -1;
    return index < LENGTH(x86) ? x86_register(x86[index]) : -1;
}

int saved_register_of_call_argument(const Arch *arch, unsigned index)
{
    if (arch == &arch_x86_64 && index == 3)
        return x86_register("r10");
    return index ? saved_register_of_argument(arch, index) : arch->saved.arguments[0];
}

int saved_register_of_result(const Arch *arch)
{
    return saved_register_named(arch, arch == &arch_arm64 ? "x0" : "ax");
}
