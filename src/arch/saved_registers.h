/* Registers by name, as words of the kernel's struct pt_regs. */
#pragma once

#include "arch/arch.h"

/* By any name that an assembler has for it, such as rax, eax or ax; "ip" and "sp" work everywhere.
 * -1 if there is none. */
int saved_register_named(const Arch *arch, const char *name);

/* On entry to a function. -1 for an argument that is on the stack. */
int saved_register_of_argument(const Arch *arch, unsigned index);

/* On entry to a system call. */
int saved_register_of_call_argument(const Arch *arch, unsigned index);
int saved_register_of_result(const Arch *arch);
