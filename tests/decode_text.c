/* Prints the address of each instruction in a binary's .text, with a ! after one that is not valid.
 * Usage: decode-text FILE */
#include "arch/decoder.h"
#include "object/elf_file.h"

#include <fcntl.h>
#include <inttypes.h>

static Error *print_addresses(const ElfFile *file)
{
    Decoder *decoder;
    TRY(decoder_create(arch_for_elf(file->header.e_machine), false, &decoder));
    const Section *text = elf_file_section(file, ".text");
    Bytes code = elf_file_bytes_at(file, text->header.sh_addr);
    for (size_t at = 0; at < text->header.sh_size;) {
        Instruction instruction = decoder->decode(decoder, (Bytes){code.data + at, code.size - at},
                                                  text->header.sh_addr + at);
        printf("%" PRIx64 "%s\n", instruction.address, instruction.is_valid ? "" : "!");
        at += instruction.size;
    }
    decoder->destroy(decoder);
    return nullptr;
}

int main(int argc, char **argv)
{
    ElfFile *file = nullptr;
    Error *error = elf_file_open(open(argv[argc - 1], O_RDONLY), &file);
    error = error ? error : print_addresses(file);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    elf_file_destroy(file);
    int status = error != nullptr;
    error_destroy(error);
    return status;
}
