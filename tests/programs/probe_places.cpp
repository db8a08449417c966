/* Arguments and symbols that are not where a simple reading would put them. For x86-64, no PIE. */
#include <memory>

int table[] = {10, 20, 30};

extern "C" __attribute__((noinline)) std::unique_ptr<long> owned(long number)
{
    return std::make_unique<long>(number);
}

extern "C" __attribute__((noinline)) long wide(__int128 first, long number)
{
    return (long)(first >> 64) + number;
}

__asm__(".text\n.type odd_function, @function\nodd_function: ret\nodd_data: .quad 1");

/* The note is written out, since a compiler picks its own places. */
int main()
{
    __asm__ volatile("1: nop\n"
                     ".pushsection .note.stapsdt, \"\", @note\n"
                     ".long 8, 3f - 2f, 3\n.asciz \"stapsdt\"\n"
                     "2: .quad 1b, 0, 0\n.asciz \"test\", \"places\"\n"
                     ".asciz \"-4@table(%%rax) -4@table(,%%rcx,4) -4@table(%%rip) 4@$-1\"\n"
                     "3: .balign 4\n.popsection"
                     :
                     : "a"(8L), "c"(1L));
}
