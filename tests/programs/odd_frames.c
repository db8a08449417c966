/* A small library with many kinds of unwind data, and no need of a C library. It is never run. */
void outside(void *memory);

int leaf(int value)
{
    return value + 1;
}

int with_alloca(unsigned size)
{
    _Alignas(64) char aligned[64];
    outside(aligned);
    outside(__builtin_alloca(size));
    return leaf((int)size);
}

int with_expressions(void)
{
    char locals[40];
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
    __asm__(".cfi_remember_state; .cfi_signal_frame; .cfi_register 3, 1; .cfi_undefined 2\n"
            ".cfi_escape 0x0f, 6, 0x77, 8, 0x06, 0x3f, 0x30, 0x1a\n"
            ".cfi_escape 0x10, 6, 2, 0x77, 0; .cfi_escape 0x16, 5, 2, 0x12, 0x22\n"
            "nop; nop; nop; nop; .cfi_restore_state");
#endif
    outside(locals);
    return with_alloca(3) + 1;
}

/* Go's table, for one function at the start of the code. */
const struct {
    unsigned magic, sizes;
    unsigned long functions, files, text, offsets[5];
    unsigned char values[8];
    unsigned rows[3], record[12];
} go_table __attribute__((section(".gopclntab"))) = {
    0xfffffff1, 0x08010000,           1, 0, 0, {72, 72, 72, 72, 80}, {0, 2, 2, 16, 9},
    {0, 12, 8}, {0, 0, 0, 0, 1, 1, 1}};
