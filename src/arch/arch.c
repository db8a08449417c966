#include "arch/arch.h"

const Arch *arch_native()
{
#if defined(__x86_64__)
    return &arch_x86_64;
#elif defined(__aarch64__)
    return &arch_arm64;
#else
#error "sear runs on x86-64 and arm64"
#endif
}

const Arch *arch_for_elf(uint16_t machine)
{
    static const Arch *const all[] = {&arch_x86_64, &arch_i386, &arch_arm64};
    array_each(arch, all)
        if ((*arch)->elf_machine == machine)
            return *arch;
    return nullptr;
}

const Arch *arch_named(const char *name)
{
    return string_equals(name, "x86_64")                                    ? &arch_x86_64
           : string_equals(name, "aarch64") || string_equals(name, "arm64") ? &arch_arm64
           : name[0] == 'i' && string_ends_with(name, "86")                 ? &arch_i386
                                                                            : nullptr;
}

const Arch *arch_compatible(const Arch *kernel)
{
    return kernel == &arch_x86_64 || kernel == &arch_i386 ? &arch_i386 : nullptr;
}

void arch_registers_from_perf(const Arch *arch, uint64_t mask, Bytes values, Registers *registers)
{
    Cursor cursor = cursor_over(values);
    registers->known = 0;
    for (; mask && cursor.left; mask &= mask - 1) {
        unsigned index = (unsigned)__builtin_ctzll(mask);
        uint64_t value = cursor_u64(&cursor);
        if (arch->word_size == 4)
            value = (uint32_t)value;
        if (arch->perf_mask >> index & 1) {
            registers->value[arch->from_perf[index]] = value;
            registers->known |= register_bit(arch->from_perf[index]);
        }
    }
}
